//! The tables that compare backends.

use paired_stats::{BreakEven, Interval, Reason};
use profile_format::study::{BASELINE, Status};

use super::cells::{by_reason, interval, named, status, verdict};
use crate::analysis::RunAnalysis;
use crate::display::{NOT_MEASURED, change, count, figure, seconds};
use crate::judge::{Backend, relative_difference};
use crate::render::page::{Block, Cell, Table};

pub(super) fn times(run: &RunAnalysis) -> Option<Table> {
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
        .figures("95% interval", |backend| interval(backend.product_interval_s))
        .if_any()
        .numbers("exchange", seconds, |backend| backend.exchange_s)
        .if_any()
        .numbers("GFLOP/s", figure, |backend| backend.gflops)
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

/// The baseline, each backend against it, and the control.
pub(super) fn differences(run: &RunAnalysis, products: Option<u64>) -> Option<Table> {
    let study = &run.verdicts.study;
    let baseline_s = study.baseline()?.product_s.filter(|_| paired(run).next().is_some())?;
    let backends = study.timed().map(|backend| (Some(backend), &backend.break_even));
    let control = study.control.gain_s.map(|_| (None, &study.control));
    let difference = |break_even: &BreakEven| relative_difference(break_even, baseline_s);
    let name = |backend: Option<&Backend>| match backend {
        Some(backend) => named(run, &backend.name),
        None => Cell { text: format!("{BASELINE} again"), ..named(run, BASELINE) },
    };
    let title = match control {
        Some(_) => format!("Each backend against {BASELINE}, and the control"),
        None => format!("Each backend against {BASELINE}"),
    };
    Table::of(title, backends.chain(control))
        .cells("backend", |(backend, _)| name(backend))
        .figures("set-up", |(backend, _)| time(backend, |it| it.setup_s))
        .figures("product", |(backend, _)| time(backend, |it| it.product_s))
        .figures(&count(products.unwrap_or(0), "product"), |(it, _)| time(it, |it| it.total_s))
        .if_any()
        .figures("paired difference", |(_, break_even)| {
            difference(break_even).map_or(Cell::default(), |it| Cell::number(it.0, change))
        })
        .figures("interval", |(_, break_even)| match difference(break_even) {
            Some((_, Some(Interval { low, high }))) => {
                Cell::number(low, |_| format!("{} to {}", change(low), change(high)))
            }
            _ => Cell::default(),
        })
        .if_any()
        .cells("break-even", |(_, break_even)| verdict(break_even))
.text("choice", |(backend, _)| backend.map_or("", |it| run.verdicts.standing(&it.name)))
.if_any()
        .finish(
            "Set-up and product are medians. The verdicts rest on the paired differences, which are \
             medians of differences, not differences of those medians.",
        )
}

/// Empty for the control, whose times are those of the baseline.
fn time(backend: Option<&Backend>, of: fn(&Backend) -> Option<f64>) -> Cell {
    backend.map_or(Cell::default(), |backend| Cell::number(of(backend), seconds))
}

pub(super) fn unresolved(run: &RunAnalysis) -> Option<Block> {
    let reasons =
        paired(run).filter_map(|it| Some((it.name.as_str(), it.break_even.reason?.to_string())));
    by_reason("Why unresolved", reasons)
}

pub(super) fn setups(run: &RunAnalysis) -> Option<Table> {
    let mut footnote = "The first opening of all also pays for MPI's own start.".to_owned();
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
    Table::of("Cold and warm set-up", opened)
        .cells("backend", |backend| named(run, &backend.name))
        .numbers("warm", seconds, |backend| backend.setup_s)
        .numbers("cold", seconds, |backend| backend.cold_setup_s)
        .numbers("first of all", seconds, |backend| backend.first_setup_s)
        .cells("warm, exchange alone", |backend| match backend.exchange_s {
            Some(_) => verdict(&backend.exchange_break_even),
            None => Cell::text(NOT_MEASURED),
        })
        .cells("cold, whole product", |backend| verdict(&backend.cold_break_even))
        .cells("cold, exchange alone", |backend| verdict(&backend.cold_exchange_break_even))
        .text("launches where it pays, warm", one_by_one)
        .if_any()
        .finish(&footnote)
}
