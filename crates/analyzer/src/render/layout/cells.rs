//! The cells and lists that several tables share.

use std::collections::BTreeMap;

use paired_stats::{BreakEven, Interval};
use profile_format::study::Status;

use crate::analysis::RunAnalysis;
use crate::display::{NOT_MEASURED, list, time_interval, whole};
use crate::render::chart::palette;
use crate::render::page::{Block, Cell, Notes};
use crate::wording::Note;

/// The most phases or regions that a table shows.
pub(super) const ROWS: usize = 20;

/// A backend's name with its colour.
pub(super) fn backend(name: &str) -> Cell {
    Cell { colour: Some(palette::css(palette::backend(name))), ..Cell::text(name) }
}

/// That, or a phase's name without a colour.
pub(super) fn named(run: &RunAnalysis, name: &str) -> Cell {
    if run.verdicts.study.backend(name).is_some() { backend(name) } else { Cell::text(name) }
}

/// The title of a column of [`named`] cells.
pub(super) fn backend_or_phase(run: &RunAnalysis) -> &'static str {
    if run.measured.configuration().is_some() { "backend" } else { "phase" }
}

pub(super) fn interval(interval: Option<Interval>) -> Cell {
    interval.map_or(Cell::text(NOT_MEASURED), |it| Cell::number(it.low, |_| time_interval(it)))
}

pub(super) fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Unsupported => "unsupported",
        Status::Failed => "failed",
    }
}

pub(super) fn verdict(break_even: &BreakEven) -> Cell {
    let value = break_even.n.filter(|_| break_even.verdict.pays_off()).map(|n| n as f64);
    Cell { value, ..Cell::text(break_even.to_string()) }
}

pub(super) fn notes(title: &'static str, alarming: bool, notes: Vec<Note>) -> Option<Block> {
    const SHOWN: usize = 30;
    let rest = notes.len().checked_sub(SHOWN).filter(|&rest| rest > 0);
    let shown = notes.into_iter().take(SHOWN).map(|note| (note.text, note.advice.to_owned()));
    let items = Vec::from_iter(shown.chain(rest.map(|rest| (more_in_json(rest), String::new()))));
    (!items.is_empty()).then_some(Block::Notes(Notes { title, alarming, items }))
}

pub(super) fn more_in_json(rest: usize) -> String {
    format!("And {} more, which --json lists.", whole(rest as f64))
}

/// One note for each reason, with all the names that it holds for.
pub(super) fn by_reason<'a>(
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
