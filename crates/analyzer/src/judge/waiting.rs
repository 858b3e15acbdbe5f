//! What the ranks of a run mostly wait for.

use paired_stats::ratio;

use crate::model::{Lateness, Run, Waiting};

/// A program that waits for less than this share of its time has nothing to gain there.
const NEGLIGIBLE: f64 = 0.01;

/// `name` is the backend, the phase or the MPI call, and `share` is of all its waiting.
#[derive(Debug)]
pub(crate) enum WaitingFinding {
    /// `lateness` is the largest part of the share.
    Late {
        name: String,
        share: f64,
        lateness: Lateness,
        rank: u32,
    },
    Transfer {
        name: String,
        share: f64,
        is_study: bool,
    },
}

/// For the `chosen` backend, or else for the MPI call or the phase with the most waiting.
pub(super) fn finding(run: &Run, chosen: Option<&str>) -> Option<WaitingFinding> {
    let (by_phase, by_call) = (&run.timeline.waiting, &run.timeline.waiting_by_call);
    let of_chosen = by_phase.iter().find(|row| Some(row.name.as_str()) == chosen);
    let longest = by_phase.iter().max_by(|a, b| a.rank_total_s.total_cmp(&b.rank_total_s));
    let waiting = of_chosen.or(by_call.first()).or(longest)?;
    let whole = run.profile.as_ref().and_then(|profile| profile.whole_program());
    if whole.is_some_and(|whole| waiting.rank_total_s < NEGLIGIBLE * whole.total_s()) {
        return None;
    }
    let late_s = waiting.late_s + waiting.late_in_start_s;
    let (name, share) = (waiting.name.clone(), ratio(late_s, late_s + waiting.transfer_s)?);
    Some(match waiting.latest_rank.filter(|_| share >= 0.5) {
        Some(rank) => WaitingFinding::Late { name, share, lateness: largest(waiting), rank },
        None => {
            WaitingFinding::Transfer { name, share: 1.0 - share, is_study: run.study.is_some() }
        }
    })
}

fn largest(waiting: &Waiting) -> Lateness {
    let parts = [
        (Lateness::Collective, waiting.late_at_collective_s),
        (Lateness::Receiver, waiting.late_receiver_s),
        (Lateness::Sender, waiting.late_sender_s + waiting.late_in_start_s),
    ];
    parts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(Lateness::Sender, |part| part.0)
}
