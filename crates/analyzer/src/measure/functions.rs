//! The samples of all ranks, as one tree of call stacks and as a list of functions.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use polars::prelude::PolarsResult;
use profile_format::profile::Profile;
use profile_format::samples::{Activity, Samples};
use rustc_hash::FxBuildHasher;

use super::rank_frame::RankFrame;
use crate::load::Launch;
use crate::model::{ExtraTime, FunctionTime, MergedProfile, SampledRun, StackNode};

/// Only the costliest functions are followed rank by rank: as many as give this many rows.
const MOST_RANK_ROWS: usize = 500_000;
/// A normal variable lies within this many standard deviations 95 times in 100.
const Z: f64 = 1.96;

#[derive(Default)]
struct Stacks<'a> {
    names: IndexSet<(&'a str, Activity), FxBuildHasher>,
    /// By caller and name. Callers come first.
    nodes: IndexMap<(Option<u32>, u32), Node, FxBuildHasher>,
}

struct Node {
    /// On the mean rank.
    own_s: f64,
    /// Whether one of its callers has its name, and so holds its time already.
    is_recursive: bool,
}

/// One rank's samples, and the node of each of its frames.
struct Sampled<'a> {
    launch: usize,
    profile: &'a Profile,
    samples: &'a Samples,
    nodes: Vec<u32>,
}

/// Nothing if no rank was sampled.
pub(super) fn of(launches: &[&Launch], merged: &MergedProfile) -> PolarsResult<Option<SampledRun>> {
    let mut ranks = Vec::new();
    for (launch, Launch { profiles, .. }) in launches.iter().enumerate() {
        for profile in profiles {
            if let Some(samples) = &profile.samples {
                ranks.push(Sampled { launch, profile, samples, nodes: Vec::new() });
            }
        }
    }
    let (mut stacks, weight) = (Stacks::default(), 1.0 / ranks.len() as f64);
    for rank in &mut ranks {
        rank.nodes = stacks.add(rank.samples, weight);
    }
    if stacks.nodes.is_empty() {
        return Ok(None);
    }

    let count = ranks.iter().map(|rank| rank.samples.count).fold(0, u64::saturating_add);
    let mut functions = stacks.functions(count);
    let followed = functions.len().min((MOST_RANK_ROWS / ranks.len()).clamp(20, 2000));
    let slowest = merged.rank_times.first().map(|slowest| slowest.rank);
    let extra = follow(&mut functions[..followed], &stacks, &ranks, launches.len(), slowest)?;
    Ok(Some(SampledRun {
        samples: count,
        total_s: stacks.nodes.values().map(|node| node.own_s).sum(),
        functions: functions.into_iter().map(|(_, function)| function).collect(),
        stacks: stacks.tree(),
        extra,
    }))
}

/// Adds the times by rank and by launch, and finds where the `slowest` rank has most beyond the mean.
fn follow(
    functions: &mut [(usize, FunctionTime)],
    stacks: &Stacks,
    ranks: &[Sampled],
    launches: usize,
    slowest: Option<u32>,
) -> PolarsResult<Option<ExtraTime>> {
    let mut places = vec![None; stacks.names.len()];
    for (place, (name, function)) in functions.iter_mut().enumerate() {
        places[*name] = Some(place);
        function.launches_s = vec![0.0; launches];
    }
    let mut in_launch = vec![0.0; launches];
    ranks.iter().for_each(|rank| in_launch[rank.launch] += 1.0);
    let of_slowest =
        ranks.iter().filter(|rank| Some(rank.profile.origin.rank) == slowest).count() as f64;

    let (mut frame, mut slowest_s) =
        (RankFrame::new(ranks.iter().map(|rank| rank.profile)), vec![0.0; functions.len()]);
    for rank in ranks {
        let times_s = stacks.function_times(rank, &places);
        for (&place, &[_, exclusive_s]) in &times_s {
            functions[place].1.launches_s[rank.launch] += exclusive_s / in_launch[rank.launch];
            if Some(rank.profile.origin.rank) == slowest {
                slowest_s[place] += exclusive_s / of_slowest;
            }
        }
        frame.add(rank.profile.origin.rank, times_s);
    }
    let by_rank = frame.by_rank(functions.len())?;

    let mut extra: Option<ExtraTime> = None;
    for (((_, function), groups), slowest_s) in functions.iter_mut().zip(by_rank).zip(slowest_s) {
        let most =
            groups.iter().map(|group| group.exclusive).max_by(|a, b| a.max_s.total_cmp(&b.max_s));
        (function.max_s, function.max_rank) = most.map(|it| (it.max_s, it.max_rank)).unzip();
        function.by_rank = groups;
        let extra_s = slowest_s - function.exclusive_s;
        if extra_s > extra.as_ref().map_or(0.0, |it| it.extra_s) {
            extra = Some(ExtraTime { function: function.name.clone(), extra_s });
        }
    }
    Ok(extra)
}

impl<'a> Stacks<'a> {
    /// Returns the node of each frame.
    fn add(&mut self, samples: &'a Samples, weight: f64) -> Vec<u32> {
        let names = Vec::from_iter(
            samples
                .names
                .iter()
                .map(|(name, activity)| self.names.insert_full((name, *activity)).0 as u32),
        );
        let mut nodes: Vec<u32> = Vec::with_capacity(samples.frames.len());
        for frame in &samples.frames {
            let key @ (caller, name) =
                (frame.caller.map(|it| nodes[it as usize]), names[frame.name as usize]);
            let place = self.nodes.get_index_of(&key).unwrap_or_else(|| {
                let is_recursive = self.stack(caller).any(|above| above == name as usize);
                self.nodes.insert_full(key, Node { own_s: 0.0, is_recursive }).0
            });
            self.nodes[place].own_s += weight * f64::from(frame.own_s);
            nodes.push(place as u32);
        }
        nodes
    }

    /// A node's caller and name.
    fn key(&self, node: u32) -> Option<(Option<u32>, u32)> {
        self.nodes.get_index(node as usize).map(|(&key, _)| key)
    }

    /// The names from `node` up to its outermost caller. The recorder keeps no deeper stacks.
    fn stack(&self, node: Option<u32>) -> impl Iterator<Item = usize> {
        const DEEPEST: usize = 300;
        let keys = std::iter::successors(node.and_then(|it| self.key(it)), |&(caller, _)| {
            self.key(caller?)
        });
        keys.take(DEEPEST).map(|(_, name)| name as usize)
    }

    /// Each node's time with all that it calls, with or without MPI's functions.
    fn inclusive_s(&self, with_mpi: bool) -> Vec<f64> {
        let mut times_s = vec![0.0; self.nodes.len()];
        for (place, (&(caller, name), node)) in self.nodes.iter().enumerate().rev() {
            if with_mpi || self.names[name as usize].1 != Activity::Mpi {
                times_s[place] += node.own_s;
            }
            if let Some(caller) = caller {
                times_s[caller as usize] += times_s[place];
            }
        }
        times_s
    }

    /// Each with its name's number, by falling exclusive time. They rest on `count` samples.
    fn functions(&self, count: u64) -> Vec<(usize, FunctionTime)> {
        let mut sums_s = vec![[0.0; 2]; self.names.len()];
        let mut heaviest = vec![(-1.0, None); self.names.len()];
        for ((&(caller, name), node), inclusive_s) in self.nodes.iter().zip(self.inclusive_s(false))
        {
            let name = name as usize;
            sums_s[name][0] += if node.is_recursive { 0.0 } else { inclusive_s };
            sums_s[name][1] += node.own_s;
            if node.own_s > heaviest[name].0 {
                heaviest[name] = (node.own_s, caller);
            }
        }
        let is_outside =
            |&name: &usize| self.names[name].1 != Activity::Mpi && sums_s[name][0] > 0.0;
        let outside = Vec::from_iter((0..self.names.len()).filter(is_outside));
        let outside_s: f64 = outside.iter().map(|&name| sums_s[name][1]).sum();
        let total_s: f64 = sums_s.iter().map(|[_, exclusive_s]| exclusive_s).sum();

        let mut functions = Vec::new();
        for number in outside {
            let ((name, activity), [inclusive_s, exclusive_s]) =
                (self.names[number], sums_s[number]);
            let function = FunctionTime {
                name: name.to_owned(),
                exclusive_s,
                inclusive_s,
                share: exclusive_s / total_s,
                uncertainty_s: outside_s * half_width(exclusive_s / outside_s, count),
                callers: self
                    .stack(heaviest[number].1)
                    .map(|it| self.names[it].0.to_owned())
                    .collect(),
                is_idle: activity == Activity::Idle,
                ..FunctionTime::default()
            };
            functions.push((number, function));
        }
        functions.sort_by(|(_, a), (_, b)| {
            b.exclusive_s.total_cmp(&a.exclusive_s).then(b.inclusive_s.total_cmp(&a.inclusive_s))
        });
        functions
    }

    /// One rank's inclusive and exclusive time outside MPI, for the names that have a place.
    fn function_times(
        &self,
        rank: &Sampled,
        places: &[Option<usize>],
    ) -> BTreeMap<usize, [f64; 2]> {
        let (mut times_s, mut below_s) = (BTreeMap::new(), vec![0.0; rank.nodes.len()]);
        for (index, frame) in rank.samples.frames.iter().enumerate().rev() {
            let Some((&(_, name), node)) = self.nodes.get_index(rank.nodes[index] as usize) else {
                continue;
            };
            let own_s =
                if self.names[name as usize].1 == Activity::Mpi { 0.0 } else { frame.own_s.into() };
            let inclusive_s = own_s + below_s[index];
            if let Some(caller) = frame.caller {
                below_s[caller as usize] += inclusive_s;
            }
            if let Some(place) = places[name as usize] {
                let sums_s: &mut [f64; 2] = times_s.entry(place).or_default();
                sums_s[0] += if node.is_recursive { 0.0 } else { inclusive_s };
                sums_s[1] += own_s;
            }
        }
        times_s
    }

    /// What a flame graph can show, in pre-order and with the longest sibling first.
    fn tree(&self) -> Vec<StackNode> {
        const NARROWEST: f64 = 5e-4;
        let times_s = self.inclusive_s(true);
        let least_s = NARROWEST * self.nodes.values().map(|node| node.own_s).sum::<f64>();
        let mut shown = Vec::from_iter(
            (0..self.nodes.len() as u32).filter(|&it| times_s[it as usize] > least_s),
        );
        shown.sort_by(|&a, &b| times_s[a as usize].total_cmp(&times_s[b as usize]));
        let mut callees: BTreeMap<Option<u32>, Vec<(u32, u32)>> = BTreeMap::new();
        for node in shown {
            if let Some((caller, name)) = self.key(node) {
                callees.entry(caller).or_default().push((node, name));
            }
        }

        let mut below = |caller, depth: usize| {
            callees.remove(&caller).into_iter().flatten().map(move |it| (it, depth))
        };
        let (mut tree, mut pending) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some(((node, name), depth)) = pending.pop() {
            let (name, activity) = self.names[name as usize];
            tree.push(StackNode {
                depth,
                name: name.to_owned(),
                activity,
                time_s: times_s[node as usize],
            });
            pending.extend(below(Some(node), depth + 1));
        }
        tree
    }
}

/// Of the 95% interval of a share of `count` samples, by Agresti and Coull's rule, which also holds
/// for shares near 0 and 1.
fn half_width(share: f64, count: u64) -> f64 {
    let padded = count as f64 + Z * Z;
    let centre = (share * count as f64 + Z * Z / 2.0) / padded;
    Z * (centre * (1.0 - centre) / padded).sqrt()
}
