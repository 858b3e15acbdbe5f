//! Reads a Score-P profile as if Haloscope had recorded it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use profile_format::Origin;
use profile_format::profile::{CallPath, Location, Profile, Region, Role};

use super::anchor::{self, Anchor};
use super::cubex::{Archive, Values};

/// The most call nodes times locations that a file may have.
const MAX_VALUES: usize = 1 << 28;
const GPU_PARADIGMS: [&str; 3] = ["cuda", "hip", "opencl"];

/// One profile a process, in rank order. Its `program` is the tool that wrote the file.
pub(super) fn read(path: &Path) -> anyhow::Result<Vec<Profile>> {
    let file = fs::read(path)?;
    let archive = Archive::open(&file)?;
    let anchor = &archive.anchor;
    let size = anchor.nodes.len().saturating_mul(anchor.locations.len());
    ensure!(size <= MAX_VALUES, "it has {size} values a metric, and the limit is {MAX_VALUES}");
    let (regions, region_of_node) = regions(anchor)?;
    let mut is_device_work = Vec::from_iter(regions.iter().map(|it| it.name != "COMPUTE IDLE"));
    for (node, &region) in anchor.nodes.iter().zip(&region_of_node) {
        let is_on_device = GPU_PARADIGMS.contains(&anchor.regions[&node.region].paradigm.as_str());
        is_device_work[region as usize] &= node.parent.is_some() || is_on_device;
    }
    let tree = Tree {
        anchor,
        is_device_work,
        region_of_node,
        visits: archive.values("visits")?,
        time: archive.values("time")?,
    };

    let mut profiles = BTreeMap::new();
    let owners = owners(anchor);
    for location in anchor.locations.iter().filter(|location| location.kind != "metric") {
        let process = &anchor.groups[owners[location.group]];
        let profile = profiles.entry(process.rank).or_insert_with(|| Profile {
            origin: Origin { rank: process.rank, host: process.host.clone(), ..Origin::default() },
            program: anchor.creator.clone(),
            complete: true,
            ..Profile::default()
        });
        let is_stream = location.kind == "gpu" || location.kind.starts_with("accelerator");
        profile.locations.push(Location {
            name: location.name.clone(),
            device: is_stream.then_some(0),
            lifetime: None,
            paths: if is_stream { tree.stream_work(location.id) } else { tree.paths(location.id) },
        });
    }
    ensure!(!profiles.is_empty(), "it has no threads");
    for profile in profiles.values_mut() {
        keep_visited(profile, &regions);
        profile.set_startup_apart();
    }
    Ok(profiles.into_values().collect())
}

/// Gives `profile` those of `all` regions that its paths name. A copy of all for every process
/// could be thousands of times as large as the file.
fn keep_visited(profile: &mut Profile, all: &[Region]) {
    let mut places = HashMap::new();
    for path in profile.locations.iter_mut().flat_map(|location| &mut location.paths) {
        path.region = *places.entry(path.region).or_insert_with(|| {
            profile.regions.push(all[path.region as usize].clone());
            profile.regions.len() as u32 - 1
        });
    }
}

/// For each location group, the group of its process: a GPU context belongs to its creator.
fn owners(anchor: &Anchor) -> Vec<usize> {
    let groups = || anchor.groups.iter().enumerate();
    let by_name: HashMap<&str, usize> =
        groups().map(|(place, group)| (&*group.name, place)).collect();
    let mut latest_process = 0;
    let owner = |(place, group): (usize, &anchor::Group)| {
        if group.kind == "process" {
            latest_process = place;
        }
        group
            .creator
            .as_deref()
            .and_then(|name| by_name.get(name).copied())
            .unwrap_or(latest_process)
    };
    groups().map(owner).collect()
}

/// The regions that the call tree uses, and each node's place among them.
fn regions(anchor: &Anchor) -> anyhow::Result<(Vec<Region>, Vec<u32>)> {
    let mut regions = Vec::new();
    let mut places = HashMap::new();
    let mut region_of_node = Vec::new();
    for node in &anchor.nodes {
        let region = anchor.regions.get(&node.region).context("a call node names no region")?;
        region_of_node.push(*places.entry(node.region).or_insert_with(|| {
            regions.push(Region {
                name: region.name.as_str().into(),
                role: Some(role(region)),
                ..Region::default()
            });
            regions.len() as u32 - 1
        }));
    }
    Ok((regions, region_of_node))
}

/// As in the POP metrics, whatever is outside MPI and the GPU's driver counts as compute. So
/// does file I/O, as in our own recordings.
fn role(region: &anchor::Region) -> Role {
    const WAITS: [&str; 4] = ["MPI_Wait", "MPI_Test", "MPI_Win_wait", "MPI_Barrier"];
    const STARTS: [&str; 4] = ["MPI_Isend", "MPI_Irecv", "MPI_Ineighbor", "MPI_Start"];
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| region.name.starts_with(prefix));
    match region.paradigm.as_str() {
        "cuda" | "hip" if region.name.to_lowercase().contains("synchronize") => Role::DeviceWait,
        "cuda" | "hip" if region.name.contains("Memcpy") => Role::Copy,
        // Such as the root that Scalasca adds.
        _ if region.role == "artificial" => Role::Compute,
        _ if starts(&["MPI_File_"]) => Role::Compute,
        _ if starts(&WAITS) => Role::Wait,
        _ if starts(&STARTS) || region.role == "rma" => Role::Start,
        paradigm if paradigm == "mpi" || starts(&["MPI_"]) => Role::Communication,
        _ => Role::Compute,
    }
}

struct Tree<'a> {
    anchor: &'a Anchor,
    region_of_node: Vec<u32>,
    /// For each region, whether its time on a stream is work.
    is_device_work: Vec<bool>,
    visits: Values<'a>,
    time: Values<'a>,
}

impl Tree<'_> {
    /// The part of the call tree that one location went through.
    fn paths(&self, location: u32) -> Vec<CallPath> {
        let visits = self.split(&self.visits, location);
        let time = self.split(&self.time, location);
        let mut paths = Vec::new();
        let mut places = vec![None; time.len()];
        for (node, (visits, time)) in visits.iter().zip(&time).enumerate() {
            if visits.inclusive > 0.0 || time.inclusive > 0.0 {
                places[node] = Some(paths.len() as u32);
                paths.push(CallPath {
                    parent: self.anchor.nodes[node].parent.and_then(|parent| places[parent]),
                    region: self.region_of_node[node],
                    visits: visits.exclusive as u64,
                    inclusive_s: time.inclusive,
                    exclusive_s: time.exclusive,
                    ..CallPath::default()
                });
            }
        }
        paths
    }

    /// A stream's kernels and copies, as roots. Score-P puts them below the program's own root, and
    /// fills the gaps between them with a region of its own.
    fn stream_work(&self, location: u32) -> Vec<CallPath> {
        let mut paths = self.paths(location);
        let callers = BTreeSet::from_iter(paths.iter().filter_map(|path| path.parent));
        let mut places = 0..;
        paths.retain(|path| {
            let is_leaf = places.next().is_some_and(|place| !callers.contains(&place));
            is_leaf && self.is_device_work[path.region as usize]
        });
        paths.iter_mut().for_each(|path| path.parent = None);
        paths
    }

    /// A metric both with and without each node's children, whichever of them the file holds.
    fn split(&self, values: &Values, location: u32) -> Vec<Split> {
        let stored = (0..self.anchor.nodes.len()).map(|node| values.at(node, location));
        let mut split: Vec<Split> =
            stored.map(|value| Split { inclusive: value, exclusive: value }).collect();
        for (place, node) in self.anchor.nodes.iter().enumerate().rev() {
            let inclusive = split[place].inclusive;
            match node.parent {
                Some(parent) if values.inclusive => split[parent].exclusive -= inclusive,
                Some(parent) => split[parent].inclusive += inclusive,
                None => {}
            }
        }
        split
    }
}

struct Split {
    inclusive: f64,
    exclusive: f64,
}
