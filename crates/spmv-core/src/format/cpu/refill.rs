//! New values for a segment whose pattern stays.

use super::segment::Segment;
use super::symmetry::all_pairs;
use crate::csr::Csr;
use crate::format::sources::Sources;

/// Where a segment's values come from.
pub(super) struct Refill {
    sources: Vec<Sources>,
    /// Under half storage, the entries that are stored as one.
    pairs: Vec<[u32; 2]>,
}

impl Refill {
    /// For a segment that was converted from `numbered`.
    pub(super) fn new(segment: &mut Segment, numbered: &Csr) -> Self {
        let mut pairs = Vec::new();
        if segment.is_folded {
            pairs.reserve(numbered.span(segment.rows.clone()).len() / 2);
            all_pairs(numbered, segment.rows.clone(), |entry, image| {
                pairs.push([entry as u32, image as u32]);
                true
            });
        }
        let sources = segment.values_mut().into_iter().map(|numbers| Sources::of(numbers));
        Self { sources: sources.collect(), pairs }
    }

    /// Stores the block's `values`, unless half storage cannot hold them.
    pub(super) fn apply(&self, segment: &mut Segment, values: &[f64]) -> bool {
        let bits = |entry: u32| values[entry as usize].to_bits();
        if self.pairs.iter().any(|&[entry, image]| bits(entry) != bits(image)) {
            return false;
        }
        for (sources, stored) in self.sources.iter().zip(segment.values_mut()) {
            sources.gather(values, stored);
        }
        true
    }
}
