//! Strong scaling: the time a product against the number of ranks.

use anyhow::Result;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, TOP, past_names};
use super::frame::Frame;
use super::palette::{self, MUTED};
use crate::analysis::RunAnalysis;
use crate::display::whole;
use crate::judge::Backend;
use crate::render::page::Chart;

/// A backend at each rank count where it has a time.
type Line<'a> = (&'a str, Vec<(f64, &'a Backend, f64)>);

/// `series` is one configuration at rising rank counts.
pub(crate) fn scaling(series: &[&RunAnalysis], subtitle: String, stem: String) -> Result<Chart> {
    let lines = lines(series);
    let points = || lines.iter().flat_map(|(_, points)| points);
    let ranks = extent(points().map(|&(ranks, ..)| ranks));
    let start_s =
        extent(points().filter(|point| point.0 == ranks.start).map(|&(.., time)| time)).start;
    let ideal_s = start_s * workers(series[0]) / workers(series[series.len() - 1]);
    let bounds = points()
        .flat_map(|(_, backend, _)| backend.product_interval_s)
        .flat_map(|interval| [interval.low, interval.high]);
    let times = extent(points().map(|&(.., time)| time).chain(bounds).chain([ideal_s]));
    let counts = || series.iter().filter_map(|run| run.measured.ranks).map(f64::from);
    let frame = Frame {
        stem,
        title: "Strong scaling",
        subtitle,
        caption: "A dot is a median, and its upright line the 95% confidence interval. The dashed \
                  line halves the time when ranks times threads double.",
    };
    frame.draw(|canvas| {
        let names = || lines.iter().map(|&(name, _)| name);
        let (top, right) = if canvas.is_narrow() {
            (canvas.legend(names().map(|it| (it, palette::backend(it))))?, canvas.right() - 14.0)
        } else {
            (TOP, canvas.right() - 32.0 - past_names(names()))
        };
        let plot = Plot {
            across: 76.0..right,
            down: top..top + 260.0,
            x: Axis::logarithmic("ranks", ranks.start / 1.08..ranks.end, whole)
                .with_ticks(counts().map(|ranks| (ranks, whole(ranks)))),
            y: Some(Axis::logarithmic_time("time a product", times.clone())),
        };
        draw(canvas, &plot, &lines, [(ranks.start, start_s), (ranks.end, ideal_s)])
    })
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
    if canvas.is_narrow() {
        return Ok(());
    }
    canvas.name_ends(plot.across.end + 12.0, plot.down.end, ends)
}

fn workers(RunAnalysis { measured, .. }: &RunAnalysis) -> f64 {
    f64::from(measured.ranks.unwrap_or(1)) * f64::from(measured.threads().unwrap_or(1).max(1))
}

fn lines<'a>(series: &[&'a RunAnalysis]) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    for run in series {
        for backend in &run.verdicts.study.backends {
            let Some((ranks, time)) = run.measured.ranks.zip(backend.product_s) else { continue };
            let point = (f64::from(ranks), backend, time);
            match lines.iter_mut().find(|(name, _)| *name == backend.name) {
                Some((_, points)) => points.push(point),
                None => lines.push((&backend.name, vec![point])),
            }
        }
    }
    lines
}
