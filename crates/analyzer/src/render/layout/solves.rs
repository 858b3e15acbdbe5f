//! The best backend for a solve of any length.

use crate::analysis::{Analysis, RunAnalysis};
use crate::display::{list, whole};
use crate::judge::Solve;
use crate::render::page::{Block, Cell, Lookup, Stretch, Table};
use crate::wording::solve_answer;

/// A field holds some hundred sentences, so a page of more runs than this has only the tables.
const MAX_RUNS: usize = 24;

pub(super) fn lookup(run: &RunAnalysis, solves: &[Solve], analysis: &Analysis) -> Option<Block> {
    if solves.is_empty() || analysis.runs.len() > MAX_RUNS {
        return None;
    }
    let mut stretches: Vec<Stretch> = Vec::new();
    for solve in solves {
        let (answer, ending) = solve_answer(&run.measured, &run.verdicts, solve);
        match stretches.last_mut().filter(|last| last.ending == ending) {
            Some(last) => last.answers.push((solve.products, answer)),
            None => stretches.push(Stretch { answers: vec![(solve.products, answer)], ending }),
        }
    }
    // It opens on a length for which the headline holds.
    let agrees = |solve: &&Solve| {
        solve.products >= 1000 && Some(solve.recommended()) == run.verdicts.recommended()
    };
    let start = analysis.products.or(solves.iter().find(agrees).map(|solve| solve.products));
    Some(Block::Lookup(Lookup { start: start.unwrap_or(1000), stretches }))
}

/// One row for each stretch of lengths with the same choice.
pub(super) fn table(solves: &[Solve]) -> Option<Table> {
    let stretches = solves.chunk_by(|a, b| a.recommended() == b.recommended());
    let lengths = |stretch: &[Solve]| {
        let [first, last] = [&stretch[0], &stretch[stretch.len() - 1]].map(|it| it.products as f64);
        Cell::number(first, |_| {
            if solves.last().is_some_and(|it| it.products as f64 == last) {
                format!("{} or more", whole(first))
            } else if first == last {
                whole(first)
            } else {
                format!("{} to {}", whole(first), whole(last))
            }
        })
    };
    let tied = |stretch: &[Solve]| {
        let mut names = Vec::from_iter(stretch.iter().flat_map(|solve| &solve.tied));
        names.sort();
        names.dedup();
        list(names)
    };
    Table::of("The best backend by the length of a solve", stretches)
        .figures("products", lengths)
        .text("use", |stretch| stretch[0].recommended())
        .text("at some of these, tied with", tied)
        .if_any()
        .finish(
            "Set-up is included, and P2P stays until another is surely ahead. Judged at every \
             length of two significant digits, and of one from 100,000 to a billion.",
        )
}
