//! The sampled call stacks of all ranks, with MPI's calls in their places.

use anyhow::Result;
use profile_format::samples::Activity;

use super::axis::{Axis, Plot};
use super::bars::{self, BAR, Bar};
use super::canvas::MARGIN;
use super::frame::Frame;
use super::palette;
use crate::analysis::RunAnalysis;
use crate::display::{percent, seconds};
use crate::model::{Category, SampledRun, StackNode};
use crate::render::page::Chart;
use crate::wording::function_name;

const MAX_DEPTH: usize = 32;
const MAX_BARS: usize = 600;
const KINDS: [(&str, Category); 3] = [
    ("compute", Category::Compute),
    ("MPI", Category::OtherCommunication),
    ("off the core", Category::NoRole),
];

pub(crate) fn flame_graph(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(sampled) = &run.measured.sampled else { return Ok(None) };
    let mut bars = laid_out(sampled);
    bars.sort_by(|(_, a), (_, b)| b.length_s().total_cmp(&a.length_s()));
    bars.truncate(MAX_BARS);
    let Some(deepest @ 1..) = bars.iter().map(|&(depth, _)| depth).max() else { return Ok(None) };
    let frame = Frame {
        stem: format!("{stem}-flame_graph"),
        title: "Flame graph",
        subtitle: run.title(),
        caption: "A bar is a function, as wide as its time on the mean rank, with what it calls below it. \
                  The longest come first, so left to right is not the order in time. In a long chain of \
                  callers that do nothing else, only the ends are drawn.",
    };
    let chart = frame.draw(|canvas| {
        let used =
            KINDS.iter().filter(|(_, kind)| bars.iter().any(|(_, bar)| bar.category == *kind));
        let top = canvas.legend(used.map(|&(name, kind)| (name, palette::category(kind))))?;
        let plot = Plot {
            across: MARGIN..canvas.right(),
            down: top..top + BAR * (deepest + 1) as f64 + 4.0,
            x: Axis::time("time", 0.0..sampled.total_s),
            y: None,
        };
        bars::zoomable(canvas, &plot, || {
            bars.iter().try_for_each(|(depth, bar)| {
                bars::bar(canvas, &plot, bar, top + BAR * *depth as f64)
            })
        })
    });
    chart.map(Some)
}

/// Whether the node at `place` has one callee that takes nearly all its time.
fn only_calls(nodes: &[StackNode], place: usize) -> bool {
    let is_whole = |callee: &StackNode| {
        callee.depth > nodes[place].depth && callee.time_s > 0.995 * nodes[place].time_s
    };
    nodes.get(place + 1).is_some_and(is_whole)
}

/// A bar with its row for each node. An interpreter's dozens of frames would push the rest out of sight.
fn laid_out(SampledRun { stacks, total_s, .. }: &SampledRun) -> Vec<(usize, Bar)> {
    const CHAIN_END: usize = 3;
    // By depth: where the next node begins, and the row that it gets.
    let (mut next, mut bars) = (vec![(0.0, 0)], Vec::new());
    for (place, node) in stacks.iter().enumerate() {
        let (begin_s, row) = next[node.depth];
        let is_hidden = place >= CHAIN_END
            && (place - CHAIN_END..place + CHAIN_END)
                .all(|it| it < stacks.len() && only_calls(stacks, it));
        next.truncate(node.depth);
        next.extend([(begin_s + node.time_s, row), (begin_s, row + usize::from(!is_hidden))]);
        if is_hidden || row >= MAX_DEPTH {
            continue;
        }
        let category = match node.activity {
            Activity::Compute => Category::Compute,
            Activity::Mpi => Category::OtherCommunication,
            Activity::Idle => Category::NoRole,
        };
        let facts = format!("{} ({})", seconds(node.time_s), percent(node.time_s / total_s));
        bars.push((
            row,
            Bar {
                name: function_name(&node.name),
                category,
                time_s: begin_s..begin_s + node.time_s,
                facts,
            },
        ));
    }
    bars
}
