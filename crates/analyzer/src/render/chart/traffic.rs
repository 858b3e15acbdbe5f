//! Who sends how much to whom.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use paired_stats::ratio;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot, extent};
use super::canvas::{Canvas, Frame, TOP, text_width};
use super::palette::{self, INK, MUTED};
use crate::analysis::RunAnalysis;
use crate::render::page::Chart;
use crate::words::{bytes, count, whole};

/// With more ranks than this, a cell holds several.
const MAX_CELLS: u32 = 48;
const LEFT: f64 = 92.0;

pub(crate) fn traffic(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(ranks) = run.measured.ranks.filter(|_| !run.measured.traffic.is_empty()) else {
        return Ok(None);
    };
    let group = ranks.div_ceil(MAX_CELLS);
    let mut cells: BTreeMap<(u32, u32), f64> = BTreeMap::new();
    for message in &run.measured.traffic {
        *cells.entry((message.from / group * group, message.to / group * group)).or_default() +=
            message.bytes as f64;
    }
    let side = (90.0 * f64::from(ranks)).min(384.0);
    let plot = Plot {
        across: LEFT..LEFT + side,
        down: TOP..TOP + side,
        x: rank_axis("receiving rank", ranks),
        y: Some(rank_axis("sending rank", ranks)),
    };
    let caption = "The bytes of one halo exchange, on a logarithmic scale. White is no message.";
    let frame = Frame {
        stem: format!("{stem}-traffic"),
        title: "Traffic between ranks",
        subtitle: run.title(),
        caption,
        height: plot.down.end + 52.0,
    };
    frame.draw(|canvas| draw(canvas, &plot, &cells, group)).map(Some)
}

/// A cell is named by its first sender and its first receiver, and holds `group` of each.
fn draw(canvas: &Canvas, plot: &Plot, cells: &BTreeMap<(u32, u32), f64>, group: u32) -> Result<()> {
    let (sizes, side) = (extent(cells.values().copied()), plot.down.end - TOP);
    plot.draw_axes(canvas)?;
    canvas.rectangle((LEFT - 0.5, TOP - 0.5), (LEFT + side + 0.5, TOP + side + 0.5), MUTED)?;
    canvas.rectangle(
        (LEFT + 0.5, TOP + 0.5),
        (LEFT + side - 0.5, TOP + side - 0.5),
        palette::PAPER,
    )?;
    for (&(from, to), &size) in cells {
        let (low, high) =
            (plot.at(to.into(), (from + group).into()), plot.at((to + group).into(), from.into()));
        let colour = palette::heat(
            ratio((size / sizes.start).ln(), (sizes.end / sizes.start).ln()).unwrap_or(1.0),
        );
        canvas.rectangle(low, high, colour)?;
        if text_width("00.0 MB") < high.0 - low.0 {
            canvas.label(
                &bytes(size),
                (low.0.midpoint(high.0), low.1.midpoint(high.1)),
                palette::text_on(colour),
                HPos::Center,
            )?;
        }
    }
    draw_key(canvas, LEFT + side + 36.0, &sizes, group)
}

/// Rank r fills the stretch from r to r + 1, and is named in the middle of it.
fn rank_axis(title: &str, ranks: u32) -> Axis {
    let step = ranks.div_ceil(8).next_power_of_two() as usize;
    let ticks = (0..ranks).step_by(step).map(|rank| (f64::from(rank) + 0.5, whole(rank.into())));
    Axis::linear(title, 0.0..ranks.into(), 1.0).with_ticks(ticks)
}

fn draw_key(canvas: &Canvas, left: f64, sizes: &Range<f64>, group: u32) -> Result<()> {
    let steps = if bytes(sizes.start) == bytes(sizes.end) { 1 } else { 5 };
    for step in 0..steps {
        let (level, top) = (1.0 - f64::from(step) / 4.0, TOP + 22.0 + 20.0 * f64::from(step));
        canvas.rectangle((left, top), (left + 20.0, top + 20.0), palette::heat(level))?;
        canvas.label(
            &bytes(sizes.start * (sizes.end / sizes.start).powf(level)),
            (left + 28.0, top + 10.0),
            INK,
            HPos::Left,
        )?;
    }
    let title = if group == 1 {
        "bytes a message".to_owned()
    } else {
        format!("bytes between groups of {}", count(group, "rank"))
    };
    canvas.label(&title, (left, TOP + 8.0), INK, HPos::Left)
}
