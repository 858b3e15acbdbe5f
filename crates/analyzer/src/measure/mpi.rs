//! What the profiles of a program under `mpi-record` say of its messages.

use result_reader::latest_recording;
use std::collections::{BTreeMap, BTreeSet};

use paired_stats::ratio;
use polars::prelude::PolarsResult;
use profile_format::mpi_calls::{CallSite, MpiCalls, Volume};
use profile_format::warning::Cause;
use result_reader::exchanges::{Exchanges, ProgramExchange, RankPart};

use super::call_sites;
use crate::load::Launch;
use crate::model::{MergedProfile, MpiProfile, RepeatedExchange, SizeClass, TrafficRest};

/// Launches whose traffic differs by more than this share did different work.
const SAME_WORK: f64 = 0.1;

/// Nothing for a program that did not run under `mpi-record`.
pub(super) fn of(launches: &[&Launch], merged: &MergedProfile) -> PolarsResult<Option<MpiProfile>> {
    let Some(launch) = latest_recording(launches.iter().copied()) else { return Ok(None) };
    let sections = launches.iter().flat_map(|launch| launch.mpi_calls());
    let call_sites =
        call_sites::of(&Vec::from_iter(launches.iter().flat_map(|it| &it.profiles)), merged)?;
    let running_s: f64 = launch.profiles.iter().map(|full| full.running_s()).sum();
    let whole_s = call_sites.iter().all(|site| site.share.is_some()).then_some(running_s);
    let Exchanges { repeated, rest } = launch.exchanges();
    let mean_run_s = whole_s.map(|whole_s| whole_s / launch.profiles.len() as f64);
    let share = |time_s: f64| ratio(time_s, mean_run_s?);
    let exchange_ceiling = share(exchange_ceiling_s(launch, &repeated));
    let exchanges = repeated.into_iter().zip(1..);
    Ok(Some(MpiProfile {
        libraries: sections.map(|(_, calls)| calls.library.clone()).collect(),
        call_sites,
        launch: launch.name.clone(),
        sizes: sizes(launch),
        exchanges: exchanges.map(|(joined, number)| exchange(joined, number, whole_s)).collect(),
        rest: TrafficRest { messages: rest.messages, bytes: rest.bytes },
        exchange_ceiling,
        allreduce_ceiling: share(least_time_s(launch, CallSite::is_allreduce)),
        may_lack_exchanges: may_lack_exchanges(launch),
        launches_differ: launches_differ(launches),
    }))
}

/// The time in some calls on the rank that has least of it, and so waits least for others.
fn least_time_s(launch: &Launch, counts: impl Fn(&CallSite) -> bool) -> f64 {
    let of_rank = |(_, calls): (_, &MpiCalls)| {
        calls.call_sites.iter().filter(|site| counts(site)).map(|site| site.time_s).sum()
    };
    launch.mpi_calls().map(of_rank).reduce(f64::min).unwrap_or(0.0)
}

/// No rank saves more than its time in the exchanges, and the rank that is least in MPI still has
/// its own work to do.
fn exchange_ceiling_s(launch: &Launch, exchanges: &[ProgramExchange]) -> f64 {
    let mut by_rank_s = BTreeMap::new();
    for part in exchanges.iter().flat_map(|exchange| &exchange.ranks) {
        *by_rank_s.entry(part.rank).or_insert(0.0) += part.calls_s;
    }
    let most_s = by_rank_s.into_values().fold(0.0, f64::max);
    most_s.min(least_time_s(launch, |site| !site.is_start_or_end()))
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
        place: joined.place(),
        brief_place: call_sites
            .first()
            .map(|site| call_sites::brief_place(site, &joined.callers))
            .unwrap_or_default(),
        callers: joined.callers.clone(),
        total_bytes: joined.total_bytes,
        calls: calls.map(ToString::to_string).collect(),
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

fn may_lack_exchanges(launch: &Launch) -> bool {
    use Cause::{Adapter, LargeRounds, ManyRounds, OpenRequests, SectionMemory};
    let mut warnings = launch.profiles.iter().flat_map(|profile| &profile.warnings);
    launch.mpi_calls().count() < launch.ranks as usize
        || warnings.any(|it| {
            matches!(
                it.cause,
                SectionMemory { .. } | Adapter { .. } | ManyRounds | LargeRounds | OpenRequests
            )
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
