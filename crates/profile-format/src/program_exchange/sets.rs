//! Union-find over the numbers below a bound.

use std::collections::BTreeMap;

pub(super) struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    pub(super) fn new(items: usize) -> Self {
        Self { parents: (0..items).collect() }
    }

    /// The lowest member of the item's set.
    pub(super) fn find(&mut self, mut item: usize) -> usize {
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    pub(super) fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
    }

    /// Each set's members in rising order, and the sets in the order of their lowest.
    pub(super) fn members(&mut self) -> Vec<Vec<usize>> {
        let mut sets: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        (0..self.parents.len())
            .for_each(|item| sets.entry(self.find(item)).or_default().push(item));
        sets.into_values().collect()
    }
}
