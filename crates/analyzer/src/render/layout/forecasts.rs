//! The section of a plan: its forecasts, its halos, and what the forecasts rest on.

use paired_stats::ratio;

use super::cells::{backend, by_reason, interval, notes, verdict};
use crate::display::{bytes, change, count, figure, list, percent, seconds, whole};
use crate::judge::Forecasts;
use crate::render::chart;
use crate::render::page::{Block, Cell, Section, Table};
use crate::wording::{self, Note};

/// `all` has the forecasts of at least one configuration, and is about the first.
pub(super) fn section(all: &[Forecasts], leads: bool, stem: String) -> anyhow::Result<Section> {
    let forecasts = &all[0];
    let is_made = forecasts.made().next().is_some();
    let basis = || Block::Text(wording::forecast_basis(forecasts));
    let blocks = [
        (!leads).then(|| Block::Text(wording::forecast_answer(forecasts))),
        notes("Warnings", true, forecasts.caveats.iter().map(Note::from).collect()),
        is_made.then(|| chart::forecast(forecasts, stem)).transpose()?.map(Block::Chart),
        best_backends(forecasts).map(Block::Table),
        gaps(forecasts),
        halos(forecasts).map(Block::Table),
        is_made.then(basis),
        Block::fold("Every backend", [backends(forecasts).map(Block::Table)]),
        Block::fold("The model's error", [checks(forecasts).filter(|_| is_made).map(Block::Table)]),
        Block::fold("Other configurations", [configurations(&all[1..]).map(Block::Table)]),
    ];
    Ok(Section {
        title: format!("Forecast: {}", wording::forecast_name(forecasts)),
        blocks: blocks.into_iter().flatten().collect(),
    })
}

fn best_backends(forecasts: &Forecasts) -> Option<Table> {
    Table::of("Forecasts, not measured", forecasts.made())
        .numbers("ranks", whole, |(halo, _)| f64::from(halo.ranks))
        .numbers("product", seconds, |(_, it)| it.best().product_s)
        .figures("interval", |(_, it)| interval(Some(it.best().product_interval_s)))
        .numbers("communication", percent, |(_, it)| it.best().communication_share)
        .cells("best backend", |(_, it)| backend(&it.best().name))
        .cells("break-even", |(_, it)| verdict(&it.best().break_even))
        .text("may be as good", |(_, it)| match Vec::from_iter(it.tied()) {
            tied if tied.len() > 1 && tied.len() + 1 == it.backends.len() => "any".to_owned(),
            tied if tied.len() > 2 => count(tied.len(), "other"),
            tied => list(tied),
        })
        .if_any()
        .finish(&wording::paying_rule())
}

/// The sizes without a forecast, unless the answer has said all of that.
fn gaps(forecasts: &Forecasts) -> Option<Block> {
    let first = forecasts.planned[0].forecast.as_ref().err();
    if forecasts.planned.iter().all(|size| size.forecast.as_ref().err() == first) {
        return None;
    }
    let gaps = Vec::from_iter(forecasts.planned.iter().filter_map(|size| {
        let reason = wording::gap_reason(*size.forecast.as_ref().err()?, &size.halo);
        Some((count(size.halo.ranks, "rank"), reason))
    }));
    by_reason("No forecast", gaps.iter().map(|(size, reason)| (size.as_str(), reason.clone())))
}

fn halos(forecasts: &Forecasts) -> Option<Table> {
    Table::of("Planned halos", forecasts.planned.iter().map(|it| (&it.halo, it.is_placed)))
        .numbers("ranks", whole, |(halo, _)| f64::from(halo.ranks))
        .numbers("nodes", whole, |(halo, is_placed)| is_placed.then_some(halo.nodes.into()))
        .if_any()
        .numbers("messages", whole, |(halo, _)| halo.messages as f64)
        .numbers("bytes", bytes, |(halo, _)| halo.bytes as f64)
        .numbers("on a node", percent, |(halo, is_placed)| {
            ratio(halo.on_node_bytes as f64, halo.bytes as f64).filter(|_| is_placed)
        })
        .if_any()
        .numbers("neighbours", figure, |(halo, _)| halo.mean_neighbours)
        .numbers("at most", whole, |(halo, _)| f64::from(halo.most_neighbours))
        .numbers("balance of entries", percent, |(halo, _)| halo.load_balance)
        .finish("These are exact, for one product over all ranks. Neighbours are a rank's mean.")
}

fn backends(forecasts: &Forecasts) -> Option<Table> {
    let rows =
        forecasts.made().flat_map(|(halo, it)| it.backends.iter().map(|it| (halo.ranks, it)));
    Table::of("Forecasts for every backend, not measured", rows)
        .numbers("ranks", whole, |(ranks, _)| f64::from(ranks))
        .cells("backend", |(_, it)| backend(&it.name))
        .numbers("product", seconds, |(_, it)| it.product_s)
        .figures("interval", |(_, it)| interval(Some(it.product_interval_s)))
        .numbers("exchange", seconds, |(_, it)| it.exchange_s)
        .numbers("set-up", seconds, |(_, it)| it.setup_s)
        .numbers("solve", seconds, |(_, it)| it.total_s)
        .if_any()
        .cells("break-even", |(_, it)| verdict(&it.break_even))
        .finish("")
}

fn checks(forecasts: &Forecasts) -> Option<Table> {
    let rows = forecasts.measured.iter().filter_map(|it| Some((it, it.modelled_s?)));
    Table::of("The model beside the measured runs", rows)
        .numbers("ranks", whole, |(it, _)| f64::from(it.ranks))
        .numbers("nodes", whole, |(it, _)| f64::from(it.nodes))
        .cells("fastest backend", |(it, _)| backend(&it.backend))
        .numbers("measured", seconds, |(it, _)| it.product.median)
        .numbers("modelled", seconds, |(_, modelled_s)| modelled_s)
        .numbers("error", change, |(it, modelled_s)| modelled_s / it.product.median - 1.0)
        .cells("cores", |(it, _)| Cell::text(if it.is_busy { "busy" } else { "" }))
        .if_any()
        .finish("Each size is modelled from the other sizes, as far as they can tell it.")
}

fn configurations(others: &[Forecasts]) -> Option<Table> {
    let rows = others.iter().flat_map(|of| of.made().map(move |(halo, it)| (of, halo, it.best())));
    Table::of("Forecasts for other configurations, not measured", rows)
        .text("configuration", |(of, ..)| wording::forecast_name(of))
        .numbers("ranks", whole, |(_, halo, _)| f64::from(halo.ranks))
        .numbers("nodes", whole, |(_, halo, _)| f64::from(halo.nodes))
        .cells("best backend", |(.., best)| backend(&best.name))
        .numbers("product", seconds, |(.., best)| best.product_s)
        .figures("interval", |(.., best)| interval(Some(best.product_interval_s)))
        .finish("")
}
