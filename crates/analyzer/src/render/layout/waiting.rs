//! The table of what ranks wait for.

use super::cells::{ROWS, backend_or_phase, named};
use crate::analysis::RunAnalysis;
use crate::render::page::Table;
use crate::words::{rank, seconds, whole};

pub(super) fn table(run: &RunAnalysis) -> Option<Table> {
    let waiting = &run.measured.timeline.waiting;
    let clocks = match waiting.first()?.clock_uncertainty_s {
        Some(uncertainty_s) => {
            format!("The ranks' clocks agree within {}.", seconds(uncertainty_s))
        }
        None => {
            "The ranks' clocks were not compared, so across hosts the split rests on their own."
                .to_owned()
        }
    };
    Table::of_first(ROWS, "Waiting", waiting)
        .cells(backend_or_phase(run), |row| named(run, &row.name))
        .numbers("waits", whole, |row| row.waits as f64)
        .numbers("late sender", seconds, |row| row.late_s)
        .numbers("transfer", seconds, |row| row.transfer_s)
        .numbers("late during start", seconds, |row| row.late_in_start_s)
        .numbers("latest rank", rank, |row| row.latest_rank.map(f64::from))
        .finish(&format!(
            "The mean wait, before and after its last neighbour had sent. One-sided backends wait \
             for a late neighbour as they start. {clocks}"
        ))
}
