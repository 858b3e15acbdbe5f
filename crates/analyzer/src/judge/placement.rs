//! Where the ranks ran, and what that does to their times.

use std::collections::{BTreeMap, BTreeSet};

use profile_format::Origin;
use profile_format::study::{Placement, Study};

use super::warnings;
use crate::model::{Note, RankPlace};
use crate::words::{bytes, list, named_ranks, ranges};

/// One rank of a launch.
pub(super) struct Seat<'a> {
    pub(super) origin: &'a Origin,
    pub(super) placement: &'a Placement,
    pub(super) product_bytes: u64,
}

/// The ranks on each host.
type Hosts<'a> = BTreeMap<&'a str, Vec<&'a Seat<'a>>>;

pub(super) fn is_emulated(placement: &Placement) -> bool {
    placement.gpu.as_ref().is_some_and(|gpu| gpu.emulated)
}

pub(super) fn row(Study { origin, placement, .. }: &Study) -> RankPlace {
    RankPlace {
        launch: origin.launch.clone(),
        rank: origin.rank,
        host: origin.host.clone(),
        cpus: ranges(&placement.cpus).join(","),
        threads: placement.threads,
        bound_by: placement.bound_by.clone(),
        gpu: placement.gpu.clone(),
    }
}

/// The warnings for one launch.
pub(super) fn warnings(seats: &[Seat]) -> Vec<Note> {
    let mut hosts = Hosts::new();
    seats.iter().for_each(|seat| hosts.entry(&seat.origin.host).or_default().push(seat));
    let emulated = seats.iter().any(|seat| is_emulated(seat.placement)).then(warnings::emulated);
    [
        emulated,
        oversubscribed(&hosts),
        unbound(seats),
        shared_cores(&hosts),
        shared_gpus(&hosts),
        in_cache(&hosts),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn oversubscribed(hosts: &Hosts) -> Option<Note> {
    let is_crowded = |seats: &[&Seat]| {
        let cpus: BTreeSet<&u32> = seats.iter().flat_map(|seat| &seat.placement.cpus).collect();
        let threads: usize = seats.iter().map(|seat| seat.placement.threads as usize).sum();
        !cpus.is_empty() && threads > cpus.len()
    };
    let crowded =
        hosts.iter().filter(|(_, seats)| is_crowded(seats) || seats.chunks(1).any(is_crowded));
    let crowded = list(crowded.map(|(host, _)| host));
    let text = format!(
        "The run was oversubscribed: more threads than CPUs on {crowded}, so its times include waiting for a CPU."
    );
    (!crowded.is_empty())
        .then(|| Note::new("oversubscribed", text, "Use fewer ranks a node, or fewer --threads."))
}

/// Whether a rank may run anywhere on its host, and leaves room there to be moved.
fn is_unbound(placement: &Placement) -> bool {
    placement.cpus.len() >= placement.host_cpus as usize
        && (placement.threads as usize) < placement.cpus.len()
}

fn unbound(seats: &[Seat]) -> Option<Note> {
    let ranks = Vec::from_iter(
        seats.iter().filter(|seat| is_unbound(seat.placement)).map(|seat| seat.origin.rank),
    );
    let text =
        format!("Unbound ranks may move between cores, which adds noise: {}.", named_ranks(&ranks));
    (!ranks.is_empty())
        .then(|| Note::new("unbound", text, "Pass --bind auto, or bind them in the launcher."))
}

/// The ranks that hold any resource together with another rank of their host.
fn sharers<'a, Resource: Ord>(
    hosts: &Hosts<'a>,
    resources: impl Fn(&'a Placement) -> Vec<Resource>,
) -> Vec<u32> {
    let mut sharers = BTreeSet::new();
    for seats in hosts.values() {
        let mut holders = BTreeMap::new();
        for seat in seats {
            for resource in resources(seat.placement) {
                let other = holders
                    .insert(resource, seat.origin.rank)
                    .filter(|&other| other != seat.origin.rank);
                sharers.extend(other.into_iter().flat_map(|other| [other, seat.origin.rank]));
            }
        }
    }
    sharers.into_iter().collect()
}

fn shared_cores(hosts: &Hosts) -> Option<Note> {
    let ranks = sharers(hosts, |placement| placement.cpus.clone());
    let text = format!("The cores of {} overlap.", named_ranks(&ranks));
    (!ranks.is_empty()).then(|| {
        Note::new("shared_cores", text, "Give each rank its own with --bind auto or --cpu-map.")
    })
}

fn shared_gpus(hosts: &Hosts) -> Option<Note> {
    let ranks =
        sharers(hosts, |placement| placement.gpu.iter().map(|gpu| &gpu.pci_bus_id).collect());
    let text = format!(
        "A GPU is shared among {}, whose kernels wait for each other.",
        named_ranks(&ranks)
    );
    (!ranks.is_empty()).then(|| {
        Note::new("shared_gpu", text, "Run one rank a GPU, or assign them with --gpu-map.")
    })
}

/// The ranks of a host share its cache, and each GPU has its own.
fn in_cache(hosts: &Hosts) -> Option<Note> {
    let mut caches: BTreeMap<_, (f64, f64)> = BTreeMap::new();
    for seat in hosts.values().flatten().filter(|seat| !is_emulated(seat.placement)) {
        let gpu = seat.placement.gpu.as_ref().map(|gpu| &gpu.pci_bus_id);
        let (used, size) = caches.entry((&seat.origin.host, gpu)).or_default();
        *used += seat.product_bytes as f64;
        *size = seat.placement.cache_bytes? as f64;
    }
    let &(used, size) = caches.values().max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1)))?;
    let text = format!(
        "The matrix fits in cache ({} of {}), so products are faster than from memory.",
        bytes(used),
        bytes(size)
    );
    (used > 0.0 && used <= size)
        .then(|| Note::new("in_cache", text, "Use a matrix as large as your solver's."))
}

/// A halo that never left one node.
pub(super) fn one_node(ranks: &[Study]) -> Option<Note> {
    let Origin { host, ranks: size, .. } = &ranks.first()?.origin;
    let is_local = *size > 1
        && ranks.len() == *size as usize
        && ranks.iter().all(|study| study.origin.host == *host);
    let text = "All ranks shared one node, so this result says nothing of a network.";
    is_local.then(|| {
        Note::new("one_node", text, "Repeat it across nodes before choosing for a cluster.")
    })
}
