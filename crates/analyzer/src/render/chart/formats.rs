//! The time of a product in each format.

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot, extent};
use super::canvas::{TOP, past_names};
use super::frame::Frame;
use super::palette::{ACCENT, INK};
use crate::analysis::FormatAnalysis;
use crate::display::seconds;
use crate::render::page::Chart;

const ROW: f64 = 25.0;

pub(crate) fn formats(analysis: &FormatAnalysis, stem: String) -> Result<Option<Chart>> {
    let timed = analysis.verdicts.formats.iter().filter_map(|it| Some((&*it.name, it.product_s?)));
    let mut bars = Vec::from_iter(timed);
    bars.sort_by(|a, b| a.1.total_cmp(&b.1));
    if bars.len() < 2 {
        return Ok(None);
    }
    let frame = Frame {
        stem,
        title: "A product in each format",
        subtitle: analysis.title(),
        caption: "A bar is the median time of one product, without the conversion.",
    };
    let chart = frame.draw(|canvas| {
        let plot = Plot {
            across: past_names(bars.iter().map(|&(name, _)| name))..canvas.right() - 60.0,
            down: TOP..TOP + ROW * bars.len() as f64,
            x: Axis::time("time a product", 0.0..extent(bars.iter().map(|it| it.1)).end),
            y: None,
        };
        plot.draw_axes(canvas)?;
        for (place, &(name, time_s)) in bars.iter().enumerate() {
            let (x, y) = (plot.x(time_s), TOP + ROW * (place as f64 + 0.5));
            canvas.row_name(name, plot.across.start, y)?;
            canvas.rectangle((plot.across.start, y - 8.0), (x, y + 8.0), ACCENT)?;
            canvas.label(&seconds(time_s), (x + 6.0, y), INK, HPos::Left)?;
        }
        Ok(())
    });
    chart.map(Some)
}
