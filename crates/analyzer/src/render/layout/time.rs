//! The tables of where the time goes.

use super::backends::named;
use crate::model::{Breakdown, CallNode, Category, Efficiency, Run};
use crate::render::page::{Cell, Table};
use crate::stats::ratio;
use crate::words::{bytes, change, percent, rank, seconds, whole};

/// The most phases or regions that a table shows.
const ROWS: usize = 20;

pub(super) fn exposure(run: &Run) -> Option<Table> {
    if run.ranks == Some(1) {
        return None;
    }
    let backend = |row: &Efficiency| run.backend(&row.name);
    let footnote = run.compute_s.map(|compute_s| {
        format!(
            "Exposed is a product less compute alone ({}), and noise can make it negative. Hidden is the share of \
             the exchange that is not exposed, where noise allows.",
            seconds(compute_s)
        )
    });
    let mut table = Table::of(
        if run.compute_s.is_some() {
            "Exposed communication and POP efficiencies"
        } else {
            "POP efficiencies"
        },
        &run.efficiency,
    )
    .cells(if run.compute_s.is_some() { "backend" } else { "phase" }, |row| named(run, &row.name));
    if run.compute_s.is_some() {
        table = table.numbers("exposed", seconds, |row| backend(row)?.exposed_s).numbers(
            "hidden",
            percent,
            |row| backend(row)?.hidden_share,
        );
    }
    table
        .numbers("load balance", percent, |row| row.load_balance)
        .numbers("comm. efficiency", percent, |row| row.communication_efficiency)
        .numbers("parallel efficiency", percent, |row| row.parallel_efficiency)
        .numbers("recording", change, |row| backend(row)?.recording_cost)
        .if_any()
        .finish(&footnote.unwrap_or_default())
}

pub(super) fn breakdown(run: &Run) -> Option<Table> {
    let rows = run.breakdown.iter().flat_map(|row| [(row, false), (row, true)]);
    let rows = rows.filter(|&(_, slowest)| !slowest || run.ranks != Some(1));
    let parts = |(row, slowest): (&Breakdown, bool)| if slowest { row.slowest } else { row.mean };
    let per_product = run.compute_s.is_some();
    let mut table = Table::of_first(2 * ROWS, "Communication against compute", rows)
        .cells(if per_product { "backend" } else { "phase" }, |(row, _)| named(run, &row.name))
        .text("rank", |(row, slowest)| {
            if slowest { format!("slowest: {}", row.slowest_rank) } else { "mean".to_owned() }
        })
        .numbers("time", seconds, |row| parts(row).total());
    for category in Category::ALL {
        table = table
            .numbers(category.name(), percent, |row| {
                ratio(parts(row).get(category)?, parts(row).total())
            })
            .if_any();
    }
    let scope = if per_product {
        "One recorded product on the main thread."
    } else {
        "The main thread's recorded time."
    };
    let launches = if run.streams.is_empty() {
        ""
    } else {
        " Compute, pack and copies are the time to launch GPU work; the streams do it."
    };
    table.finish(&format!(
        "{scope} Waiting includes imbalance, and leaves out hidden transfer.{launches}"
    ))
}

pub(super) fn streams(run: &Run) -> Option<Table> {
    Table::of_first(ROWS, "GPU streams", &run.streams)
        .text("stream", |work| &work.stream)
        .text("work", |work| &work.name)
        .numbers("visits", whole, |work| work.visits as f64)
        .numbers("launch time", seconds, |work| work.launch_s)
        .numbers("device time", seconds, |work| work.device_s)
        .finish("For one visit. Launch time is the host's, and device time is never added to it.")
}

pub(super) fn waiting(run: &Run) -> Option<Table> {
    let clocks = match run.waiting.first()?.clock_uncertainty_s {
        Some(uncertainty_s) => {
            format!("The ranks' clocks agree within {}.", seconds(uncertainty_s))
        }
        None => {
            "The ranks' clocks were not compared, so across hosts the split rests on their own."
                .to_owned()
        }
    };
    Table::of_first(ROWS, "Waiting", &run.waiting)
        .cells(if run.backends.is_empty() { "phase" } else { "backend" }, |row| {
            named(run, &row.name)
        })
        .numbers("waits", whole, |row| row.waits as f64)
        .numbers("late neighbour", seconds, |row| row.late_s)
        .numbers("transfer", seconds, |row| row.transfer_s)
        .numbers("late during start", seconds, |row| row.late_in_start_s)
.numbers("latest rank", rank, |row| row.latest_rank.map(f64::from))
        .finish(&format!("The mean wait, before and after its last neighbour had sent. One-sided backends wait for a late neighbour as they start. {clocks}"))
}

pub(super) fn slowest_ranks(run: &Run) -> Option<Table> {
    Table::of("Slowest ranks", &run.slowest_ranks)
        .numbers("rank", rank, |slow| f64::from(slow.rank))
        .text("host", |slow| &slow.host)
        .numbers("compute", seconds, |slow| slow.compute_s)
        .numbers("against the mean", change, |slow| slow.above_mean)
        .finish("")
}

pub(super) fn regions(run: &Run) -> Option<Table> {
    Table::of_first(ROWS, "Regions", &run.regions)
        .text("region", |region| &region.name)
        .text("stream", |region| region.stream.as_deref().unwrap_or_default())
        .if_any()
        .numbers("visits", whole, |region| region.visits as f64)
        .numbers("inclusive", seconds, |region| region.inclusive_s)
        .numbers("exclusive", seconds, |region| region.exclusive_s)
        .numbers("bytes", bytes, |region| (region.bytes > 0).then_some(region.bytes as f64))
        .if_any()
        .finish("Summed over ranks, threads, call paths and launches.")
}

pub(super) fn call_tree(run: &Run, limit: usize) -> Option<Table> {
    /// Deeper paths are drawn at this depth.
    const MAX_DEPTH: usize = 64;
    let (shown, left_out) = longest_paths(&run.call_tree, limit);
    let has_several_locations =
        run.call_tree.iter().any(|node| node.location != run.call_tree[0].location);
    Table::of_first(shown.len(), "Call tree", shown.into_iter().chain(left_out))
        .cells("region", |node| Cell { depth: node.depth.min(MAX_DEPTH), ..Cell::text(&node.name) })
        .text("phase", |node| node.phase.as_deref().unwrap_or_default())
        .if_any()
        .text(
            "on",
            |node| if has_several_locations && node.depth == 0 { &node.location } else { "" },
        )
        .if_any()
        .numbers("visits", whole, |node| node.visits as f64)
        .numbers("min", seconds, |node| node.min_s)
        .numbers("mean", seconds, |node| node.mean_s)
        .numbers("max", seconds, |node| node.max_s)
        .numbers("max on rank", rank, |node| f64::from(node.max_rank))
        .numbers("mean exclusive", seconds, |node| node.mean_exclusive_s)
        .finish("A rank's inclusive time, with its minimum, mean and maximum over ranks.")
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
