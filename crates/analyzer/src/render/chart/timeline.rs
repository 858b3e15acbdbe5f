//! A few iterations on a few ranks, with callees below their callers.

use anyhow::Result;
use plotters::style::Color;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot};
use super::canvas::{Canvas, Frame, MARGIN, TOP, WIDTH, past_names, text_width};
use super::palette::{self, INK};
use crate::analysis::RunAnalysis;
use crate::model::{Category, Excerpt, Lane, Span};
use crate::render::page::Chart;
use crate::words::shortened;

const BAR: f64 = 19.0;
const GAP: f64 = 20.0;
const MAX_DEPTH: usize = 4;

fn shown(lane: &Lane) -> impl Iterator<Item = &Span> {
    lane.spans.iter().filter(|span| span.depth < MAX_DEPTH)
}

fn height(lane: &Lane) -> f64 {
    BAR * (1 + shown(lane).map(|span| span.depth).max().unwrap_or(0)) as f64
}

pub(crate) fn timeline(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let (excerpts, chosen) = (&run.measured.timeline.excerpts, run.verdicts.chosen());
    let of_chosen = excerpts.iter().find(|it| it.phase.as_ref() == chosen.map(|it| &it.name));
    let Some(excerpt) = of_chosen.or(excerpts.first()) else { return Ok(None) };
    let mut bottom = TOP + 24.0;
    let mut place = |lane| {
        let top = bottom;
        bottom += height(lane) + GAP;
        top
    };
    let tops = Vec::from_iter(excerpt.lanes.iter().map(&mut place));
    let plot = Plot {
        across: past_names(excerpt.lanes.iter().map(|lane| lane.label.as_str()))
            ..WIDTH - MARGIN - 10.0,
        down: TOP + 18.0..bottom - GAP + 8.0,
        x: Axis::time("time", 0.0..excerpt.length_s),
        y: None,
    };
    let title = excerpt
        .phase
        .as_ref()
        .map_or("Timeline".to_owned(), |phase| format!("Timeline of {}", shortened(phase, 60)));
    let caption = "A stretch of median length on the first ranks. A line leads from a message's send to the dot where it had been received.";
    let frame = Frame {
        stem: format!("{stem}-timeline"),
        title: &title,
        subtitle: run.title(),
        caption,
        height: plot.down.end + 52.0,
    };
    frame.draw(|canvas| draw(canvas, &plot, excerpt, &tops)).map(Some)
}

/// `tops` is where each lane begins.
fn draw(canvas: &Canvas, plot: &Plot, excerpt: &Excerpt, tops: &[f64]) -> Result<()> {
    let is_used = |category: &Category| {
        excerpt.lanes.iter().flat_map(shown).any(|span| span.category == *category)
    };
    canvas.legend(
        Category::WHOLE
            .into_iter()
            .filter(is_used)
            .map(|category| (category.name(), palette::category(category))),
    )?;
    plot.draw_axes(canvas)?;
    for (lane, &top) in excerpt.lanes.iter().zip(tops) {
        canvas.row_name(&lane.label, plot.across.start, top + height(lane) / 2.0)?;
        shown(lane).try_for_each(|span| draw_span(canvas, plot, span, top))?;
    }
    for &[(from, sent_s), (to, received_s)] in &excerpt.messages {
        // From edge to edge, so that the lines cross no label of their own two lanes.
        let edge = |lane: usize, other| {
            tops[lane] + if lane < other { height(&excerpt.lanes[lane]) } else { 0.0 }
        };
        let end = (plot.x(received_s), edge(to, from));
        canvas.line([(plot.x(sent_s), edge(from, to)), end], INK.mix(0.45), 0.75)?;
        canvas.dot(end, 2.0, INK)?;
    }
    Ok(())
}

fn draw_span(canvas: &Canvas, plot: &Plot, span: &Span, lane_top: f64) -> Result<()> {
    let (left, right, top) =
        (plot.x(span.begin_s), plot.x(span.end_s), lane_top + BAR * span.depth as f64);
    let colour = palette::category(span.category);
    canvas.rectangle((left, top), ((right - 0.5).max(left + 0.75), top + BAR - 1.0), colour)?;
    let last_part = span.name.rsplit("::").next().unwrap_or_default();
    match [span.name.as_str(), last_part]
        .into_iter()
        .find(|name| text_width(name) + 4.0 < right - left)
    {
        Some(name) => canvas.label(
            name,
            (left.midpoint(right), top + BAR / 2.0),
            palette::text_on(colour),
            HPos::Center,
        ),
        None => Ok(()),
    }
}
