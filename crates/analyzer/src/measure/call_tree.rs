//! One call tree for all ranks, and the flat list of regions.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use polars::prelude::PolarsResult;
use profile_format::profile::Location;
use profile_format::profile::Profile;
use rustc_hash::FxBuildHasher;

use super::call_paths::categorised;
use super::rank_frame::RankFrame;
use super::region_ranks::{self, PathEnd, ProfilePaths};
use crate::model::{CallNode, Parts, Place, RankGroup, RegionTime};

/// What makes call paths of different ranks the same. Names are numbered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Path {
    parent: Option<usize>,
    region: usize,
    phase: Option<usize>,
    place: PlaceKey,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum PlaceKey {
    MainThread,
    OtherThreads,
    Stream(usize),
}

/// A path's sums over all ranks, where no spread is asked for.
#[derive(Clone, Default)]
struct Totals {
    visits: u64,
    bytes: u64,
    flops: u64,
    /// For work on a stream, the names of the host's regions.
    launched_by: BTreeSet<usize>,
    exclusive_s: f64,
    parts: Parts,
    /// Inclusive time in each launch.
    launches_s: Vec<f64>,
}

struct Tree<'a> {
    names: IndexSet<&'a str, FxBuildHasher>,
    paths: IndexSet<Path, FxBuildHasher>,
    totals: Vec<Totals>,
    launches: usize,
}

/// The tree in pre-order, and the regions with the most exclusive time first.
pub(super) fn call_tree(launches: &[&[Profile]]) -> PolarsResult<(Vec<CallNode>, Vec<RegionTime>)> {
    let mut tree = Tree {
        names: IndexSet::default(),
        paths: IndexSet::default(),
        totals: Vec::new(),
        launches: launches.len(),
    };
    let mut frame = RankFrame::new(launches.iter().copied().flatten());
    let mut profile_paths = Vec::new();
    for (launch, profiles) in launches.iter().enumerate() {
        for profile in *profiles {
            let paths = ProfilePaths { profile, numbers: tree.add(profile, launch) };
            let mut sums_s: BTreeMap<usize, [f64; 2]> = BTreeMap::new();
            for (path, [inclusive_s, exclusive_s]) in paths.times_s() {
                let sum_s = sums_s.entry(path).or_default();
                *sum_s = [sum_s[0] + inclusive_s, sum_s[1] + exclusive_s];
            }
            frame.add(profile.origin.rank, sums_s);
            profile_paths.push(paths);
        }
    }
    let spreads = frame.over_all_ranks(tree.paths.len())?;
    // A node has a rank's time in all launches.
    let all = launches.len() as f64;
    let order = tree.pre_order();
    let node = |&(path, depth): &(usize, usize)| {
        let RankGroup { inclusive, exclusive, .. } = spreads[path];
        let Path { region, phase, place, .. } = tree.paths[path];
        CallNode {
            depth,
            name: tree.name(region),
            phase: phase.map(|phase| tree.name(phase)),
            location: tree.location(place),
            visits: tree.totals[path].visits,
            min_s: all * inclusive.min_s,
            mean_s: all * inclusive.mean_s,
            max_s: all * inclusive.max_s,
            max_rank: inclusive.max_rank,
            mean_exclusive_s: all * exclusive.mean_s,
        }
    };
    Ok((order.iter().map(node).collect(), tree.regions(&order, &profile_paths)?))
}

impl<'a> Tree<'a> {
    /// Adds a profile to the totals. Returns the number of each of its paths, location by location.
    fn add(&mut self, profile: &'a Profile, launch: usize) -> Vec<u32> {
        let mut numbers: Vec<u32> = Vec::new();
        let regions = Vec::from_iter(
            profile.regions.iter().map(|region| self.names.insert_full(&region.name).0),
        );
        let phases =
            Vec::from_iter(profile.phases.iter().map(|phase| self.names.insert_full(phase).0));
        for (index, location) in profile.locations.iter().enumerate() {
            let place = self.place(index, location);
            let first = numbers.len();
            for (call, category) in categorised(profile, location) {
                let (path, _) = self.paths.insert_full(Path {
                    parent: call.parent.map(|parent| numbers[first + parent as usize] as usize),
                    region: regions[call.region as usize],
                    phase: call.phase.map(|phase| phases[phase as usize]),
                    place,
                });
                numbers.push(path as u32);
                if path == self.totals.len() {
                    self.totals
                        .push(Totals { launches_s: vec![0.0; self.launches], ..Totals::default() });
                }
                let totals = &mut self.totals[path];
                totals.visits = totals.visits.saturating_add(call.visits);
                totals.bytes = totals.bytes.saturating_add(call.bytes);
                totals.exclusive_s += call.exclusive_s;
                totals.parts.add(category, call.exclusive_s);
                totals.flops = totals.flops.saturating_add(call.flops);
                totals.launches_s[launch] += call.inclusive_s;
                if let Some(host) = call.launched_by {
                    totals.launched_by.insert(regions[host as usize]);
                }
            }
        }
        numbers
    }

    fn place(&mut self, index: usize, location: &'a Location) -> PlaceKey {
        match location.device {
            Some(_) => PlaceKey::Stream(self.names.insert_full(&location.name).0),
            None if index == 0 => PlaceKey::MainThread,
            None => PlaceKey::OtherThreads,
        }
    }

    fn name(&self, number: usize) -> String {
        self.names[number].to_owned()
    }

    fn location(&self, place: PlaceKey) -> Place {
        match place {
            PlaceKey::MainThread => Place::MainThread,
            PlaceKey::OtherThreads => Place::OtherThreads,
            PlaceKey::Stream(name) => Place::Stream(self.name(name)),
        }
    }

    /// Each path with its depth; among siblings the longest comes first.
    fn pre_order(&self) -> Vec<(usize, usize)> {
        let paths = &self.paths;
        let times: Vec<f64> =
            self.totals.iter().map(|totals| totals.launches_s.iter().sum()).collect();
        let mut last_first = Vec::from_iter(0..paths.len());
        last_first.sort_by(|&a, &b| {
            paths[b].place.cmp(&paths[a].place).then(times[a].total_cmp(&times[b]))
        });
        let mut children = vec![Vec::new(); paths.len()];
        let mut pending = Vec::new();
        for path in last_first {
            match paths[path].parent {
                Some(parent) => children[parent].push(path),
                None => pending.push((path, 0)),
            }
        }
        let mut order = Vec::with_capacity(paths.len());
        while let Some((path, depth)) = pending.pop() {
            order.push((path, depth));
            pending.extend(children[path].iter().map(|&child| (child, depth + 1)));
        }
        order
    }

    fn regions(
        &self,
        pre_order: &[(usize, usize)],
        profiles: &[ProfilePaths],
    ) -> PolarsResult<Vec<RegionTime>> {
        let mut ends = vec![((0, None), false); pre_order.len()];
        let mut rows = BTreeMap::new();
        let mut callers = Vec::new();
        let mut times_open = vec![0_usize; self.names.len()];
        for &(path, depth) in pre_order {
            callers.drain(depth..).for_each(|left: usize| times_open[left] -= 1);
            let (Path { region, place, .. }, totals) = (self.paths[path], &self.totals[path]);
            let stream = if let PlaceKey::Stream(name) = place { Some(name) } else { None };
            let row = rows.entry((region, stream)).or_insert_with(|| RegionTime {
                name: self.name(region),
                stream: stream.map(|stream| self.name(stream)),
                launches_s: vec![0.0; self.launches],
                ..RegionTime::default()
            });
            row.visits = row.visits.saturating_add(totals.visits);
            row.bytes = row.bytes.saturating_add(totals.bytes);
            row.exclusive_s += totals.exclusive_s;
            row.launched_by.extend(totals.launched_by.iter().map(|&host| self.name(host)));
            totals.parts.iter().for_each(|(category, seconds)| row.parts.add(category, seconds));
            ends[path] = ((region, stream), times_open[region] > 0);
            // A recursive call lies inside time that has been counted.
            if times_open[region] == 0 {
                row.flops = row.flops.saturating_add(totals.flops);
                row.inclusive_s += totals.launches_s.iter().sum::<f64>();
                row.launches_s
                    .iter_mut()
                    .zip(&totals.launches_s)
                    .for_each(|(sum, time)| *sum += time);
            }
            times_open[region] += 1;
            callers.push(region);
        }
        let mut rows = Vec::from_iter(rows);
        rows.sort_by(|(_, a), (_, b)| b.exclusive_s.total_cmp(&a.exclusive_s));
        let places = BTreeMap::from_iter(rows.iter().enumerate().map(|(place, it)| (it.0, place)));
        let end = |(key, is_recursive)| PathEnd { region: places[&key], is_recursive };
        let mut regions = Vec::from_iter(rows.into_iter().map(|(_, region)| region));
        region_ranks::fill(&mut regions, profiles, &Vec::from_iter(ends.into_iter().map(end)))?;
        Ok(regions)
    }
}
