//! What the recordings of a run left out.

use std::collections::BTreeMap;

use paired_stats::mean;
use profile_format::Ending;
use profile_format::profile::Profile;
use profile_format::profile::{FilterUse, Losses};
use profile_format::warning::{Cause, Warning};

use crate::model::{BusyLaunch, Category, EarlyEnd, Flaws, Margins, UnmatchedPatterns};

/// Ranks begin and end this far apart on any day.
const USUAL_SKEW_S: f64 = 0.05;

/// The ranks of a study are compared by its own timings, whenever their recordings end.
pub(super) fn of(launches: &[&[Profile]], is_study: bool) -> Flaws {
    let profiles = || launches.iter().copied().flatten();
    let filters = Vec::from_iter(profiles().filter_map(|full| full.filter.as_ref()));
    let excluded = filters.iter().flat_map(|filter| &filter.excluded);
    let communicating = excluded.filter(|region| Category::of(region.role).is_communication());
    let lost = |kind: fn(&Losses) -> u64| {
        let old = profiles().filter(|full| full.warnings.is_empty());
        old.map(|full| kind(&full.losses)).fold(0, u64::saturating_add)
    };
    Flaws {
        filtered_communication: communicating.map(|region| region.name.to_string()).collect(),
        unmatched: unmatched(&filters),
        stored: stored(profiles()),
        unexplained: Losses {
            visits: lost(|losses| losses.visits),
            events: lost(|losses| losses.events),
            writes: lost(|losses| losses.writes),
        },
        early_end: launches.iter().filter(|_| !is_study).find_map(|profiles| early_end(profiles)),
        busy: launches.iter().filter(|_| !is_study).find_map(|profiles| busy(profiles)),
        margins: margins(launches),
        died_unsaved: profiles().all(|profile| profile.ending == Ending::Started),
    }
}

/// Nothing unless they are a tenth as long as what was recorded, and more than any process takes.
fn margins(launches: &[&[Profile]]) -> Option<Margins> {
    let a_rank = |time_s: fn(&Profile) -> f64| mean(launches.iter().copied().flatten().map(time_s));
    let (before_s, after_s) = (a_rank(|it| it.before_s)?, a_rank(|it| it.after_s)?);
    let least_s = (0.1 * a_rank(Profile::running_s)?).max(0.5);
    (before_s + after_s > least_s).then_some(Margins { before_s, after_s })
}

fn busy(profiles: &[Profile]) -> Option<BusyLaunch> {
    let wait = |full: &Profile| Some((full.origin.rank, full.cpu_wait?));
    BusyLaunch::of(&profiles.first()?.origin.launch, profiles.iter().filter_map(wait))
}

/// Unmatched patterns are left to [`unmatched`], which looks at all ranks.
fn stored<'a>(profiles: impl Iterator<Item = &'a Profile>) -> Vec<Warning> {
    let mut counts: BTreeMap<&Cause, u64> = BTreeMap::new();
    for warning in profiles.flat_map(|profile| &profile.warnings) {
        let count = counts.entry(&warning.cause).or_default();
        *count = count.saturating_add(warning.count);
    }
    counts.retain(|cause, _| !matches!(cause, Cause::UnmatchedPatterns { .. }));
    counts.into_iter().map(|(cause, count)| Warning { cause: cause.clone(), count }).collect()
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
        lacks_hooks: same_file().all(|filter| filter.lacks_hooks),
    })
}

/// Where every rank finished, a shorter one may just have had less to do, unless it is far shorter.
fn early_end(profiles: &[Profile]) -> Option<EarlyEnd> {
    let ended_well =
        |it: &Profile| matches!(it.ending, Ending::Finished | Ending::Exit { status: Some(0) });
    let longest_s = profiles.iter().map(|full| full.elapsed_s).reduce(f64::max)?;
    let share = if profiles.iter().all(ended_well) { 0.25 } else { 0.9 };
    let limit_s = (share * longest_s).min(longest_s - USUAL_SKEW_S);
    let early = || profiles.iter().filter(|full| full.elapsed_s < limit_s);
    let first = early().min_by(|a, b| a.elapsed_s.total_cmp(&b.elapsed_s))?;
    Some(EarlyEnd {
        ranks: early().map(|full| full.origin.rank).collect(),
        after_s: first.elapsed_s,
        ending: Some(first.ending.clone()).filter(|ending| *ending != Ending::Finished),
        longest_s,
    })
}
