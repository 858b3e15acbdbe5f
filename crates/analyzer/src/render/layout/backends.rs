//! The tables that compare backends.

use paired_stats::{BreakEven, Reason, ratio};
use profile_format::study::{BASELINE, Status};

use super::cells::{by_reason, interval, named, status, verdict};
use crate::analysis::RunAnalysis;
use crate::judge::Backend;
use crate::render::page::{Block, Cell, Table};
use crate::words::{NOT_MEASURED, change, count, figure, seconds};

pub(super) fn times(run: &RunAnalysis, products: Option<u64>) -> Option<Table> {
    let timings = &run.measured.study.as_ref()?.timings;
    let (launches, rounds) = (timings.launches.len(), timings.rounds().count());
    let samples = match rounds {
        0 => String::new(),
        1 => "One sample: the longest time of any rank.".to_owned(),
        _ => format!(
            "Medians over {} in {}, with a 95% confidence interval. A round's time is the longest \
             of any rank.",
            count(rounds, "round"),
            count(launches, "launch")
        ),
    };
    Table::of("Backends", &run.verdicts.study.backends)
        .cells("backend", |backend| named(run, &backend.name))
        .text("status", |it| {
            if it.verified && it.status == Status::Ok { "verified" } else { status(it.status) }
        })
        .numbers("set-up", seconds, |backend| backend.setup_s)
        .numbers("product", seconds, |backend| backend.product_s)
        .cells("95% interval", |backend| interval(backend.product_interval_s))
        .numbers("exchange", seconds, |backend| backend.exchange_s)
        .numbers("GFLOP/s", figure, |backend| backend.gflops)
        .if_any()
        .numbers(&count(products.unwrap_or(0), "product"), seconds, |backend| backend.total_s)
        .if_any()
        .finish(&samples)
}

pub(super) fn problems(run: &RunAnalysis) -> Option<Block> {
    let unusable = run.verdicts.study.backends.iter().filter(|it| it.status != Status::Ok);
    let reasons = unusable.map(|backend| {
        let reason = backend.reason.as_deref().unwrap_or("no reason was recorded");
        (backend.name.as_str(), format!("{}, {reason}", status(backend.status)))
    });
    by_reason("Backends without a time", reasons)
}

/// The backends that met the baseline.
fn paired(run: &RunAnalysis) -> impl Iterator<Item = &Backend> {
    run.verdicts.study.backends.iter().filter(|backend| backend.break_even.gain_s.is_some())
}

pub(super) fn break_evens(run: &RunAnalysis) -> Option<Table> {
    let (baseline_s, control) =
        (run.verdicts.study.baseline()?.product_s?, &run.verdicts.study.control);
    let against = |break_even: &BreakEven| ratio(-break_even.gain_s?, baseline_s);
    let control = against(control).map(|difference| {
        let difference = change(difference);
        format!(
            " The control, {BASELINE} against itself, differs by {difference} and is {control}."
        )
    });
    let footnote = format!(
        "Each backend is compared with {BASELINE} round by round, so these are medians of \
         differences, not differences of the medians above. Break-even is in products, with \
         confidence intervals that together hold at 95%.{}",
        control.unwrap_or_default()
    );
    let has_intervals = paired(run).any(|backend| backend.break_even.reach.is_some());
    Table::of(format!("Break-even against {BASELINE}"), paired(run))
        .cells("backend", |backend| named(run, &backend.name))
        .numbers("extra set-up", seconds, |backend| backend.break_even.extra_setup_s)
        .numbers("product time", change, |backend| against(&backend.break_even))
        .cells("whole product", |backend| verdict(&backend.break_even))
        .cells("exchange alone", |backend| {
            backend
                .exchange_s
                .map_or(Cell::text(NOT_MEASURED), |_| verdict(&backend.exchange_break_even))
        })
        .finish(if has_intervals { &footnote } else { "" })
}

pub(super) fn unresolved(run: &RunAnalysis) -> Option<Block> {
    let reasons =
        paired(run).filter_map(|it| Some((it.name.as_str(), it.break_even.reason?.to_string())));
    by_reason("Why unresolved", reasons)
}

pub(super) fn cold(run: &RunAnalysis) -> Option<Table> {
    let mut footnote = "Cold is a backend's first opening in a launch; the first of all also pays \
                        for MPI's own start."
        .to_owned();
    if let Some(Reason::TooFewSamples { needed, .. }) = paired(run).next()?.cold_break_even.reason {
        let launches = count(needed, "launch");
        footnote += &format!(" A launch has one cold opening, so a cold verdict takes {launches}.");
    }
    let one_by_one = |backend: &Backend| match backend.launch_verdicts.as_slice() {
        verdicts if verdicts.is_empty() || backend.name == BASELINE => String::new(),
        verdicts => {
            format!("{} of {}", verdicts.iter().filter(|it| it.pays_off()).count(), verdicts.len())
        }
    };
    let opened = run.verdicts.study.backends.iter().filter(|it| it.cold_setup_s.is_some());
    Table::of("Cold set-up", opened)
        .cells("backend", |backend| named(run, &backend.name))
        .numbers("warm", seconds, |backend| backend.setup_s)
        .numbers("cold", seconds, |backend| backend.cold_setup_s)
        .numbers("first of all", seconds, |backend| backend.first_setup_s)
        .cells("cold, whole product", |backend| verdict(&backend.cold_break_even))
        .cells("cold, exchange alone", |backend| verdict(&backend.cold_exchange_break_even))
        .text("launches where it pays, warm", one_by_one)
        .if_any()
        .finish(&footnote)
}
