//! The numbers by which definitions refer to one another.

use std::collections::HashMap;
use std::hash::Hash;

/// Numbers keys in the order in which they are first seen.
#[derive(Debug)]
pub(crate) struct Numbering<Key>(HashMap<Key, u32>);

impl<Key> Default for Numbering<Key> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Key: Hash + Eq> Numbering<Key> {
    pub(crate) fn number(&mut self, key: Key) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(key).or_insert(next)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn in_order(&self) -> Vec<(&Key, u32)> {
        let mut keys: Vec<_> = self.0.iter().map(|(key, &number)| (key, number)).collect();
        keys.sort_by_key(|&(_, number)| number);
        keys
    }
}
