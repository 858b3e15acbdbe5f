//! What the profiles of a program under `mpi-record` say of its messages.

use std::collections::{BTreeMap, BTreeSet};

use paired_stats::ratio;
use polars::prelude::PolarsResult;
use profile_format::mpi_calls::Volume;
use profile_format::program_exchange::{self, ProgramExchange, RankPart};
use profile_format::warning::Cause;

use super::call_sites;
use crate::load::Launch;
use crate::model::{MergedProfile, MpiProfile, RepeatedExchange, SizeClass};

/// Launches whose traffic differs by more than this share did different work.
const SAME_WORK: f64 = 0.1;

/// The launch whose messages speak for the run: the last of those with the most ranks at hand,
/// which is the one that `spmv-bench --pattern` replays.
pub(super) fn speaking_launch<'a>(launches: &[&'a Launch]) -> Option<&'a Launch> {
    let recorded = launches.iter().copied().filter(|launch| launch.mpi_calls().next().is_some());
    recorded.max_by_key(|launch| launch.mpi_calls().count())
}

/// Nothing for a program that did not run under `mpi-record`.
pub(super) fn of(launches: &[&Launch], merged: &MergedProfile) -> PolarsResult<Option<MpiProfile>> {
    let Some(launch) = speaking_launch(launches) else { return Ok(None) };
    let sections = launches.iter().flat_map(|launch| launch.mpi_calls());
    let call_sites = call_sites::of(launches.iter().flat_map(|it| &it.profiles), merged)?;
    let running_s: f64 = launch.profiles.iter().map(|full| full.running_s()).sum();
    let whole_s = call_sites.iter().all(|site| site.share.is_some()).then_some(running_s);
    let exchanges = program_exchange::join(launch.mpi_calls()).into_iter().zip(1..);
    Ok(Some(MpiProfile {
        libraries: sections.map(|(_, calls)| calls.library.clone()).collect(),
        call_sites,
        launch: launch.name.clone(),
        sizes: sizes(launch),
        exchanges: exchanges.map(|(joined, number)| exchange(joined, number, whole_s)).collect(),
        may_lack_exchanges: may_lack_exchanges(launch),
        launches_differ: launches_differ(launches),
    }))
}

fn sizes(launch: &Launch) -> Vec<SizeClass> {
    let mut sums: BTreeMap<u64, Volume> = BTreeMap::new();
    for bin in launch.mpi_calls().flat_map(|(_, calls)| &calls.sizes) {
        let sum = sums.entry(bin.least_bytes).or_default();
        sum.messages = sum.messages.saturating_add(bin.volume.messages);
        sum.bytes = sum.bytes.saturating_add(bin.volume.bytes);
    }
    let class = |(least_bytes, Volume { messages, bytes }): (u64, Volume)| {
        let most_bytes = least_bytes.saturating_mul(2).saturating_sub(1);
        SizeClass { least_bytes, most_bytes, messages, bytes }
    };
    sums.into_iter().map(class).collect()
}

/// `whole_s` is the run of all ranks added up.
fn exchange(joined: ProgramExchange, number: usize, whole_s: Option<f64>) -> RepeatedExchange {
    let ProgramExchange { count, messages, call_sites, ranks, .. } = &joined;
    let a_rank =
        |time: fn(&RankPart) -> f64| ranks.iter().map(time).sum::<f64>() / ranks.len() as f64;
    let mut named = BTreeSet::new();
    let calls = call_sites.iter().map(|site| &site.call).filter(|&call| named.insert(call));
    RepeatedExchange {
        number,
        place: call_sites.first().map(ToString::to_string).unwrap_or_default(),
        brief_place: call_sites.first().map(|site| format!("{site:#}")).unwrap_or_default(),
        calls: calls.cloned().collect(),
        count: *count,
        ranks_taking_part: ranks.len(),
        messages: messages.len(),
        bytes: messages.iter().map(|message| message.bytes).fold(0, u64::saturating_add),
        least_bytes: messages.iter().map(|message| message.least_bytes).min().unwrap_or(0),
        most_bytes: messages.iter().map(|message| message.most_bytes).max().unwrap_or(0),
        calls_s: a_rank(|rank| rank.calls_s) / *count as f64,
        least_calls_s: a_rank(|rank| rank.least_calls_s),
        compute_s: a_rank(|rank| rank.compute_s) / *count as f64,
        share: whole_s.and_then(|whole_s| ratio(joined.calls_s(), whole_s)),
        pairs: joined.messages,
    }
}

/// `mpi-record` words its own limits, such as that on the messages of one set.
fn may_lack_exchanges(launch: &Launch) -> bool {
    let details = launch.profiles.iter().flat_map(|full| &full.details);
    let mut warnings = details.flat_map(|details| &details.warnings);
    launch.mpi_calls().count() < launch.ranks as usize
        || warnings.any(|warning| {
            matches!(warning.cause, Cause::SectionMemory { .. } | Cause::Adapter { .. })
        })
}

fn launches_differ(launches: &[&Launch]) -> bool {
    let is_whole = |launch: &&&Launch| {
        launch.mpi_calls().count() == launch.ranks as usize
            && launch.profiles.iter().all(|full| full.complete)
    };
    let work = Vec::from_iter(launches.iter().filter(is_whole).map(|launch| {
        let sites = || launch.mpi_calls().flat_map(|(_, calls)| &calls.call_sites);
        let sending = sites().filter(|site| site.sent_bytes > 0).map(|site| &site.call);
        (BTreeSet::from_iter(sending), sites().map(|site| site.sent_bytes as f64).sum::<f64>())
    }));
    work.iter().any(|(calls, bytes)| {
        *calls != work[0].0 || (bytes - work[0].1).abs() > SAME_WORK * bytes.max(work[0].1)
    })
}
