//! Checks an exchange end to end, by checksums that travel apart from it.

use std::hash::{DefaultHasher, Hasher};

use super::Halo;
use super::p2p::swap_words;
use super::plan::Link;
use crate::Result;

fn checksum(values: impl Iterator<Item = f64>) -> u64 {
    let mut hasher = DefaultHasher::new();
    values.for_each(|value| hasher.write_u64(value.to_bits()));
    hasher.finish()
}

impl Halo {
    /// Collective. The neighbours whose part of `ghosts` differs from what their `x` holds.
    pub(crate) fn damaged_peers(&self, x: &[f64], ghosts: &[f64]) -> Result<Vec<usize>> {
        let plan = &self.plan;
        let sent = |link: &Link| {
            checksum(plan.send_indices[link.range()].iter().map(|&index| x[index as usize]))
        };
        let promised = swap_words(self.transport.handle(), &plan.sends, sent, &plan.receives)?;
        let damaged = |(link, promised): (&Link, u64)| {
            (checksum(ghosts[link.range()].iter().copied()) != promised).then_some(link.rank)
        };
        Ok(plan.receives.iter().zip(promised).filter_map(damaged).collect())
    }
}
