//! One call tree for all ranks, and the flat list of regions.

use std::collections::BTreeMap;

use polars::prelude::{PolarsResult, col};
use profile_format::profile::Profile;
use profile_format::profile::Location;

use super::call_paths::categorised;
use super::region_ranks::{self, PathEnd, RankPaths};
use crate::group_by::{GroupBy, where_largest};
use crate::model::{CallNode, Parts, Place, RegionTime};
use crate::numbering::Numbering;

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
    exclusive_s: f64,
    parts: Parts,
    /// Inclusive time in each launch.
    launches_s: Vec<f64>,
}

struct Tree<'a> {
    names: Numbering<&'a str>,
    paths: Numbering<Path>,
    totals: Vec<Totals>,
    launches: usize,
}

/// The tree in pre-order, and the regions with the most exclusive time first.
pub(super) fn call_tree(
    launches: &[&[Profile]],
) -> PolarsResult<(Vec<CallNode>, Vec<RegionTime>)> {
    let mut tree = Tree {
        names: Numbering::new(),
        paths: Numbering::new(),
        totals: Vec::new(),
        launches: launches.len(),
    };
    let mut ranks: BTreeMap<u32, Vec<(usize, &Profile)>> = BTreeMap::new();
    for (launch, profiles) in launches.iter().enumerate() {
        for profile in *profiles {
            ranks.entry(profile.profile.origin.rank).or_default().push((launch, profile));
        }
    }
    let mut table = GroupBy::new(["rank", "time"]);
    let mut rank_paths = Vec::new();
    for (&rank, profiles) in &ranks {
        let mut times = BTreeMap::new();
        for &(launch, profile) in profiles {
            tree.add(profile, launch, &mut times);
        }
        times.iter().for_each(|(&path, &[time, _])| table.push(path, [rank.into(), time]));
        rank_paths.push(RankPaths { rank, times_s: times.into_iter().collect() });
    }
    let time = || col("time");
    let spreads = table.reduce([
        time().count(),
        time().min(),
        time().sum(),
        time().max(),
        where_largest("rank", "time"),
    ])?;

    let spreads = BTreeMap::from_iter(spreads);
    let ranks = ranks.len() as f64;
    let order = tree.pre_order();
    let node = |&(path, depth): &(usize, usize)| {
        let [present, min_s, sum_s, max_s, max_rank] = spreads[&path];
        let Path { region, phase, place, .. } = tree.paths.keys[path];
        CallNode {
            depth,
            name: tree.name(region),
            phase: phase.map(|phase| tree.name(phase)),
            location: tree.location(place),
            visits: tree.totals[path].visits,
            // A rank that never took this path spent no time on it.
            min_s: if present < ranks { 0.0 } else { min_s },
            mean_s: sum_s / ranks,
            max_s,
            max_rank: max_rank as u32,
            mean_exclusive_s: tree.totals[path].exclusive_s / ranks,
        }
    };
    Ok((order.iter().map(node).collect(), tree.regions(&order, &rank_paths)))
}

impl<'a> Tree<'a> {
    /// Adds a profile to the totals, and its inclusive and exclusive times to its rank's `times`.
    fn add(&mut self, full: &'a Profile, launch: usize, times: &mut BTreeMap<usize, [f64; 2]>) {
        let profile = &full;
        let regions =
            Vec::from_iter(profile.regions.iter().map(|region| self.names.number(&region.name)));
        let phases = Vec::from_iter(profile.phases.iter().map(|phase| self.names.number(phase)));
        for (index, location) in profile.locations.iter().enumerate() {
            let place = self.place(index, location);
            let mut numbers = Vec::with_capacity(location.paths.len());
            for (call, category) in categorised(full, location) {
                let path = self.paths.number(Path {
                    parent: call.parent.map(|parent| numbers[parent as usize]),
                    region: regions[call.region as usize],
                    phase: call.phase.map(|phase| phases[phase as usize]),
                    place,
                });
                numbers.push(path);
                let [inclusive_s, exclusive_s] = times.entry(path).or_default();
                *inclusive_s += call.inclusive_s;
                *exclusive_s += call.exclusive_s;
                if path == self.totals.len() {
                    self.totals
                        .push(Totals { launches_s: vec![0.0; self.launches], ..Totals::default() });
                }
                let totals = &mut self.totals[path];
                totals.visits = totals.visits.saturating_add(call.visits);
                totals.bytes = totals.bytes.saturating_add(call.bytes);
                totals.exclusive_s += call.exclusive_s;
                totals.parts.add(category, call.exclusive_s);
                totals.launches_s[launch] += call.inclusive_s;
            }
        }
    }

    fn place(&mut self, index: usize, location: &'a Location) -> PlaceKey {
        match location.device {
            Some(_) => PlaceKey::Stream(self.names.number(&location.name)),
            None if index == 0 => PlaceKey::MainThread,
            None => PlaceKey::OtherThreads,
        }
    }

    fn name(&self, number: usize) -> String {
        self.names.keys[number].to_owned()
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
        let paths = &self.paths.keys;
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

    fn regions(&self, pre_order: &[(usize, usize)], ranks: &[RankPaths]) -> Vec<RegionTime> {
        let mut ends = vec![((0, None), false); pre_order.len()];
        let mut rows = BTreeMap::new();
        let mut callers = Vec::new();
        let mut times_open = vec![0_usize; self.names.keys.len()];
        for &(path, depth) in pre_order {
            callers.drain(depth..).for_each(|left: usize| times_open[left] -= 1);
            let (Path { region, place, .. }, totals) = (self.paths.keys[path], &self.totals[path]);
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
            totals.parts.iter().for_each(|(category, seconds)| row.parts.add(category, seconds));
            ends[path] = ((region, stream), times_open[region] > 0);
            // A recursive call lies inside time that has been counted.
            if times_open[region] == 0 {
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
        region_ranks::fill(&mut regions, ranks, &Vec::from_iter(ends.into_iter().map(end)));
        regions
    }
}
