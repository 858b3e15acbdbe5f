//! Checks an exchange end to end, by checksums that travel apart from it.

use std::hash::{DefaultHasher, Hasher};

use super::exchange::Halo;
use super::p2p::swap_words;
use super::pattern::Message;
use crate::error::Result;

fn checksum(values: &[f64]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytemuck::cast_slice(values));
    hasher.finish()
}

impl Halo {
    /// Collective. The peers whose messages in `received` differ from what they have in `sent`.
    pub(crate) fn damaged_peers(&self, sent: &[f64], received: &[f64]) -> Result<Vec<usize>> {
        let (sends, receives) = (&self.pattern.sends, &self.pattern.receives);
        let own = |message: &Message| checksum(&sent[message.range()]);
        let promised = swap_words(self.transport.handle(), sends, own, receives)?;
        let damaged = |(message, promised): (&Message, u64)| {
            (checksum(&received[message.range()]) != promised).then_some(message.rank)
        };
        Ok(receives.iter().zip(promised).filter_map(damaged).collect())
    }
}
