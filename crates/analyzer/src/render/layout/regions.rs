//! The table of regions, and the call tree.

use std::collections::BTreeSet;

use serde_json::json;

use crate::analysis::RunAnalysis;
use crate::display::{bytes, rank, seconds, whole};
use crate::model::{CallNode, Place, RankGroup, RankSpread, RegionTime};
use crate::render::page::{Cell, Table};

/// What all the runs of a page may have together, so that it opens quickly.
const REGION_ROWS: usize = 3000;
const TREE_ROWS: usize = 3000;
const RANK_GROUPS: usize = 30_000;

/// The page has `runs` in all.
pub(super) fn regions(run: &RunAnalysis, runs: usize) -> Option<Table> {
    let all = run.measured.profiled(|profile| &profile.regions).iter();
    let all = Vec::from_iter(all.filter(|it| it.stream.is_none() || !run.measured.emulated));
    let shown = foremost(&all, (REGION_ROWS / runs).max(40));
    let rest = (0..all.len()).filter(|place| !shown.contains(place));
    let groups = all.first()?.by_rank.len();
    let charted = if groups > 1 { (RANK_GROUPS / runs / groups).max(10) } else { 0 };
    let rows = shown.iter().copied().chain(rest).map(|place| all[place]).enumerate();
    let profiles = run.measured.profile.as_ref()?.profiles as f64;
    Table::of_first(shown.len(), "Regions", rows)
        .cells("region", |(place, region)| {
            let has_chart = (place < charted || is_mpi(region)) && region.by_rank.len() > 1;
            Cell {
                by_rank: has_chart.then(|| by_rank(&region.by_rank)),
                ..Cell::text(&region.name)
            }
        })
        .text("stream", |(_, region)| region.stream.as_deref().unwrap_or_default())
        .if_any()
        .numbers("all visits", whole, |(_, region)| region.visits as f64)
        .numbers("inclusive", seconds, |(_, region)| region.inclusive_s / profiles)
        .numbers("exclusive", seconds, |(_, region)| region.exclusive_s / profiles)
        .with_bars()
        .numbers("all bytes", bytes, |(_, region)| (region.bytes > 0).then_some(region.bytes as f64))
        .if_any()
        .brief(10)
        .finish("Times are the mean rank's in the mean launch, over its threads and call paths. Visits and bytes are summed over ranks and launches.")
}

/// Readers look for these by name, however short they are.
fn is_mpi(region: &RegionTime) -> bool {
    region.name.starts_with("MPI_")
}

/// The places of about `limit` regions, among them the first by each column, so that sorting the
/// table by any column brings up the true top.
fn foremost(regions: &[&RegionTime], limit: usize) -> BTreeSet<usize> {
    let mut places = Vec::from_iter(0..regions.len());
    let columns: [fn(&RegionTime) -> f64; 4] = [
        |it| f64::from(u8::from(is_mpi(it))),
        |it| it.visits as f64,
        |it| it.bytes as f64,
        |it| it.inclusive_s,
    ];
    let mut chosen = BTreeSet::new();
    for column in columns {
        places.sort_by(|&a, &b| column(regions[b]).total_cmp(&column(regions[a])));
        chosen.extend(places.iter().take(limit / 5));
    }
    // The regions come by falling exclusive time.
    let rest = Vec::from_iter((0..regions.len()).filter(|place| !chosen.contains(place)));
    chosen.extend(&rest[..rest.len().min(limit - chosen.len())]);
    chosen
}

/// For each group its first and last rank, its exclusive time and, if that differs, its inclusive
/// one. A time is the mean, and for several ranks also the maximum, its rank and the minimum.
pub(super) fn by_rank(groups: &[RankGroup]) -> String {
    let rounded = |time_s: f64| format!("{time_s:.4e}").parse::<f64>().ok();
    let calls_others = groups.iter().any(|it| it.inclusive.mean_s != it.exclusive.mean_s);
    let group = |&RankGroup { first, last, inclusive, exclusive }: &RankGroup| {
        let time = |RankSpread { min_s, mean_s, max_s, max_rank }| {
            if first == last {
                json!([rounded(mean_s)])
            } else {
                json!([rounded(mean_s), rounded(max_s), max_rank, rounded(min_s)])
            }
        };
        if calls_others {
            json!([first, last, time(exclusive), time(inclusive)])
        } else {
            json!([first, last, time(exclusive)])
        }
    };
    serde_json::Value::from_iter(groups.iter().map(group)).to_string()
}

pub(super) fn call_tree(run: &RunAnalysis, runs: usize) -> Option<Table> {
    /// Deeper paths are drawn at this depth.
    const MAX_DEPTH: usize = 64;
    let tree = run.measured.profiled(|profile| &profile.call_tree);
    // Streams come last.
    let is_real =
        |node: &CallNode| !run.measured.emulated || !matches!(node.location, Place::Stream(_));
    let tree = &tree[..tree.partition_point(is_real)];
    let (shown, left_out) = longest_paths(tree, TREE_ROWS / runs);
    let launches = run.measured.profile.as_ref()?.finished.len() as f64;
    let has_several_locations = tree.iter().any(|node| node.location != tree[0].location);
    Table::of_first(shown.len(), "Call tree", shown.into_iter().chain(left_out))
        .cells("region", |node| Cell { depth: node.depth.min(MAX_DEPTH), ..Cell::text(&node.name) })
        .text("phase", |node| node.phase.as_deref().unwrap_or_default())
        .if_any()
        .numbers("mean", seconds, |node| node.mean_s / launches)
        .numbers("min", seconds, |node| node.min_s / launches)
        .numbers("max", seconds, |node| node.max_s / launches)
        .numbers("max on rank", rank, |node| f64::from(node.max_rank))
        .numbers("mean exclusive", seconds, |node| node.mean_exclusive_s / launches)
        .numbers("visits", whole, |node| node.visits as f64)
        .text("on", |node| match node.depth {
            0 if has_several_locations => node.location.to_string(),
            _ => String::new(),
        })
        .if_any()
        .finish(
            "A rank's inclusive time in the mean launch: its mean, minimum and maximum over ranks.",
        )
}

/// The `limit` longest paths and the rest. A caller is never shorter than its callees, so what is
/// kept is still a tree.
fn longest_paths(tree: &[CallNode], limit: usize) -> (Vec<&CallNode>, Vec<&CallNode>) {
    let mut places = Vec::from_iter(0..tree.len());
    places.sort_by(|&a, &b| tree[b].mean_s.total_cmp(&tree[a].mean_s));
    let rest = places.split_off(limit.min(tree.len()));
    places.sort_unstable();
    let nodes = |places: Vec<usize>| places.into_iter().map(|place| &tree[place]).collect();
    (nodes(places), nodes(rest))
}
