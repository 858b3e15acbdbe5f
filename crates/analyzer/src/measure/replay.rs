//! What the ranks of a replay kept of the recording.

use crate::model::RecordedPart;
use paired_stats::mean;
use paired_stats::ratio;
use profile_format::replay::Replay;
use profile_format::replay::ReplayedPart;
use std::collections::BTreeMap;

use crate::load::Launch;
use crate::model::RecordedExchange;

/// All launches of a run replay the same exchange of the same recording.
pub(super) fn of(launches: &[&Launch]) -> Option<RecordedExchange> {
    let ranks =
        Vec::from_iter(launches.iter().max_by_key(|launch| launch.replays().count())?.replays());
    let Replay {
        program, launch, library, number, exchanges, place, calls, count, libraries, ..
    } = (*ranks.first()?).clone();
    let over_ranks = |time: fn(&Replay) -> f64| mean(ranks.iter().copied().map(time));
    let most_in_calls_s = ranks.iter().map(|rank| rank.calls_s).fold(0.0, f64::max);
    let mut all = launches.iter().flat_map(|launch| launch.replays());
    Some(RecordedExchange {
        program,
        launch,
        library,
        number,
        exchanges,
        place,
        calls,
        count,
        libraries,
        covered_share: covered_share(&ranks),
        parts: (0..ranks[0].parts.len()).map(|place| part(&ranks, place)).collect(),
        run_s: over_ranks(|rank| rank.running_s)?,
        calls_s: over_ranks(|rank| rank.calls_s)?,
        ceiling_s: ranks.iter().filter_map(|rank| rank.mpi_s).fold(most_in_calls_s, f64::min),
        allreduces: over_ranks(|rank| rank.allreduces as f64)?,
        allreduces_s: over_ranks(|rank| rank.allreduces_s)?,
        was_busy: ranks.iter().any(|rank| rank.was_busy),
        other_placement: all.find_map(|rank| rank.other_placement.clone()),
    })
}

/// Nothing for a replay that did not store the program's other exchanges.
fn covered_share(ranks: &[&Replay]) -> Option<f64> {
    let all_s = ranks.iter().filter_map(|rank| rank.all_calls_s).sum();
    match ratio(ranks.iter().map(|rank| rank.calls_s).sum(), all_s) {
        Some(share) => Some(share.min(1.0)),
        None => (ranks[0].exchanges == 1).then_some(1.0),
    }
}

fn part(ranks: &[&Replay], place: usize) -> RecordedPart {
    let ReplayedPart { number, place: from, count, .. } = ranks[0].parts[place].clone();
    let mut part =
        RecordedPart { number, place: from, count, calls_s: 0.0, replayed_s: BTreeMap::new() };
    for own in ranks.iter().filter_map(|rank| rank.parts.get(place)) {
        part.calls_s += own.calls_s / ranks.len() as f64;
        for (backend, &time_s) in &own.replayed_s {
            let longest_s = part.replayed_s.entry(backend.clone()).or_default();
            *longest_s = time_s.max(*longest_s);
        }
    }
    part
}
