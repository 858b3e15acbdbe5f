//! The section that puts all runs side by side.

use std::collections::BTreeMap;

use super::cells::verdict;
use crate::analysis::RunAnalysis;
use crate::display::{NOT_MEASURED, percent, seconds};
use crate::render::chart::{self, Stems};
use crate::render::page::{Block, Cell, Section, Table};
use crate::wording::series_title;

pub(super) fn section(runs: &[&RunAnalysis]) -> anyhow::Result<Section> {
    let table = Table::of("Runs", runs.iter().copied())
        .text("run", RunAnalysis::title)
        .text("use", |run| run.verdicts.recommended().unwrap_or(NOT_MEASURED))
        .if_any()
        .numbers("product", seconds, |run| run.verdicts.chosen()?.product_s)
        .if_any()
        .cells("break-even", |run| {
            let recommended = run.verdicts.recommended().and(run.verdicts.chosen());
            recommended.map_or(Cell::text(NOT_MEASURED), |backend| verdict(&backend.break_even))
        })
        .if_any()
        .numbers("parallel efficiency", percent, |run| {
            let (rows, chosen) = (&run.verdicts.efficiency, run.verdicts.chosen());
            let of_chosen = rows.iter().find(|row| chosen.is_some_and(|it| it.name == row.name));
            Some(of_chosen.or(rows.first())?.parallel_efficiency)
        })
        .if_any()
        .text("times are", |run| run.verdicts.distortion().map_or("", |it| it.adjective()))
        .if_any()
        .finish("");
    let mut blocks = Vec::from_iter(table.map(Block::Table));

    let mut stems = Stems::default();
    for series in scaling_series(runs) {
        let measured = Vec::from_iter(series.iter().map(|run| &run.measured));
        let title = series_title(&measured, runs.iter().map(|run| &run.measured));
        blocks.push(Block::Chart(chart::scaling(&series, title, stems.of_scaling())?));
    }
    Ok(Section { title: "Overview".to_owned(), blocks })
}

/// Each configuration that was timed at several rank counts. Threads may fall as ranks rise, but
/// where one rank count was run with several thread counts, each has a series of its own.
fn scaling_series<'a>(runs: &[&'a RunAnalysis]) -> Vec<Vec<&'a RunAnalysis>> {
    let ranks = |run: &RunAnalysis| run.measured.ranks;
    let timed = Vec::from_iter(
        runs.iter().copied().filter(|it| it.verdicts.chosen().and(ranks(it)).is_some()),
    );
    let mut all: BTreeMap<_, Vec<&RunAnalysis>> = BTreeMap::new();
    for series in timed.chunk_by(|a, b| a.measured.series() == b.measured.series()) {
        let repeats_ranks = series.windows(2).any(|pair| ranks(pair[0]) == ranks(pair[1]));
        for run in series {
            let threads = run.measured.threads().filter(|_| repeats_ranks);
            all.entry((run.measured.series(), threads)).or_default().push(run);
        }
    }
    all.into_values().filter(|series| ranks(series[0]) != ranks(series[series.len() - 1])).collect()
}
