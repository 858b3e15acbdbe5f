//! Gathers the plans of each matrix, and the studies that they can be forecast from.

use std::collections::{BTreeMap, HashMap};

use polars::prelude::PolarsResult;
use profile_format::plan::{Plan, PlannedHalo};
use profile_format::study::{BackendOutcome, Configuration, Status, Study};

use super::study;
use crate::load::Launch;
use crate::model::{
    EXCHANGE, MeasuredBackend, MeasuredSize, MeasuredSizes, Nodes, PRODUCT, PlannedSizes, SETUP,
    is_emulated,
};

/// Of two plans for one rank count, the later counts.
pub(crate) fn planned_sizes(plans: Vec<Plan>) -> Vec<PlannedSizes> {
    let mut groups = BTreeMap::new();
    for Plan { matrix, ranks_per_node, halos, .. } in plans {
        for mut halo in halos {
            halo.partition = partition_kind(&halo.partition);
            let key = (matrix.checksum.clone(), halo.partition.clone(), ranks_per_node);
            let (_, halos) = groups.entry(key).or_insert((matrix.clone(), BTreeMap::new()));
            halos.insert(halo.ranks(), halo);
        }
    }
    let sizes = groups.into_iter().map(|((.., ranks_per_node), (matrix, halos))| PlannedSizes {
        matrix,
        ranks_per_node,
        halos: halos.into_values().collect(),
    });
    sizes.collect()
}

/// A partition from files has another name at each rank count, but they make one series.
fn partition_kind(name: &str) -> String {
    if matches!(name, "block" | "graph") { name } else { "given" }.to_owned()
}

/// Every configuration in which a planned matrix was studied. `launches` are by rank count.
pub(crate) fn measured_sizes(
    launches: &[Launch],
    planned: &[PlannedSizes],
) -> PolarsResult<Vec<MeasuredSizes>> {
    let is_usable = |launch: &&Launch| {
        let Some(Study { configuration, .. }) = launch.studies.first() else { return false };
        // A missing rank's messages would be missing from the model.
        launch.studies.len() == launch.ranks as usize
            && !launch.is_screening()
            && planned.iter().any(|plan| plan.matrix.checksum == configuration.matrix.checksum)
    };
    let series = |launch: &Launch| {
        let Study { configuration, placement, .. } = &launch.studies[0];
        let partition = partition_kind(&configuration.partition);
        (Configuration { partition, ..configuration.clone() }, is_emulated(placement))
    };
    let halo_of =
        |launch: &Launch| (nodes(launch), launch.studies[0].configuration.partition.clone());
    let mut all = Vec::new();
    for ((configuration, emulated), launches) in grouped(launches.iter().filter(is_usable), series)
    {
        let outcomes = launches.iter().flat_map(|launch| &launch.studies[0].backends);
        let failed = outcomes.filter(|it| it.status == Status::Failed).map(|it| it.name.clone());
        let (failed, mut sizes) = (failed.collect(), Vec::new());
        for ((nodes, _), launches) in grouped(launches.into_iter(), halo_of) {
            sizes.extend(size(nodes, &launches)?);
        }
        // A busy run across nodes still shows the network. One on a single node adds nothing.
        if sizes.iter().any(|size| !size.is_busy() && size.nodes.most_ranks() > 1) {
            sizes.retain(|size| !size.is_busy() || size.nodes.are_several());
        }
        if !sizes.is_empty() {
            all.push(MeasuredSizes { configuration, emulated, failed, sizes });
        }
    }
    Ok(all)
}

fn grouped<'a, Key: PartialEq>(
    launches: impl Iterator<Item = &'a Launch>,
    key: impl Fn(&Launch) -> Key,
) -> Vec<(Key, Vec<&'a Launch>)> {
    let mut groups: Vec<(Key, Vec<&Launch>)> = Vec::new();
    for launch in launches {
        let key = key(launch);
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, members)) => members.push(launch),
            None => groups.push((key, vec![launch])),
        }
    }
    groups
}

fn nodes(launch: &Launch) -> Nodes {
    let mut numbers = HashMap::new();
    let nodes = launch.studies.iter().map(|study| {
        let next = numbers.len() as u32;
        *numbers.entry(&study.origin.host).or_insert(next)
    });
    Nodes(nodes.collect())
}

/// Nothing if no round was finished.
fn size(nodes: Nodes, launches: &[&Launch]) -> PolarsResult<Option<MeasuredSize>> {
    let study = study::of(launches)?;
    let (timings, setups) = (&study.timings, launches.iter().zip(&study.setups));
    let judged = Vec::from_iter(setups.filter(|(_, setup)| !setup.is_set_aside));
    let backend = |BackendOutcome { name, .. }: &BackendOutcome| {
        Some(MeasuredBackend {
            name: name.clone(),
            setup_s: timings.measure(name, SETUP)?.median,
            product: timings.measure(name, PRODUCT).filter(|product| product.median > 0.0)?,
            exchange_s: timings.measure(name, EXCHANGE)?.median,
        })
    };
    let waits = judged.iter().flat_map(|(launch, _)| launch.cpu_waits().map(|(_, wait)| wait));
    let usable = study.outcomes.iter().filter(|outcome| outcome.status == Status::Ok);
    Ok(timings.estimate(|round| round.compute_s).map(|compute| MeasuredSize {
        halo: halo(&launches[0].studies),
        nodes,
        waiting_share: waits.filter(|it| it.is_busy()).map(|it| it.share()).reduce(f64::max),
        is_debug_build: judged.iter().any(|(_, setup)| setup.environment.build_profile == "debug"),
        compute_s: compute.median,
        backends: usable.filter_map(backend).collect(),
        calibrations: judged
            .iter()
            .filter_map(|(launch, _)| launch.calibration().cloned())
            .collect(),
    }))
}

/// From the studies of all ranks, in order.
fn halo(studies: &[Study]) -> PlannedHalo {
    let entries = studies.iter().map(|study| study.share.entries).collect();
    let mut halo = PlannedHalo {
        entries,
        receives: vec![Vec::new(); studies.len()],
        ..PlannedHalo::default()
    };
    for (from, study) in (0..).zip(studies) {
        for send in &study.share.sends {
            let values = send.bytes / size_of::<f64>() as u64;
            halo.receives[send.peer as usize].push((from, values as u32));
        }
    }
    halo
}
