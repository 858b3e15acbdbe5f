//! The places from which a program calls MPI, over all ranks and launches.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use polars::prelude::PolarsResult;
use profile_format::mpi_calls::{CallSite, MpiCalls};
use profile_format::profile::Profile;
use result_reader::telling_callers;
use rustc_hash::FxHashMap;

use super::rank_frame::RankFrame;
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
pub(super) fn of(profiles: &[&Profile], merged: &MergedProfile) -> PolarsResult<Vec<CallSiteTime>> {
    let parts: HashMap<&str, Parts> =
        merged.host_regions().map(|region| (&*region.name, region.parts)).collect();
    // Only the first few ranks read debug information.
    let all_sites =
        profiles.iter().flat_map(|profile| &profile.mpi).flat_map(|calls| &calls.call_sites);
    let with_line = FxHashMap::from_iter(
        all_sites.filter(|site| site.line.is_some()).map(|site| (site.key(), site)),
    );

    let (mut rows, mut frame) = (IndexMap::new(), RankFrame::new(profiles.iter().copied()));
    for profile in profiles {
        let Some(calls) = &profile.mpi else { continue };
        let mut times_s = BTreeMap::new();
        for site in calls.call_sites.iter().filter(|site| site.visits > 0) {
            let Some(parts) = parts.get(&*site.call) else { continue };
            if parts.iter().all(|(category, _)| category == Category::StartUp) {
                continue;
            }
            let described = with_line.get(&site.key()).copied().unwrap_or(site);
            let entry = rows.entry(key(described));
            *times_s.entry(entry.index()).or_insert(0.0) += site.time_s;
            let row = entry.or_insert_with(|| unmeasured(described, site, calls, parts));
            row.visits = row.visits.saturating_add(site.visits);
            row.sent_bytes = row.sent_bytes.saturating_add(site.sent_bytes);
            row.received_bytes = row.received_bytes.saturating_add(site.received_bytes);
        }
        frame.add(profile.origin.rank, times_s.into_iter().map(|(row, time_s)| (row, [time_s; 2])));
    }

    let mut sites = Vec::from_iter(rows.into_values());
    let spreads = frame.over_all_ranks(sites.len())?;
    for (site, time) in sites.iter_mut().zip(spreads.iter().map(|all| all.inclusive)) {
        (site.min_s, site.mean_s, site.max_s, site.max_rank) =
            (time.min_s, time.mean_s, time.max_s, time.max_rank);
    }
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

/// `own` is the call site as the rank of `calls` has it, and `site` may have its line too.
fn unmeasured(site: &CallSite, own: &CallSite, calls: &MpiCalls, parts: &Parts) -> CallSiteTime {
    let CallSite { call, object, offset, function, file, line, .. } = site.clone();
    let callers = calls.named(&own.callers);
    CallSiteTime {
        call: call.to_string(),
        place: site.to_string(),
        brief_place: brief_place(site, &callers),
        callers,
        function: function.map(|name| name.to_string()),
        file: file.map(|name| name.to_string()),
        line,
        object: object.to_string(),
        offset,
        is_communication: parts.communication_s().is_some(),
        ..CallSiteTime::default()
    }
}

/// A line of source says more than callers do, but a wrapper's name or an offset says less.
pub(super) fn brief_place(site: &CallSite, callers: &[String]) -> String {
    match telling_callers(callers) {
        Some(callers) if site.line.is_none() => callers,
        _ => format!("{site:#}"),
    }
}
