//! The call tree at a glance, as an icicle chart.

use std::collections::HashMap;

use anyhow::Result;
use paired_stats::ratio;

use super::axis::{Axis, Plot};
use super::bars::{self, BAR, Bar};
use super::canvas::MARGIN;
use super::frame::Frame;
use crate::analysis::RunAnalysis;
use crate::display::{percent, seconds, shortened};
use crate::model::{CallNode, Category, Place};
use crate::render::page::Chart;

const MAX_DEPTH: usize = 16;
const MAX_BARS: usize = 400;

pub(crate) fn call_tree(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(profile) = &run.measured.profile else { return Ok(None) };
    let on_main = profile.call_tree.iter().filter(|node| node.location == Place::MainThread);
    let nodes = Vec::from_iter(on_main.filter(|node| node.depth < MAX_DEPTH));
    let total_s: f64 = nodes.iter().filter(|node| node.depth == 0).map(|node| node.mean_s).sum();
    let categories = profile.host_regions().map(|it| (it.name.as_str(), it.main_category()));
    let mut bars = laid_out(&nodes, total_s, &HashMap::from_iter(categories));
    // A caller is never shorter than its callees, and comes before them.
    bars.sort_by(|(_, a), (_, b)| b.length_s().total_cmp(&a.length_s()));
    bars.truncate(MAX_BARS);
    bars.retain(|(_, bar)| bar.length_s() > 1e-5 * total_s);
    // Without callees, the table of regions says it all.
    let Some(deepest @ 1..) = bars.iter().map(|&(depth, _)| depth).max() else { return Ok(None) };
    let frame = Frame {
        stem: format!("{stem}-call_tree"),
        title: "The call tree at a glance",
        subtitle: run.title(),
        caption: "A bar is a call path on the main thread, as wide as its inclusive time on the mean \
                  rank in all launches, with what it calls below it. The longest come first, so left to right is \
                  not the order in time.",
    };
    let chart = frame.draw(|canvas| {
        let top = bars::legend(canvas, bars.iter().map(|(_, bar)| bar.category))?;
        let plot = Plot {
            across: MARGIN..canvas.right(),
            down: top..top + BAR * (deepest + 1) as f64 + 4.0,
            x: Axis::time("time", 0.0..total_s),
            y: None,
        };
        bars::zoomable(canvas, &plot, || {
            let top_of = |depth: usize| top + BAR * depth as f64;
            bars.iter().try_for_each(|(depth, bar)| bars::bar(canvas, &plot, bar, top_of(*depth)))
        })
    });
    chart.map(Some)
}

/// A bar with its depth for each of `nodes`, which are in pre-order.
fn laid_out(
    nodes: &[&CallNode],
    total_s: f64,
    categories: &HashMap<&str, Category>,
) -> Vec<(usize, Bar)> {
    let mut next_s = [0.0; MAX_DEPTH + 1];
    Vec::from_iter(nodes.iter().map(|node| {
        let begin_s = next_s[node.depth];
        (next_s[node.depth], next_s[node.depth + 1]) = (begin_s + node.mean_s, begin_s);
        // Phases often have the same roots, so there the phase is the name.
        let (name, region) = match node.phase.as_ref().filter(|_| node.depth == 0) {
            Some(phase) => (phase.clone(), format!("{}: ", shortened(&node.name, 200))),
            None => (node.name.clone(), String::new()),
        };
        let facts = format!(
            "{region}{} ({}), and at most {} on rank {}",
            seconds(node.mean_s),
            percent(ratio(node.mean_s, total_s).unwrap_or(0.0)),
            seconds(node.max_s),
            node.max_rank
        );
        let category = categories.get(node.name.as_str()).copied().unwrap_or(Category::NoRole);
        let time_s = begin_s..begin_s + node.mean_s;
        (node.depth, Bar { name, category, time_s, facts })
    }))
}
