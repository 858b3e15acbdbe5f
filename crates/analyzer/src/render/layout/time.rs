//! The tables of where the time goes.

use super::cells::{ROWS, backend_or_phase, named};
use crate::analysis::RunAnalysis;
use crate::display::{change, list, percent, rank, seconds, whole};
use crate::judge::Efficiency;
use crate::model::{Breakdown, Category};
use crate::render::page::Table;

pub(super) fn efficiency(run: &RunAnalysis) -> Option<Table> {
    let has_streams = !run.measured.profiled(|profile| &profile.streams).is_empty();
    let rows =
        run.verdicts.efficiency.iter().filter(|_| run.measured.ranks != Some(1) || has_streams);
    let backend = |row: &Efficiency| run.verdicts.study.backend(&row.name);
    let (title, footnote) = match run.verdicts.study.compute_s {
        None if has_streams => ("POP efficiencies", "Own work is the GPU's kernels.".to_owned()),
        None => ("POP efficiencies", String::new()),
        Some(compute_s) => (
            "Exposed communication and POP efficiencies",
            format!("Compute alone takes {}, and is compared round by round.", seconds(compute_s)),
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
        table = table.numbers(category.name_in(&run.measured), percent, |row| {
            parts(row).share_of(parts(row).get(category))
        });
    }
    let is_study = run.measured.configuration().is_some();
    let sum = format!(
        "Communication is the sum of {}.",
        list(kinds.iter().map(|it| it.name_in(&run.measured)))
    );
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
        .text("launched by", |work| list(&work.launched_by))
        .if_any()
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
