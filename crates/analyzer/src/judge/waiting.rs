//! What the ranks of a run mostly wait for.

use paired_stats::ratio;

use crate::model::MergedTimeline;

/// `name` is the backend or the phase, and `share` is of all its waiting.
#[derive(Debug)]
pub(crate) enum WaitingFinding {
    LateSender { name: String, share: f64, rank: u32 },
    Transfer { name: String, share: f64 },
}

/// For the `chosen` backend, or else for the phase with the most waits.
pub(super) fn finding(timeline: &MergedTimeline, chosen: Option<&str>) -> Option<WaitingFinding> {
    let of_chosen = timeline.waiting.iter().find(|row| Some(row.name.as_str()) == chosen);
    let waiting = of_chosen.or(timeline.waiting.iter().max_by_key(|row| row.waits))?;
    let late_s = waiting.late_s + waiting.late_in_start_s;
    let (name, share) = (waiting.name.clone(), ratio(late_s, late_s + waiting.transfer_s)?);
    Some(match waiting.latest_rank.filter(|_| share >= 0.5) {
        Some(rank) => WaitingFinding::LateSender { name, share, rank },
        None => WaitingFinding::Transfer { name, share: 1.0 - share },
    })
}
