//! The tables of what ranks wait for.

use paired_stats::ratio;

use super::cells::{ROWS, backend_or_phase, named};
use crate::analysis::RunAnalysis;
use crate::display::{percent, rank, seconds, whole};
use crate::model::{WHOLE_PROGRAM, Waiting};
use crate::render::page::Table;

fn clocks(row: &Waiting) -> String {
    match row.clock_uncertainty_s {
        Some(uncertainty_s) => {
            format!("The ranks' clocks agree within {}.", seconds(uncertainty_s))
        }
        None => {
            "The ranks' clocks were not compared, so across hosts the split rests on their own."
                .to_owned()
        }
    }
}

/// The mean wait of each backend or phase.
pub(super) fn table(run: &RunAnalysis) -> Option<Table> {
    let timeline = &run.measured.timeline;
    let has_phases = timeline.waiting.iter().any(|row| row.name != WHOLE_PROGRAM);
    let first =
        timeline.waiting.first().filter(|_| has_phases || timeline.waiting_by_call.is_empty())?;
    let if_any = |time_s: f64| Some(time_s).filter(|&time_s| time_s > 0.0);
    Table::of_first(ROWS, "Waiting", &timeline.waiting)
        .cells(backend_or_phase(run), |row| named(run, &row.name))
        .numbers("waits", whole, |row| row.waits as f64)
        .numbers("late sender", seconds, |row| row.late_sender_s)
        .numbers("late receiver", seconds, |row| row.late_receiver_s)
        .numbers("at collective", seconds, |row| if_any(row.late_at_collective_s))
        .if_any()
        .numbers("transfer", seconds, |row| row.transfer_s)
        .numbers("late during start", seconds, |row| row.late_in_start_s)
        .numbers("latest rank", rank, |row| row.latest_rank.map(f64::from))
        .finish(&format!(
            "The mean wait, before and after the last rank that it needs has arrived. One-sided \
             backends wait for a late neighbour as they start. {}",
            clocks(first)
        ))
}

/// All the waiting in each MPI call.
pub(super) fn by_call(run: &RunAnalysis) -> Option<Table> {
    let rows = &run.measured.timeline.waiting_by_call;
    let share = |row: &Waiting, part_s: f64| ratio(part_s, row.late_s + row.transfer_s);
    Table::of_first(8, "What MPI calls wait for", rows)
        .text("call", |row| &row.name)
        .numbers("a rank", seconds, |row| row.rank_total_s)
        .numbers("late sender", percent, |row| share(row, row.late_sender_s))
        .numbers("late receiver", percent, |row| share(row, row.late_receiver_s))
        .numbers("at collective", percent, |row| share(row, row.late_at_collective_s))
        .numbers("transfer", percent, |row| share(row, row.transfer_s))
        .numbers("latest rank", rank, |row| row.latest_rank.map(f64::from))
        .finish(&format!(
            "Transfer is the time after the last rank that a call needs has arrived; the rest is \
             imbalance. The latest rank is the one that was waited for longest. {}",
            clocks(rows.first()?)
        ))
}
