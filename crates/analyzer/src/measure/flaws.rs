//! What the recordings of a run left out.

use profile_format::profile::{FilterUse, Losses, Profile};

use crate::model::{Category, EarlyEnd, Flaws, UnmatchedPatterns};

/// Ranks begin and end this far apart on any day.
const USUAL_SKEW_S: f64 = 0.05;

pub(super) fn of(launches: &[&[Profile]]) -> Flaws {
    let profiles = || launches.iter().copied().flatten();
    let filters = Vec::from_iter(profiles().filter_map(|profile| profile.filter.as_ref()));
    let excluded = filters.iter().flat_map(|filter| &filter.excluded);
    let communicating = excluded.filter(|region| Category::of(region.role).is_communication());
    let lost = |kind: fn(&Losses) -> u64| {
        profiles().map(|profile| kind(&profile.losses)).fold(0, u64::saturating_add)
    };
    let is_empty = |profile: &Profile| profile.locations.iter().all(|it| it.paths.is_empty());
    Flaws {
        filtered_communication: communicating.map(|region| region.name.clone()).collect(),
        unmatched: unmatched(&filters),
        losses: Losses {
            visits: lost(|losses| losses.visits),
            events: lost(|losses| losses.events),
            writes: lost(|losses| losses.writes),
        },
        early_end: launches.iter().find_map(|profiles| early_end(profiles)),
        died_unsaved: profiles().all(|it| !it.complete && it.stopped.is_none() && is_empty(it)),
    }
}

/// A pattern that matches on any rank has done its job.
fn unmatched(filters: &[&FilterUse]) -> Option<UnmatchedPatterns> {
    let fewest = filters.iter().min_by_key(|filter| filter.unmatched_count)?;
    let same_file = || filters.iter().filter(|filter| filter.path == fewest.path);
    let everywhere = |pattern: &&String| same_file().all(|it| it.unmatched.contains(pattern));
    let patterns = Vec::from_iter(fewest.unmatched.iter().filter(everywhere).cloned());
    let matched_elsewhere = fewest.unmatched.len() - patterns.len();
    (!patterns.is_empty()).then(|| UnmatchedPatterns {
        filter: fewest.path.clone(),
        count: (fewest.unmatched_count as usize).saturating_sub(matched_elsewhere),
        patterns,
    })
}

/// Where every rank finished, a shorter one may just have had less to do, unless it is far shorter.
fn early_end(profiles: &[Profile]) -> Option<EarlyEnd> {
    let longest_s = profiles.iter().map(|profile| profile.elapsed_s).reduce(f64::max)?;
    let share = if profiles.iter().all(|profile| profile.complete) { 0.25 } else { 0.9 };
    let limit_s = (share * longest_s).min(longest_s - USUAL_SKEW_S);
    let early = || profiles.iter().filter(|profile| profile.elapsed_s < limit_s);
    Some(EarlyEnd {
        after_s: early().map(|profile| profile.elapsed_s).reduce(f64::min)?,
        ranks: early().map(|profile| profile.origin.rank).collect(),
        longest_s,
    })
}
