//! The places from which a program calls MPI, over all ranks and launches.

use std::collections::{BTreeMap, HashMap};

use polars::prelude::{PolarsResult, col};
use profile_format::profile::Profile;
use profile_format::mpi_calls::CallSite;

use crate::group_by::{GroupBy, where_largest};
use crate::load::mpi_calls;
use crate::model::{CallSiteTime, Category, MergedProfile, Parts};

/// A compiler may make several instructions of one call, and the user knows only its line.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place<'a> {
    Line(&'a str, u32),
    Instruction(&'a str, u64),
}

fn key(site: &CallSite) -> (&str, Place<'_>) {
    let line = site.file.as_deref().zip(site.line).map(|(file, line)| Place::Line(file, line));
    (&site.call, line.unwrap_or(Place::Instruction(&site.object, site.offset)))
}

/// The costliest first. `merged` is made of the same `profiles`.
pub(super) fn of<'a>(
    profiles: impl Iterator<Item = &'a Profile>,
    merged: &MergedProfile,
) -> PolarsResult<Vec<CallSiteTime>> {
    let mut by_rank: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for full in profiles {
        by_rank.entry(full.origin.rank).or_default().extend(mpi_calls(full));
    }
    let parts: HashMap<&str, Parts> =
        merged.host_regions().map(|region| (&*region.name, region.parts)).collect();
    let (mut rows, mut table) = (HashMap::new(), GroupBy::new(["rank", "time"]));
    for (&rank, launches) in &by_rank {
        let mut times = BTreeMap::new();
        for site in launches.iter().flat_map(|calls| &calls.call_sites) {
            let Some(parts) = parts.get(&*site.call).filter(|_| site.visits > 0) else { continue };
            if parts.iter().all(|(category, _)| category == Category::StartUp) {
                continue;
            }
            let row = rows.entry(key(site)).or_insert_with(|| unmeasured(site, parts));
            row.visits = row.visits.saturating_add(site.visits);
            row.sent_bytes = row.sent_bytes.saturating_add(site.sent_bytes);
            row.received_bytes = row.received_bytes.saturating_add(site.received_bytes);
            *times.entry(key(site)).or_insert(0.0) += site.time_s / launches.len() as f64;
        }
        times.into_iter().for_each(|(key, time_s)| table.push(key, [rank.into(), time_s]));
    }

    let (time, ranks) = (|| col("time"), by_rank.len() as f64);
    let spread =
        [time().count(), time().min(), time().sum(), time().max(), where_largest("rank", "time")];
    let measured = |(key, [present, min_s, sum_s, max_s, max_rank]): (_, [f64; 5])| {
        Some(CallSiteTime {
            // A rank that never made this call spent no time in it.
            min_s: if present < ranks { 0.0 } else { min_s },
            mean_s: sum_s / ranks,
            max_s,
            max_rank: max_rank as u32,
            ..rows.remove(&key)?
        })
    };
    let mut sites = Vec::from_iter(table.reduce(spread)?.into_iter().filter_map(measured));
    sites.sort_by(|a, b| b.mean_s.total_cmp(&a.mean_s));
    if let Some(whole) = merged.whole_program().filter(|whole| fit(&sites, whole)) {
        sites.iter_mut().for_each(|site| site.share = whole.share_of(Some(site.mean_s)));
    }
    Ok(sites)
}

/// Threads that are in MPI side by side add up to more than the rank's communication.
fn fit(sites: &[CallSiteTime], whole: &Parts) -> bool {
    let sum_s: f64 = sites.iter().filter(|it| it.is_communication).map(|it| it.mean_s).sum();
    sum_s <= whole.communication_s().unwrap_or(0.0) + 0.01 * whole.total_s()
}

fn unmeasured(site: &CallSite, parts: &Parts) -> CallSiteTime {
    let CallSite { call, object, offset, function, file, line, .. } = site.clone();
    CallSiteTime {
        call,
        place: site.to_string(),
        brief_place: format!("{site:#}"),
        function,
        file,
        line,
        object,
        offset,
        is_communication: parts.communication_s().is_some(),
        ..CallSiteTime::default()
    }
}
