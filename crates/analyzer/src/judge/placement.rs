//! Where the ranks of a launch ran, and what that does to their times.

use std::collections::{BTreeMap, BTreeSet};

use profile_format::study::Placement;

use super::warning::Warning;
use crate::model::{BusyLaunch, LaunchSetup, RankPlace};

/// The ranks on each host.
type Hosts<'a> = BTreeMap<&'a str, Vec<&'a RankPlace>>;

pub(super) fn warnings(setup: &LaunchSetup) -> impl Iterator<Item = Warning> {
    let mut hosts = Hosts::new();
    setup.places.iter().for_each(|place| hosts.entry(&place.host).or_default().push(place));
    let unbound = setup.places.iter().filter(|place| is_unbound(&place.placement));
    let on_cores = sharers(&hosts, |placement| placement.cpus.clone());
    let on_gpus = sharers(&hosts, |it| it.gpu.iter().map(|gpu| &gpu.pci_bus_id).collect());
    let warnings = [
        oversubscribed(&hosts),
        busy(setup),
        if_any(unbound.map(|place| place.rank)).map(|ranks| Warning::Unbound { ranks }),
        if_any(on_cores).map(|ranks| Warning::SharedCores { ranks }),
        if_any(on_gpus).map(|ranks| Warning::SharedGpu { ranks }),
        in_cache(&setup.places),
        (setup.environment.build_profile == "debug").then_some(Warning::DebugBuild),
    ];
    warnings.into_iter().flatten()
}

pub(super) fn if_any<Item>(items: impl IntoIterator<Item = Item>) -> Option<Vec<Item>> {
    Some(Vec::from_iter(items)).filter(|items| !items.is_empty())
}

fn oversubscribed(hosts: &Hosts) -> Option<Warning> {
    let is_crowded = |places: &[&RankPlace]| {
        let cpus = BTreeSet::from_iter(places.iter().flat_map(|place| &place.placement.cpus));
        let threads: usize = places.iter().map(|place| place.placement.threads as usize).sum();
        !cpus.is_empty() && threads > cpus.len()
    };
    let crowded =
        hosts.iter().filter(|(_, places)| is_crowded(places) || places.chunks(1).any(is_crowded));
    if_any(crowded.map(|(&host, _)| host.to_owned())).map(|hosts| Warning::Oversubscribed { hosts })
}

fn busy(setup: &LaunchSetup) -> Option<Warning> {
    let waits = setup.places.iter().filter_map(|place| Some((place.rank, place.cpu_wait?)));
    let launch = BusyLaunch::of(&setup.launch, waits)?;
    Some(Warning::Busy { launch, is_set_aside: setup.is_set_aside })
}

/// Whether a rank may run anywhere on its host, and leaves room there to be moved.
fn is_unbound(placement: &Placement) -> bool {
    placement.cpus.len() >= placement.host_cpus as usize
        && (placement.threads as usize) < placement.cpus.len()
}

/// The ranks that hold any resource together with another rank of their host.
fn sharers<'a, Resource: Ord>(
    hosts: &Hosts<'a>,
    resources: impl Fn(&'a Placement) -> Vec<Resource>,
) -> BTreeSet<u32> {
    let mut sharers = BTreeSet::new();
    for places in hosts.values() {
        let mut holders = BTreeMap::new();
        for place in places {
            for resource in resources(&place.placement) {
                let other = holders.insert(resource, place.rank).filter(|&it| it != place.rank);
                sharers.extend(other.into_iter().flat_map(|other| [other, place.rank]));
            }
        }
    }
    sharers
}

/// The ranks of a host share its cache, and each GPU has its own.
fn in_cache(places: &[RankPlace]) -> Option<Warning> {
    let mut caches: BTreeMap<_, (f64, f64)> = BTreeMap::new();
    for place in places.iter().filter(|place| !place.is_emulated()) {
        let gpu = place.placement.gpu.as_ref().map(|gpu| &gpu.pci_bus_id);
        let (used, size) = caches.entry((&place.host, gpu)).or_default();
        *used += place.product_bytes as f64;
        *size = place.placement.cache_bytes? as f64;
    }
    let fullest = caches.into_values().max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1)));
    let (used_bytes, cache_bytes) = fullest.filter(|&(used, size)| used > 0.0 && used <= size)?;
    Some(Warning::InCache { used_bytes, cache_bytes })
}

/// A halo that never left one node.
pub(super) fn one_node(setup: &LaunchSetup) -> Option<Warning> {
    let is_local = setup.ranks > 1
        && setup.places.len() == setup.ranks as usize
        && setup.places.iter().all(|place| place.host == setup.places[0].host);
    is_local.then_some(Warning::OneNode)
}
