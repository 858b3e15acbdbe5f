//! Communication and compute, stacked.

use anyhow::Result;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, Frame, MARGIN, TOP, WIDTH, past_names};
use super::palette::{self, MUTED};
use crate::analysis::RunAnalysis;
use crate::model::{Category, Parts};
use crate::render::page::Chart;
use crate::words::{NOT_MEASURED, percent};

const ROW: f64 = 30.0;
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
    if bars.is_empty() || (run.measured.ranks == Some(1) && is_study) {
        return Ok(None);
    }
    let plot = Plot {
        across: past_names(bars.iter().map(|&(name, _)| name))..WIDTH - MARGIN - 110.0,
        down: TOP + 32.0..TOP + 32.0 + ROW * bars.len() as f64,
        x: Axis::time(
            if is_study { "time a product" } else { "time" },
            0.0..extent(bars.iter().map(|(_, parts)| parts.total_s())).end,
        ),
        y: None,
    };
    let caption = if is_recorded {
        "The mean rank, from the profile."
    } else {
        "Compute alone, and what a whole product takes beyond it."
    };
    let frame = Frame {
        stem: format!("{stem}-breakdown"),
        title: "Communication and compute",
        subtitle: run.title(),
        caption,
        height: plot.down.end + 52.0,
    };
    frame.draw(|canvas| draw(canvas, &plot, &bars, is_recorded)).map(Some)
}

fn draw(canvas: &Canvas, plot: &Plot, bars: &[(&str, Parts)], is_recorded: bool) -> Result<()> {
    let total = if is_recorded { "communication" } else { "exposed" };
    let name = |it: Category| if is_recorded || !it.is_communication() { it.name() } else { total };
    let is_used =
        |category: &Category| bars.iter().any(|(_, parts)| parts.get(*category).is_some());
    canvas.legend(
        Category::WHOLE
            .into_iter()
            .filter(is_used)
            .map(|category| (name(category), palette::category(category))),
    )?;
    canvas.label(total, (WIDTH - MARGIN, plot.down.start - 8.0), MUTED, HPos::Right)?;
    plot.draw_axes(canvas)?;
    for (row, (name, parts)) in bars.iter().enumerate() {
        let y = plot.down.start + ROW * (row as f64 + 0.5);
        canvas.row_name(name, plot.across.start, y)?;
        for (colour, from_s, to_s) in stacked(parts) {
            canvas.rectangle((plot.x(from_s), y - 10.0), (plot.x(to_s), y + 10.0), colour)?;
        }
        let share = parts.communication_share().map_or(NOT_MEASURED.to_owned(), percent);
        canvas.label(&share, (WIDTH - MARGIN, y), palette::INK, HPos::Right)?;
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

fn stacked(parts: &Parts) -> impl Iterator<Item = (RGBColor, f64, f64)> {
    let mut end_s = 0.0;
    Category::WHOLE.into_iter().filter_map(move |category| {
        let begin_s = end_s;
        end_s += parts.get(category)?;
        Some((palette::category(category), begin_s, end_s))
    })
}
