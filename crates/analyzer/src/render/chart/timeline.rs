//! A few iterations on a few ranks, with callees below their callers.

use anyhow::Result;

use super::axis::{Axis, Plot};
use super::bars::{self, BAR, Bar};
use super::canvas::{Canvas, past_names};
use super::frame::Frame;
use crate::analysis::RunAnalysis;
use crate::display::{seconds, shortened};
use crate::model::{Excerpt, Lane, MAX_SPANS};
use crate::render::page::Chart;

const GAP: f64 = 20.0;
const MAX_DEPTH: usize = 6;
const CAPTION: &str = "A stretch of median length on the first ranks. A bar is one visit to a \
                       region, with what it calls below it. A line leads from a message's send to \
                       the dot where it had been received.";

/// One for each backend, with its name. The one that the user will run comes first.
pub(crate) fn timelines(run: &RunAnalysis, stem: &str) -> Result<Vec<(String, Chart)>> {
    let chosen = run.verdicts.chosen().map(|backend| &backend.name);
    let mut excerpts = Vec::from_iter(&run.measured.timeline.excerpts);
    excerpts.sort_by_key(|excerpt| excerpt.phase.as_ref() != chosen);
    let named = |(place, excerpt): (usize, &Excerpt)| {
        let name = shortened(excerpt.phase.as_deref().unwrap_or_default(), 60);
        let is_crowded = excerpt.lanes.iter().any(|lane| lane.spans.len() == MAX_SPANS);
        let crowded = is_crowded.then(|| format!(" A rank shows its {MAX_SPANS} longest visits."));
        let frame = Frame {
            stem: match place {
                0 => format!("{stem}-timeline"),
                _ => format!("{stem}-timeline-{}", place + 1),
            },
            title: if name.is_empty() { "Timeline" } else { &format!("Timeline of {name}") },
            subtitle: run.title(),
            caption: &format!("{CAPTION}{}", crowded.unwrap_or_default()),
        };
        Ok((name.to_string(), frame.draw(|canvas| draw(canvas, excerpt))?))
    };
    excerpts.into_iter().enumerate().map(named).collect()
}

/// Each with its depth.
fn bars(lane: &Lane) -> Vec<(usize, Bar)> {
    let shown = lane.spans.iter().filter(|span| span.depth < MAX_DEPTH);
    Vec::from_iter(shown.map(|span| {
        let (start, duration) = (seconds(span.entered_s), seconds(span.duration_s));
        let facts = format!("{}: starts at {start}, lasts {duration}", lane.label);
        let time_s = span.begin_s..span.end_s;
        (span.depth, Bar { name: span.name.clone(), category: span.category, time_s, facts })
    }))
}

fn draw(canvas: &Canvas, excerpt: &Excerpt) -> Result<()> {
    let lanes = Vec::from_iter(excerpt.lanes.iter().map(bars));
    let top = bars::legend(canvas, lanes.iter().flatten().map(|(_, bar)| bar.category))?;
    let mut bottom = top + 6.0 - GAP;
    let heights = Vec::from_iter(lanes.iter().map(|lane| {
        let levels = 1 + lane.iter().map(|&(depth, _)| depth).max().unwrap_or(0);
        let lane_top = bottom + GAP;
        bottom = lane_top + BAR * levels as f64;
        lane_top..bottom
    }));
    let plot = Plot {
        across: past_names(excerpt.lanes.iter().map(|lane| lane.label.as_str()))..canvas.right(),
        down: top..bottom + 8.0,
        x: Axis::time("time", 0.0..excerpt.length_s),
        y: None,
    };
    for (lane, height) in excerpt.lanes.iter().zip(&heights) {
        canvas.row_name(&lane.label, plot.across.start, height.start.midpoint(height.end))?;
    }
    // From edge to edge, so that a message crosses no label of its own two lanes.
    let edge =
        |lane: usize, other| if lane < other { heights[lane].end } else { heights[lane].start };
    bars::zoomable(canvas, &plot, || {
        for (lane, height) in lanes.iter().zip(&heights) {
            for (depth, bar) in lane {
                bars::bar(canvas, &plot, bar, height.start + BAR * *depth as f64)?;
            }
        }
        excerpt.messages.iter().try_for_each(|&[(from, sent_s), (to, received_s)]| {
            bars::arrow(canvas, &plot, [(sent_s, edge(from, to)), (received_s, edge(to, from))])
        })
    })
}
