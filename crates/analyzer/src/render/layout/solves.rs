//! The best backend for a solve of any length.

use crate::judge::Solve;
use crate::render::page::{Block, Cell, Lookup, Table};
use crate::wording::solve_answer;
use crate::words::{list, whole};

/// A field holds some hundred sentences, so a page of more runs than this has only the tables.
const MAX_RUNS: usize = 24;

/// The page has `runs` in all, and the user asked about `products`.
pub(super) fn lookup(solves: &[Solve], products: Option<u64>, runs: usize) -> Option<Block> {
    (!solves.is_empty() && runs <= MAX_RUNS).then(|| {
        let answers = solves.iter().map(|solve| (solve.products, solve_answer(solve))).collect();
        Block::Lookup(Lookup { start: products.unwrap_or(1000), answers })
    })
}

/// One row for each stretch of lengths with the same choice.
pub(super) fn table(solves: &[Solve]) -> Option<Table> {
    let stretches = solves.chunk_by(|a, b| a.recommended() == b.recommended());
    let lengths = |stretch: &[Solve]| {
        let [first, last] = [&stretch[0], &stretch[stretch.len() - 1]].map(|it| it.products as f64);
        Cell::number(first, |_| {
            if first == last {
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
             length of two significant digits, and of one past 100,000.",
        )
}
