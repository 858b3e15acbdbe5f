//! One rank's stored exchange, with what its numbers refer to.

use crate::exchange::Exchange;
use crate::mpi_calls::{CallSite, MpiCalls};

#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub(super) rank: u32,
    pub(super) calls: &'a MpiCalls,
    pub(super) exchange: &'a Exchange,
}

/// Every rank's parts in their own order, one rank after another.
pub(super) fn all<'a>(ranks: impl IntoIterator<Item = (u32, &'a MpiCalls)>) -> Vec<Part<'a>> {
    let of_rank = |(rank, calls): (u32, &'a MpiCalls)| {
        calls.exchanges.iter().map(move |exchange| Part { rank, calls, exchange })
    };
    ranks.into_iter().flat_map(of_rank).collect()
}

impl<'a> Part<'a> {
    pub(super) fn call_site(&self, place: u32) -> Option<&'a CallSite> {
        self.calls.call_sites.get(place as usize)
    }

    /// The calls that start its messages, and then the one that completes it.
    pub(super) fn call_sites(self) -> impl Iterator<Item = &'a CallSite> {
        let starts = self.exchange.messages.iter().map(|message| message.call_site);
        starts.chain([self.exchange.completed_at]).filter_map(move |place| self.call_site(place))
    }
}
