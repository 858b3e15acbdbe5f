//! What the ranks of a replay kept of the recording.

use paired_stats::mean;
use profile_format::replay::Replay;

use crate::load::Launch;
use crate::model::RecordedExchange;

/// All launches of a run replay the same exchange of the same recording.
pub(super) fn of(launches: &[&Launch]) -> Option<RecordedExchange> {
    let ranks = &launches.iter().max_by_key(|launch| launch.replays.len())?.replays;
    let Replay { program, launch, library, number, exchanges, place, calls, count, .. } =
        ranks.first()?.clone();
    let over_ranks = |time: fn(&Replay) -> f64| mean(ranks.iter().map(time));
    let most_in_calls_s = ranks.iter().map(|rank| rank.calls_s).fold(0.0, f64::max);
    let mut all = launches.iter().flat_map(|launch| &launch.replays);
    Some(RecordedExchange {
        program,
        launch,
        library,
        number,
        exchanges,
        place,
        calls,
        count,
        run_s: over_ranks(|rank| rank.running_s)?,
        calls_s: over_ranks(|rank| rank.calls_s)?,
        ceiling_s: ranks.iter().filter_map(|rank| rank.mpi_s).fold(most_in_calls_s, f64::min),
        allreduces: over_ranks(|rank| rank.allreduces as f64)?,
        allreduces_s: over_ranks(|rank| rank.allreduces_s)?,
        was_busy: ranks.iter().any(|rank| rank.was_busy),
        other_placement: all.find_map(|rank| rank.other_placement.clone()),
    })
}
