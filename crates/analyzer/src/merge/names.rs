//! Small numbers for keys that recur on every rank.

use std::collections::HashMap;
use std::hash::Hash;

/// Numbers keys in the order that they are first seen.
pub(super) struct Numbering<Key> {
    numbers: HashMap<Key, usize>,
    pub(super) keys: Vec<Key>,
}

impl<Key: Copy + Eq + Hash> Numbering<Key> {
    pub(super) fn new() -> Self {
        Self { numbers: HashMap::new(), keys: Vec::new() }
    }

    pub(super) fn number(&mut self, key: Key) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}
