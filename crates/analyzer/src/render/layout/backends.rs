//! The tables that compare backends, and formats.

use std::collections::BTreeMap;

use profile_format::study::{BASELINE, Status};

use crate::model::{Backend, BreakEven, Format, Run};
use crate::render::chart::palette;
use crate::render::page::{Block, Cell, Notes, Table};
use crate::stats::{Interval, ratio};
use crate::words::{NOT_MEASURED, bytes, change, count, figure, list, percent, seconds, time_unit};

/// A backend's name with its colour, or a phase's name without one.
pub(super) fn named(run: &Run, name: &str) -> Cell {
    Cell {
        colour: run.backend(name).map(|_| palette::css(palette::backend(name))),
        ..Cell::text(name)
    }
}

fn span(interval: Option<Interval>) -> Cell {
    let Some(Interval { low, high }) = interval else { return Cell::text(NOT_MEASURED) };
    let (unit, length) = time_unit(low.abs().max(high.abs()));
    let (from, to) = (low / length, high / length);
    let ends = if figure(from) == figure(to) {
        format!("{from:.2} to {to:.2}")
    } else {
        format!("{} to {}", figure(from), figure(to))
    };
    Cell::number(low, |_| format!("{ends} {unit}"))
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Unsupported => "unsupported",
        Status::Failed => "failed",
    }
}

pub(super) fn verdict(backend: &Backend, break_even: &BreakEven) -> Cell {
    if backend.name == BASELINE { Cell::text("baseline") } else { verdict_cell(break_even) }
}

fn verdict_cell(break_even: &BreakEven) -> Cell {
    Cell {
        value: break_even.n.filter(|_| break_even.verdict.pays_off()).map(|n| n as f64),
        ..Cell::text(break_even.to_string())
    }
}

pub(super) fn times(run: &Run, products: Option<u64>) -> Option<Table> {
    let samples = match run.timings.launches.len() {
        0 => String::new(),
        1 if run.rounds == 1 => "One sample of the slowest rank.".to_owned(),
        1 => format!("Medians of {} of the slowest rank.", count(run.rounds, "sample")),
        launches => {
            format!("Medians over {}, each reduced to its own median.", count(launches, "launch"))
        }
    };
    Table::of("Backends", &run.backends)
        .cells("backend", |backend| named(run, &backend.name))
        .text("status", |backend| {
            if backend.verified && backend.status == Status::Ok {
                "verified"
            } else {
                status(backend.status)
            }
        })
        .numbers("set-up", seconds, |backend| backend.setup_s)
        .numbers("product", seconds, |backend| backend.product_s)
        .cells("95% interval", |backend| span(backend.product_interval_s))
        .numbers("exchange", seconds, |backend| backend.exchange_s)
        .numbers("GFLOP/s", figure, |backend| backend.gflops)
        .if_any()
        .numbers(&count(products.unwrap_or(0), "product"), seconds, |backend| backend.total_s)
        .if_any()
        .finish(&samples)
}

pub(super) fn problems(run: &Run) -> Option<Block> {
    let reasons =
        run.backends.iter().filter(|backend| backend.status != Status::Ok).map(|backend| {
            let reason = backend.reason.as_deref().unwrap_or("no reason was recorded");
            (backend.name.as_str(), format!("{}, {reason}", status(backend.status)))
        });
    by_reason("Backends without a time", reasons)
}

/// One note for each reason, with all the names that it holds for.
fn by_reason<'a>(
    title: &'static str,
    reasons: impl Iterator<Item = (&'a str, String)>,
) -> Option<Block> {
    let mut names: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    reasons.for_each(|(name, reason)| names.entry(reason).or_default().push(name));
    let note = |(reason, names): (String, _)| {
        (format!("{}: {}.", list(names), reason.trim_end_matches('.')), String::new())
    };
    let items = Vec::from_iter(names.into_iter().map(note));
    (!items.is_empty()).then_some(Block::Notes(Notes { title, alarming: false, items }))
}

/// The backends that met the baseline.
fn challengers(run: &Run) -> impl Iterator<Item = &Backend> {
    run.backends.iter().filter(|backend| backend.break_even.gain_s.is_some())
}

pub(super) fn verdicts(run: &Run) -> Option<Table> {
    let baseline_s = run.backend(BASELINE)?.product_s?;
    let against = |break_even: &BreakEven| ratio(-break_even.gain_s?, baseline_s);
    let control = against(&run.control).map(|difference| {
        format!(
            " The control, {BASELINE} against itself, differs by {} and is {}.",
            change(difference),
            run.control
        )
    });
    let footnote = format!(
        "In products, with intervals that together hold at 95%.{}",
        control.unwrap_or_default()
    );
    Table::of(format!("Break-even against {BASELINE}"), challengers(run))
        .cells("backend", |backend| named(run, &backend.name))
        .numbers("extra set-up", seconds, |backend| backend.break_even.extra_setup_s)
        .numbers("product time", change, |backend| against(&backend.break_even))
        .cells("whole product", |backend| verdict_cell(&backend.break_even))
        .cells("exchange alone", |backend| {
            if backend.exchange_s.is_some() {
                verdict_cell(&backend.exchange_break_even)
            } else {
                Cell::text(NOT_MEASURED)
            }
        })
        .finish(if challengers(run).any(|backend| backend.break_even.gain_interval_s.is_some()) {
            &footnote
        } else {
            ""
        })
}

pub(super) fn unresolved(run: &Run) -> Option<Block> {
    let reasons = challengers(run)
        .filter_map(|backend| Some((backend.name.as_str(), backend.break_even.reason.clone()?)));
    by_reason("Why unresolved", reasons)
}

pub(super) fn cold(run: &Run) -> Option<Table> {
    challengers(run).next()?;
    let cold_reason = challengers(run).find_map(|backend| {
        backend
            .cold_break_even
            .reason
            .as_ref()
            .filter(|_| backend.cold_break_even.gain_interval_s.is_none())
    });
    let footnote = "Cold is a backend's first opening in a launch; the first of all also pays for MPI's own start.";
    let footnote = cold_reason.map_or(footnote.to_owned(), |reason| {
        format!("{footnote} A launch has one cold opening, and {reason}.")
    });
    let one_by_one = |backend: &Backend| {
        let verdicts =
            Vec::from_iter(backend.launch_verdicts.iter().filter(|_| backend.name != BASELINE));
        let paying = verdicts.iter().filter(|verdict| verdict.pays_off()).count();
        if verdicts.is_empty() { String::new() } else { format!("{paying} of {}", verdicts.len()) }
    };
    Table::of("Cold set-up", run.backends.iter().filter(|backend| backend.cold_setup_s.is_some()))
        .cells("backend", |backend| named(run, &backend.name))
        .numbers("warm", seconds, |backend| backend.setup_s)
        .numbers("cold", seconds, |backend| backend.cold_setup_s)
        .numbers("first of all", seconds, |backend| backend.first_setup_s)
        .cells("cold, whole product", |backend| verdict(backend, &backend.cold_break_even))
        .cells("cold, exchange alone", |backend| {
            verdict(backend, &backend.cold_exchange_break_even)
        })
        .text("launches where it pays, warm", one_by_one)
        .if_any()
        .finish(&footnote)
}

pub(super) fn formats(formats: &[Format]) -> [Option<Block>; 3] {
    let timed = || formats.iter().filter(|format| format.product_s.is_some());
    let speed = Table::of("Products", timed())
        .text("format", |format| &format.name)
        .text("device", |format| &format.device)
        .numbers("product", seconds, |format| format.product_s)
        .numbers("x on host", seconds, |format| format.host_x_product_s)
        .if_any()
        .numbers("GFLOP/s", figure, |format| format.gflops)
        .numbers("GB/s", figure, |format| Some(1e-9 * format.bandwidth?.bytes_per_s))
        .numbers("of limit", percent, |format| format.bandwidth?.share)
        .numbers(
            "error",
            |error| if error == 0.0 { figure(0.0) } else { format!("{error:.1e}") },
            |format| format.error,
        )
        .finish("The limit is the measured memory bandwidth; a matrix in cache can pass it.");
    let is_baseline = |format: &Format| matches!(format.name.as_str(), "CSR" | "CSRG");
    let conversion = Table::of("Conversion", timed())
        .text("format", |format| &format.name)
        .text("device", |format| &format.device)
        .numbers("memory", bytes, |format| format.bytes.map(|bytes| bytes as f64))
        .numbers("first", seconds, |format| format.first_convert_s)
        .numbers("average", seconds, |format| format.convert_s)
        .cells("pays off", |format| {
            if is_baseline(format) {
                Cell::text("baseline")
            } else {
                verdict_cell(&format.break_even)
            }
        })
        .finish("In products, against CSR on a CPU and CSRG on a GPU.");
    let details = formats.iter().filter(|format| !format.detail.is_empty()).map(|format| {
        match format.status {
            Status::Ok => (format.name.as_str(), format.detail.clone()),
            other => (format.name.as_str(), format!("{}, {}", status(other), format.detail)),
        }
    });
    [speed.map(Block::Table), conversion.map(Block::Table), by_reason("Layouts", details)]
}
