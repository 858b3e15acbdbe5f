//! The section that ranks a matrix's configurations.

use super::cells::interval;
use crate::analysis::RankingAnalysis;
use crate::display::{seconds, whole};
use crate::render::chart;
use crate::render::page::Notes;
use crate::render::page::{Block, Cell, Section, Table};
use crate::wording::Paste;
use crate::wording::ranking::{standing, times_best};

const BRIEF_ROWS: usize = 8;

/// `opening` is its answer or, where the page has just given that, the warnings that limit it.
pub(super) fn section(
    ranking: &RankingAnalysis,
    opening: Option<Block>,
    stem: String,
) -> anyhow::Result<Section> {
    let time = if ranking.verdicts.products.is_some() { "solve" } else { "product" };
    let table = Table::of("Ranking", ranking.verdicts.rows.iter().zip(&ranking.names))
        .text("configuration", |(_, name)| &name.long)
        .numbers(time, seconds, |(row, _)| row.time.median)
        .figures("95% interval", |(row, _)| interval(row.time.interval))
        .figures("times the fastest", |(row, _)| {
            Cell::number(row.times_best, |_| times_best(row).unwrap_or_default())
        })
        .numbers("launches", whole, |(row, _)| row.launches as f64)
        .text("standing", |(row, _)| standing(row))
        .brief(BRIEF_ROWS)
        .finish("Each has the backend that its own rounds recommend. With fewer than six launches, the interval of a time speaks for those launches only.");
    let chart = Block::Chart(chart::ranking(ranking, stem)?);
    let winner = ranking.winner.as_ref().map(|Paste { command, options }| {
        let items = vec![
            (format!("The study: {command}"), String::new()),
            (
                format!("Options for the C API, and for PETSc's -mat_haloscope_options: {options}"),
                String::new(),
            ),
        ];
        Block::Notes(Notes { title: "The first, to copy", alarming: false, items })
    });
    let blocks =
        [opening, Some(chart), table.map(Block::Table), winner].into_iter().flatten().collect();
    Ok(Section { title: format!("Configurations for {}", ranking.subject()), blocks })
}
