//! Strong scaling: the time a product against the number of ranks.

use anyhow::Result;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, Frame, TOP, WIDTH, past_names};
use super::palette::{self, MUTED};
use crate::model::{Backend, Run};
use crate::render::page::Chart;
use crate::words::whole;

/// A backend at each rank count where it has a time.
type Line<'a> = (&'a str, Vec<(f64, &'a Backend, f64)>);

/// `series` is one configuration at rising rank counts.
pub(crate) fn scaling(series: &[&Run], stem: &str) -> Result<Chart> {
    let lines = lines(series);
    let points = || lines.iter().flat_map(|(_, points)| points);
    let ranks = extent(points().map(|&(ranks, ..)| ranks));
    let start_s =
        extent(points().filter(|point| point.0 == ranks.start).map(|&(.., time)| time)).start;
    let ideal_s = start_s * workers(series[0]) / workers(series[series.len() - 1]);
    let bounds = points()
        .flat_map(|(_, backend, _)| backend.product_interval_s)
        .flat_map(|interval| [interval.low, interval.high]);
    let ticks = series
        .iter()
        .filter_map(|run| run.ranks)
        .map(|ranks| (f64::from(ranks), whole(ranks.into())));
    let plot = Plot {
        across: 92.0..WIDTH - 36.0 - past_names(lines.iter().map(|&(name, _)| name)),
        down: TOP..TOP + 290.0,
        x: Axis::logarithmic("ranks", ranks.start / 1.08..ranks.end, whole).with_ticks(ticks),
        y: Some(Axis::logarithmic_time(
            "time a product",
            extent(points().map(|&(.., time)| time).chain(bounds).chain([ideal_s])),
        )),
    };
    let emulated = if series[0].emulated { " (emulated GPU)" } else { "" };
    let incomplete = if series.iter().all(|run| run.complete) { "" } else { " (incomplete)" };
    let frame = Frame {
        stem: stem.to_owned(),
        title: "Strong scaling",
        subtitle: format!("{}{emulated}{incomplete}", shared_name(series)),
        caption: "Medians with their 95% intervals. The dashed line halves the time when ranks times threads double.",
        height: plot.down.end + 52.0,
    };
    frame.draw(|canvas| draw(canvas, &plot, &lines, [(ranks.start, start_s), (ranks.end, ideal_s)]))
}

fn draw(canvas: &Canvas, plot: &Plot, lines: &[Line], ideal: [(f64, f64); 2]) -> Result<()> {
    plot.draw_axes(canvas)?;
    let [ideal_start, ideal_end] = ideal.map(|(ranks, time)| plot.at(ranks, time));
    canvas.dashes(ideal_start, ideal_end, MUTED)?;
    let mut ends = vec![("ideal", MUTED, ideal_end.1)];
    for (place, (name, points)) in lines.iter().enumerate() {
        let colour = palette::backend(name);
        // Side by side, so that the intervals of one rank count do not cover each other.
        let at = |ranks, time| {
            let (x, y) = plot.at(ranks, time);
            (x + 3.0 * (place as f64 - (lines.len() - 1) as f64 / 2.0), y)
        };
        canvas.line(points.iter().map(|&(ranks, _, time)| at(ranks, time)), colour, 1.5)?;
        for &(ranks, backend, time) in points {
            let whisker = backend
                .product_interval_s
                .into_iter()
                .flat_map(|interval| [interval.low, interval.high]);
            canvas.line(whisker.map(|time| at(ranks, time)), colour, 1.0)?;
            canvas.dot(at(ranks, time), 3.0, colour)?;
        }
        ends.extend(points.last().map(|&(ranks, _, time)| (*name, colour, plot.at(ranks, time).1)));
    }
    canvas.name_ends(plot.across.end + 12.0, plot.down.end, ends)
}

fn workers(run: &Run) -> f64 {
    let threads =
        run.setting.get("threads").and_then(|threads| threads.parse().ok()).unwrap_or(1_u32);
    f64::from(run.ranks.unwrap_or(1)) * f64::from(threads.max(1))
}

/// The parts of their names that all runs have.
fn shared_name(series: &[&Run]) -> String {
    let is_shared =
        |part: &&str| series.iter().all(|run| run.name.split(", ").any(|own| own == *part));
    Vec::from_iter(series[0].name.split(", ").filter(is_shared)).join(", ")
}

fn lines<'a>(series: &[&'a Run]) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    for run in series {
        for backend in &run.backends {
            let Some((ranks, time)) = run.ranks.zip(backend.product_s) else { continue };
            let point = (f64::from(ranks), backend, time);
            match lines.iter_mut().find(|(name, _)| *name == backend.name) {
                Some((_, points)) => points.push(point),
                None => lines.push((&backend.name, vec![point])),
            }
        }
    }
    lines
}
