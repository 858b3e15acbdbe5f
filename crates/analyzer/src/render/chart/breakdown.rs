//! Communication and compute, stacked.

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, past_names};
use super::frame::Frame;
use super::palette;
use super::text::text_width;
use crate::analysis::RunAnalysis;
use crate::display::{NOT_MEASURED, percent, seconds};
use crate::model::{Category, Parts};
use crate::render::page::Chart;

const ROW: f64 = 28.0;
const MAX_ROWS: usize = 12;

pub(crate) fn breakdown(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let recorded = run.measured.profiled(|profile| &profile.breakdown);
    let is_recorded = !recorded.is_empty();
    let is_study = run.verdicts.study.compute_s.is_some();
    let mut bars = if is_recorded {
        recorded
            .iter()
            .filter(|row| !row.mean.share_is_unknown)
            .map(|row| (row.name.as_str(), row.mean))
            .collect()
    } else {
        unrecorded(run)
    };
    bars.truncate(MAX_ROWS);
    let slowest = match recorded {
        [only] if !run.verdicts.slowest_ranks.is_empty() && !bars.is_empty() && !is_study => {
            Some(only)
        }
        _ => None,
    };
    let slowest_name = slowest.map(|row| format!("rank {}, slowest", row.slowest_rank));
    if let Some((row, name)) = slowest.zip(slowest_name.as_deref()) {
        bars = vec![("mean rank", row.mean), (name, row.slowest)];
    }
    if bars.is_empty() || (run.measured.ranks == Some(1) && is_study) {
        return Ok(None);
    }
    let caption = if slowest.is_some() {
        "A bar is a rank's time without start-up and shut-down. The figure at its end is the share of \
         communication, which includes waiting for slower ranks."
    } else if is_recorded {
        "A bar is the mean rank's time, from the profile. The figure at its end is the share of \
         communication, which includes waiting for slower ranks."
    } else {
        "A bar is compute alone, and what a whole product takes beyond it. The figure at its end is \
         the exposed share."
    };
    let frame = Frame {
        stem: format!("{stem}-breakdown"),
        title: "Communication and compute",
        subtitle: run.title(),
        caption,
    };
    let axis = if is_study { "time a product" } else { "time" };
    let name = |it: Category| {
        if is_recorded || !it.is_communication() { it.name_in(&run.measured) } else { "exposed" }
    };
    frame.draw(|canvas| draw(canvas, axis, &bars, name)).map(Some)
}

fn draw(
    canvas: &Canvas,
    axis: &str,
    bars: &[(&str, Parts)],
    name: impl Fn(Category) -> &'static str,
) -> Result<()> {
    let is_used =
        |category: &Category| bars.iter().any(|(_, parts)| parts.get(*category).is_some());
    let used = Category::WHOLE.into_iter().filter(is_used);
    let top = canvas.legend(used.map(|category| (name(category), palette::category(category))))?;
    let plot = Plot {
        across: past_names(bars.iter().map(|&(name, _)| name))..canvas.right() - 48.0,
        down: top..top + ROW * bars.len() as f64,
        x: Axis::time(axis, 0.0..extent(bars.iter().map(|(_, parts)| parts.total_s())).end),
        y: None,
    };
    plot.draw_axes(canvas)?;
    for (row, (row_name, parts)) in bars.iter().enumerate() {
        let y = plot.down.start + ROW * (row as f64 + 0.5);
        canvas.row_name(row_name, plot.across.start, y)?;
        for (category, from_s, to_s) in stacked(parts) {
            let (from, to) = ((plot.x(from_s), y - 10.0), (plot.x(to_s), y + 10.0));
            canvas.rectangle(from, to, palette::category(category))?;
            if text_width(name(category)) + 8.0 < to.0 - from.0 {
                let ink = palette::text_on(palette::category(category));
                canvas.label(name(category), (from.0.midpoint(to.0), y), ink, HPos::Center)?;
            }
            canvas.tip(from, to, &format!("{}: {}", name(category), seconds(to_s - from_s)))?;
        }
        let share = parts.communication_share().map_or(NOT_MEASURED.to_owned(), percent);
        canvas.label(&share, (canvas.right(), y), palette::INK, HPos::Right)?;
    }
    Ok(())
}

/// Without a profile there are two parts: compute alone, and exposed communication.
fn unrecorded(run: &RunAnalysis) -> Vec<(&str, Parts)> {
    let bars = run.verdicts.study.backends.iter().filter_map(|backend| {
        let exposed_s = backend.exposed_s?.max(0.0);
        let mut parts = Parts::default();
        parts.add(Category::Compute, backend.product_s? - exposed_s);
        parts.add(Category::OtherCommunication, exposed_s);
        Some((backend.name.as_str(), parts))
    });
    bars.collect()
}

fn stacked(parts: &Parts) -> impl Iterator<Item = (Category, f64, f64)> {
    let mut end_s = 0.0;
    Category::WHOLE.into_iter().filter_map(move |category| {
        let begin_s = end_s;
        end_s += parts.get(category)?;
        Some((category, begin_s, end_s))
    })
}
