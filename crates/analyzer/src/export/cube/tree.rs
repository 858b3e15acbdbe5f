//! One call tree for all locations of a launch, under one root.

use std::collections::HashMap;

use profile_format::details::FullProfile;
use profile_format::profile::{Location, Profile, Region};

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
    pub(super) location: &'a Location,
    pub(super) nodes: Vec<usize>,
}

pub(super) struct Tree<'a> {
    pub(super) regions: Vec<&'a Region>,
    pub(super) nodes: Vec<Node<'a>>,
    /// By host, then by rank, with threads before streams.
    pub(super) columns: Vec<Column<'a>>,
}

impl<'a> Tree<'a> {
    pub(super) fn merge(profiles: &'a [FullProfile]) -> Self {
        let mut tree =
            Self { regions: Vec::new(), nodes: vec![Node::default()], columns: Vec::new() };
        let (mut regions, mut nodes) = (HashMap::new(), HashMap::new());
        for (profile, location) in in_system_order(profiles) {
            let mut column = Column { profile, location, nodes: Vec::new() };
            for path in &location.paths {
                let described = &profile.regions[path.region as usize];
                let region = Some(*regions.entry(&described.name).or_insert_with(|| {
                    tree.regions.push(described);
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
        tree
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

fn in_system_order(profiles: &[FullProfile]) -> Vec<(&Profile, &Location)> {
    let (mut first_ranks, mut all) = (HashMap::new(), Vec::new());
    for FullProfile { profile, .. } in profiles {
        first_ranks.entry(&profile.origin.host).or_insert(profile.origin.rank);
        all.extend(profile.locations.iter().map(|location| (profile, location)));
    }
    all.sort_by_key(|(Profile { origin, .. }, location)| {
        (first_ranks[&origin.host], origin.rank, location.device)
    });
    all
}
