//! Who sends how much to whom.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, TOP};
use super::frame::Frame;
use super::palette::{self, INK, MUTED, PAPER};
use super::text::text_width;
use crate::analysis::RunAnalysis;
use crate::display::{bytes, count};
use crate::render::page::Chart;

/// With more ranks than this, a cell holds several.
const MAX_CELLS: u32 = 48;
const LEFT: f64 = 62.0;

/// The bytes by their first sender and their first receiver.
type Cells = BTreeMap<(u32, u32), f64>;

pub(crate) fn traffic(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(ranks) = run.measured.ranks.filter(|_| !run.measured.traffic.is_empty()) else {
        return Ok(None);
    };
    let group = ranks.div_ceil(MAX_CELLS);
    let mut cells = Cells::new();
    for message in &run.measured.traffic {
        *cells.entry((message.from / group * group, message.to / group * group)).or_default() +=
            message.bytes as f64;
    }
    cells.retain(|_, size| *size > 0.0);
    if cells.is_empty() {
        return Ok(None);
    }
    let what = if run.measured.study.is_some() { "in one halo exchange" } else { "in a launch" };
    let who = match group {
        1 => "one rank sends another".to_owned(),
        _ => format!("one group of {} sends another", count(group, "rank")),
    };
    let frame = Frame {
        stem: format!("{stem}-traffic"),
        title: "Traffic between ranks",
        subtitle: run.title(),
        caption: &format!(
            "A cell is the bytes that {who} {what}, on a logarithmic scale. An empty cell is no \
             message."
        ),
    };
    frame.draw(|canvas| draw(canvas, &cells, ranks, group)).map(Some)
}

fn draw(canvas: &Canvas, cells: &Cells, ranks: u32, group: u32) -> Result<()> {
    let sizes = extent(cells.values().copied());
    // Over less than a factor of ten, the colours would make much of small differences.
    let sizes = sizes.start.min(sizes.end / 10.0)..sizes.end;
    let top = draw_key(canvas, &sizes)?;
    let side = (80.0 * f64::from(ranks)).min(384.0).min(canvas.right() - LEFT);
    let plot = Plot {
        across: LEFT..LEFT + side,
        down: top..top + side,
        x: Axis::ranks("receiving rank", ranks),
        y: Some(Axis::ranks("sending rank", ranks)),
    };
    plot.draw_axes(canvas)?;
    canvas.rectangle((LEFT - 0.5, top - 0.5), (LEFT + side + 0.5, top + side + 0.5), MUTED)?;
    canvas.rectangle((LEFT + 0.5, top + 0.5), (LEFT + side - 0.5, top + side - 0.5), PAPER)?;
    let named = |first: u32| match (first + group).min(ranks) - 1 {
        last if last > first => format!("{first}-{last}"),
        _ => first.to_string(),
    };
    for (&(from, to), &size) in cells {
        let (low, high) =
            (plot.at(to.into(), (from + group).into()), plot.at((to + group).into(), from.into()));
        let colour = palette::heat((size / sizes.start).log(sizes.end / sizes.start));
        canvas.group("", || {
            canvas.hover_text(&[&format!("{} to {}: {}", named(from), named(to), bytes(size))])?;
            canvas.rectangle(low, high, colour)?;
            if text_width("00.0 MB") > high.0 - low.0 {
                return Ok(());
            }
            let middle = (low.0.midpoint(high.0), low.1.midpoint(high.1));
            canvas.label(&bytes(size), middle, palette::text_on(colour), HPos::Center)
        })?;
    }
    Ok(())
}

/// Returns where the plot can begin.
fn draw_key(canvas: &Canvas, sizes: &Range<f64>) -> Result<f64> {
    const STEPS: u32 = 8;
    let (least, most) = (bytes(sizes.start), bytes(sizes.end));
    let x = |step: u32| LEFT + text_width(&least) + 6.0 + 14.0 * f64::from(step);
    canvas.label(&least, (x(0) - 6.0, TOP), INK, HPos::Right)?;
    for step in 0..=STEPS {
        let colour = palette::heat(f64::from(step) / f64::from(STEPS));
        canvas.rectangle((x(step), TOP - 5.0), (x(step + 1), TOP + 5.0), colour)?;
    }
    canvas.label(&most, (x(STEPS + 1) + 6.0, TOP), INK, HPos::Left)?;
    Ok(TOP + 18.0)
}
