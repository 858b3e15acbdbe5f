//! The tables of a recorded program's MPI calls and messages.

use crate::display::count;
use crate::render::page::Cell;
use paired_stats::ratio;

use crate::analysis::RunAnalysis;
use crate::display::{bytes, percent, seconds, whole};
use crate::model::{RepeatedExchange, SizeClass};
use crate::render::page::Table;

const MOST_ROWS: usize = 100;

pub(super) fn call_sites(run: &RunAnalysis) -> Option<Table> {
    let sites = &run.measured.mpi.as_ref()?.call_sites;
    let mut footnote =
        "Times are a rank's, waiting included. Calls and bytes are summed over ranks \
                        and launches."
            .to_owned();
    if sites.iter().any(|site| !site.is_communication) {
        footnote += " File I/O counts as the program's own work.";
    }
    if sites.iter().take(5).any(|site| site.brief_place.contains(" < ")) {
        footnote += " Where several functions lead to one site, the row has all its time and names the commonest.";
    }
    if sites.iter().take(5).any(|site| site.line.is_none()) {
        footnote += " A call has a line only if its program or library was built with -g, or its debug package was installed; call_sites.csv has its offset.";
    }
    Table::of_first(MOST_ROWS, "The call sites that cost most", sites)
        .text("call", |site| &site.call)
        .text("from", |site| &site.brief_place)
        .numbers("of the run", percent, |site| site.share)
        .with_bars()
        .if_any()
        .numbers("mean", seconds, |site| site.mean_s)
        .numbers("max", seconds, |site| site.max_s)
        .numbers("calls", whole, |site| site.visits as f64)
        .numbers("sent", bytes, |site| site.sent_bytes as f64)
        .brief(5)
        .finish(&footnote)
}

pub(super) fn exchanges(run: &RunAnalysis) -> Option<Table> {
    let mpi = run.measured.mpi.as_ref()?;
    let sizes =
        |it: &RepeatedExchange| match [it.least_bytes, it.most_bytes].map(|n| bytes(n as f64)) {
            [least, most] if least == most => least,
            [least, most] => format!("{least} to {most}"),
        };
    let caveat =
        if mpi.may_lack_exchanges { " Some may be missing, in whole or in part." } else { "" };
    Table::of_first(MOST_ROWS, "Repeated exchanges", &mpi.exchanges)
        .numbers("no.", whole, |exchange| exchange.number as f64)
        .text("from", |exchange| &exchange.brief_place)
        .numbers("of the run", percent, |exchange| exchange.share)
        .with_bars()
        .if_any()
        .numbers("times", whole, |exchange| exchange.count as f64)
        .numbers("messages", whole, |exchange| exchange.messages as f64)
        .figures("each", |exchange| Cell::number(exchange.most_bytes as f64, |_| sizes(exchange)))
        .numbers("in calls", seconds, |exchange| exchange.calls_s)
        .numbers("compute", seconds, |exchange| exchange.compute_s)
        .brief(3)
        .finish(&format!(
            "For one repetition in the launch {}: the messages of all ranks, a rank's time in the \
             calls, and its compute between start and wait. exchange_messages.csv has the peers. \
             The rest of the traffic is {} in {}.{caveat}",
            mpi.launch,
            bytes(mpi.rest.bytes as f64),
            count(mpi.rest.messages, "message")
        ))
}

pub(super) fn sizes(run: &RunAnalysis) -> Option<Table> {
    let sizes = &run.measured.mpi.as_ref()?.sizes;
    let total = |count: fn(&SizeClass) -> u64| sizes.iter().map(|it| count(it) as f64).sum::<f64>();
    let (all_messages, all_bytes) = (total(|it| it.messages), total(|it| it.bytes));
    let range =
        |class: &SizeClass| match [class.least_bytes, class.most_bytes].map(|n| whole(n as f64)) {
            [least, most] if least == most => least,
            [least, most] => format!("{least} to {most}"),
        };
    Table::of("Message sizes", sizes)
        .figures("bytes", |class| Cell::number(class.least_bytes as f64, |_| range(class)))
        .numbers("messages", whole, |class| class.messages as f64)
        .numbers("of all messages", percent, |class| ratio(class.messages as f64, all_messages))
        .with_bars()
        .numbers("volume", bytes, |class| class.bytes as f64)
        .numbers("of all volume", percent, |class| ratio(class.bytes as f64, all_bytes))
        .with_bars()
        .finish("One launch's sends, puts and gets, without ordinary collectives.")
}
