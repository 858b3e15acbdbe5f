//! One call tree for all locations of a launch, under one root.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use profile_format::profile::{Location, Profile, Region};

use super::mpi::{self, Entry};

pub(super) const ROOT: usize = 0;

#[derive(Default)]
pub(super) struct Node<'a> {
    /// A place in [`Tree::regions`]; nothing for the root.
    pub(super) region: Option<usize>,
    /// The phase that begins with it.
    pub(super) phase: Option<&'a str>,
    pub(super) children: Vec<usize>,
}

/// A location, and the node of each of its call paths.
pub(super) struct Column<'a> {
    pub(super) profile: &'a Profile,
    /// All of that, on the rank's first thread alone.
    pub(super) whole_rank: Option<&'a Profile>,
    pub(super) location: &'a Location,
    pub(super) nodes: Vec<usize>,
    /// The node of each frame of the whole rank's samples.
    pub(super) sampled: Vec<usize>,
}

pub(super) struct Tree<'a> {
    pub(super) regions: Vec<Cow<'a, Region>>,
    pub(super) nodes: Vec<Node<'a>>,
    /// By host, then by rank, with threads before streams.
    pub(super) columns: Vec<Column<'a>>,
    /// The node of each.
    pub(super) entries: HashMap<Entry<'a>, usize>,
}

impl<'a> Tree<'a> {
    pub(super) fn merge(profiles: &'a [Profile]) -> Self {
        let mut tree = Self {
            regions: Vec::new(),
            nodes: vec![Node::default()],
            columns: Vec::new(),
            entries: HashMap::new(),
        };
        let (mut regions, mut nodes) = (HashMap::new(), HashMap::new());
        for (profile, location) in in_system_order(profiles) {
            let whole_rank = std::ptr::eq(location, &profile.locations[0]).then_some(profile);
            let mut column =
                Column { profile, whole_rank, location, nodes: Vec::new(), sampled: Vec::new() };
            for path in &location.paths {
                let described = &profile.regions[path.region as usize];
                let region = Some(*regions.entry(&described.name).or_insert_with(|| {
                    tree.regions.push(Cow::Borrowed(described));
                    tree.regions.len() - 1
                }));
                let parent = path.parent.map_or(ROOT, |parent| column.nodes[parent as usize]);
                let around = path.parent.and_then(|parent| location.paths[parent as usize].phase);
                let phase = path.phase.filter(|_| path.phase != around);
                let phase = phase.map(|phase| profile.phases[phase as usize].as_str());
                column.nodes.push(*nodes.entry((parent, region, phase)).or_insert_with(|| {
                    let node = tree.nodes.len();
                    tree.nodes.push(Node { region, phase, children: Vec::new() });
                    tree.nodes[parent].children.push(node);
                    node
                }));
            }
            tree.columns.push(column);
        }
        tree.add_entries(profiles);
        tree.add_samples();
        tree
    }

    fn add_entries(&mut self, profiles: &'a [Profile]) {
        let (mut names, mut branches) = (BTreeMap::new(), HashMap::new());
        for calls in profiles.iter().flat_map(|profile| &profile.mpi) {
            mpi::entries(calls, |entry, name| _ = names.entry(entry).or_insert_with(name));
        }
        for (entry, name) in names {
            let branch = *(branches.entry(entry.branch()))
                .or_insert_with(|| self.add_artificial(ROOT, entry.branch().to_owned()));
            let node = self.add_artificial(branch, name);
            self.entries.insert(entry, node);
        }
    }

    /// A branch apart, since samples hold the same seconds as the regions do.
    fn add_samples(&mut self) {
        let (mut branch, mut known) = (None, HashMap::new());
        for place in 0..self.columns.len() {
            let Some(samples) = self.columns[place].whole_rank.and_then(|it| it.samples.as_ref())
            else {
                continue;
            };
            let branch = *branch
                .get_or_insert_with(|| self.add_artificial(ROOT, "Sampled call stacks".to_owned()));
            let mut nodes = Vec::new();
            for frame in &samples.frames {
                let caller = frame.caller.map_or(branch, |caller| nodes[caller as usize]);
                let name = &samples.names[frame.name as usize].0;
                nodes.push(
                    *known
                        .entry((caller, name))
                        .or_insert_with(|| self.add_artificial(caller, name.to_string())),
                );
            }
            self.columns[place].sampled = nodes;
        }
    }

    fn add_artificial(&mut self, parent: usize, name: String) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node { region: Some(self.regions.len()), ..Node::default() });
        self.regions.push(Cow::Owned(Region { name: name.into(), ..Region::default() }));
        self.nodes[parent].children.push(node);
        node
    }

    /// Each node with its depth, before its children. A place in this walk is the node's id in the
    /// file, and its row in an exclusive metric.
    pub(super) fn pre_order(&self) -> Vec<(usize, usize)> {
        let (mut walk, mut waiting) = (Vec::new(), vec![(ROOT, 0)]);
        while let Some((node, depth)) = waiting.pop() {
            walk.push((node, depth));
            waiting.extend(self.nodes[node].children.iter().rev().map(|&child| (child, depth + 1)));
        }
        walk
    }

    /// Each node's row. An inclusive metric has the root, and then each node's children together.
    pub(super) fn rows(&self, inclusive: bool) -> Vec<usize> {
        let mut walk = Vec::from_iter(self.pre_order().into_iter().map(|(node, _)| node));
        if inclusive {
            let children = walk.iter().flat_map(|&node| self.nodes[node].children.iter().copied());
            walk = [ROOT].into_iter().chain(children).collect();
        }
        let mut rows = vec![0; walk.len()];
        walk.into_iter().enumerate().for_each(|(row, node)| rows[node] = row);
        rows
    }
}

fn in_system_order(profiles: &[Profile]) -> Vec<(&Profile, &Location)> {
    let (mut first_ranks, mut all) = (HashMap::new(), Vec::new());
    for profile in profiles {
        first_ranks.entry(&profile.origin.host).or_insert(profile.origin.rank);
        all.extend(profile.locations.iter().map(|location| (profile, location)));
    }
    all.sort_by_key(|(full, location)| {
        let origin = &full.origin;
        (first_ranks[&origin.host], origin.rank, location.device)
    });
    all
}
