//! The tables of where the time goes.

use super::cells::{ROWS, backend_or_phase, named};
use crate::analysis::RunAnalysis;
use crate::judge::Efficiency;
use crate::model::{Breakdown, CallNode, Category, Place};
use crate::render::page::{Cell, Table};
use crate::words::{bytes, change, list, percent, rank, seconds, whole};

pub(super) fn efficiency(run: &RunAnalysis) -> Option<Table> {
    let has_streams = !run.measured.profiled(|profile| &profile.streams).is_empty();
    let rows =
        run.verdicts.efficiency.iter().filter(|_| run.measured.ranks != Some(1) || has_streams);
    let backend = |row: &Efficiency| run.verdicts.study.backend(&row.name);
    let pop = "Load balance is the mean rank's own work over the slowest rank's, communication \
               efficiency is the slowest rank's over the run time, and parallel efficiency is \
               their product.";
    let (title, footnote) = match run.verdicts.study.compute_s {
        None if has_streams => {
            ("POP efficiencies", format!("{pop} Own work is the GPU's kernels."))
        }
        None => ("POP efficiencies", pop.to_owned()),
        Some(compute_s) => (
            "Exposed communication and POP efficiencies",
            format!(
                "Exposed is a product less compute alone ({}), round by round, and noise can make \
                 it negative. Hidden is the share of the exchange that is not exposed, where noise \
                 allows. {pop}",
                seconds(compute_s)
            ),
        ),
    };
    Table::of(title, rows)
        .cells(backend_or_phase(run), |row| named(run, &row.name))
        .numbers("exposed", seconds, |row| backend(row)?.exposed_s)
        .if_any()
        .numbers("hidden", percent, |row| backend(row)?.hidden_share)
        .if_any()
        .numbers("load balance", percent, |row| row.load_balance)
        .numbers("comm. efficiency", percent, |row| row.communication_efficiency)
        .numbers("parallel efficiency", percent, |row| row.parallel_efficiency)
        .numbers("recording", change, |row| backend(row)?.recording_cost)
        .if_any()
        .finish(&footnote)
}

pub(super) fn breakdown(run: &RunAnalysis) -> Option<Table> {
    let profile = run.measured.profile.as_ref().filter(|profile| profile.no_share.is_none())?;
    let has_slowest = !run.verdicts.slowest_ranks.is_empty();
    let rows = profile.breakdown.iter().flat_map(|row| [(row, false), (row, true)]);
    let rows = rows.filter(|&(_, slowest)| !slowest || has_slowest);
    let parts = |(row, slowest): (&Breakdown, bool)| if slowest { row.slowest } else { row.mean };
    let mut table = Table::of_first(2 * ROWS, "Communication against compute", rows)
        .cells(backend_or_phase(run), |(row, _)| named(run, &row.name))
        .text("rank", |(row, slowest)| {
            if slowest { format!("slowest: {}", row.slowest_rank) } else { "mean".to_owned() }
        })
        .numbers("time", seconds, |row| parts(row).total_s())
        .numbers("communication", percent, |row| parts(row).communication_share());
    let is_shown =
        |category: &Category| profile.breakdown.iter().any(|it| it.mean.get(*category).is_some());
    let (mut kinds, rest): (Vec<_>, Vec<_>) =
        Category::WHOLE.into_iter().filter(is_shown).partition(|it| it.is_communication());
    // One kind alone would repeat the total.
    kinds.truncate(if kinds.len() > 1 { kinds.len() } else { 0 });
    for &category in kinds.iter().chain(&rest) {
        table = table
            .numbers(category.name(), percent, |row| parts(row).share_of(parts(row).get(category)));
    }
    let is_study = run.measured.configuration().is_some();
    let sum = format!("Communication is the sum of {}.", list(kinds.iter().map(|it| it.name())));
    let footnote = [
        (
            is_study,
            "The time is one recorded product's. It is a mean, so it feels stalls that medians do not.",
        ),
        (!is_study, "The time is the rank's elapsed time, without start-up and shut-down."),
        (!kinds.is_empty(), &sum.replace("..", ".")),
        (true, "It includes waiting for slower ranks, and leaves out transfer that compute hides."),
        (!profile.streams.is_empty(), "For work on a GPU this is the host's time to launch it."),
    ];
    let footnote =
        footnote.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence));
    table
        .numbers(Category::StartUp.name(), seconds, |row| parts(row).get(Category::StartUp))
        .if_any()
        .finish(&Vec::from_iter(footnote).join(" "))
}

pub(super) fn streams(run: &RunAnalysis) -> Option<Table> {
    let is_real = !run.measured.emulated;
    let (title, footnote) = if is_real {
        (
            "GPU streams",
            "For one visit. Launch time is the host's, and device time is never added to it.",
        )
    } else {
        ("Streams of the emulated GPU", "Its times say nothing of a GPU, so no table shows them.")
    };
    Table::of_first(ROWS, title, run.measured.profiled(|profile| &profile.streams))
        .text("stream", |work| &work.stream)
        .text("work", |work| &work.name)
        .numbers("visits", whole, |work| work.visits as f64)
        .numbers("launch time", seconds, |work| work.launch_s.filter(|_| is_real))
        .if_any()
        .numbers("device time", seconds, |work| is_real.then_some(work.device_s))
        .if_any()
        .finish(footnote)
}

pub(super) fn slowest_ranks(run: &RunAnalysis) -> Option<Table> {
    let own_work = match run.verdicts.study.compute_s {
        Some(_) => "the time of a product with no exchange",
        None if run.measured.profiled(|profile| &profile.streams).is_empty() => {
            "all time outside communication"
        }
        None => "the time of its GPU's kernels",
    };
    Table::of("Slowest ranks", &run.verdicts.slowest_ranks)
        .numbers("rank", rank, |slow| f64::from(slow.rank))
        .text("host", |slow| &slow.host)
        .numbers("own work", seconds, |slow| slow.work_s)
        .numbers("against the mean", change, |slow| slow.above_mean)
        .finish(&format!("The slowest rank is the one with the most own work: {own_work}."))
}

pub(super) fn regions(run: &RunAnalysis) -> Option<Table> {
    let regions = run.measured.profiled(|profile| &profile.regions).iter();
    Table::of_first(
        ROWS,
        "Regions",
        regions.filter(|it| it.stream.is_none() || !run.measured.emulated),
    )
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

pub(super) fn call_tree(run: &RunAnalysis, limit: usize) -> Option<Table> {
    /// Deeper paths are drawn at this depth.
    const MAX_DEPTH: usize = 64;
    let tree = run.measured.profiled(|profile| &profile.call_tree);
    // Streams come last.
    let is_real =
        |node: &CallNode| !run.measured.emulated || !matches!(node.location, Place::Stream(_));
    let tree = &tree[..tree.partition_point(is_real)];
    let (shown, left_out) = longest_paths(tree, limit);
    let has_several_locations = tree.iter().any(|node| node.location != tree[0].location);
    Table::of_first(shown.len(), "Call tree", shown.into_iter().chain(left_out))
        .cells("region", |node| Cell { depth: node.depth.min(MAX_DEPTH), ..Cell::text(&node.name) })
        .text("phase", |node| node.phase.as_deref().unwrap_or_default())
        .if_any()
        .text(
            "on",
            |node| if has_several_locations && node.depth == 0 { node.location.to_string() } else { String::new() },
        )
        .if_any()
        .numbers("visits", whole, |node| node.visits as f64)
        .numbers("min", seconds, |node| node.min_s)
        .numbers("mean", seconds, |node| node.mean_s)
        .numbers("max", seconds, |node| node.max_s)
        .numbers("max on rank", rank, |node| f64::from(node.max_rank))
        .numbers("mean exclusive", seconds, |node| node.mean_exclusive_s)
        .finish("A rank's inclusive time in all launches, with its minimum, mean and maximum over ranks.")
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
