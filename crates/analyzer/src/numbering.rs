//! Small numbers for keys that recur on every rank.

use std::collections::HashMap;
use std::hash::Hash;

/// Numbers keys in the order that they are first seen.
pub(crate) struct Numbering<Key> {
    numbers: HashMap<Key, usize>,
    pub(crate) keys: Vec<Key>,
}

impl<Key: Copy + Eq + Hash> Numbering<Key> {
    pub(crate) fn new() -> Self {
        Self { numbers: HashMap::new(), keys: Vec::new() }
    }

    pub(crate) fn number(&mut self, key: Key) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}
