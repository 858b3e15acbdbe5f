//! What version 2 of a timeline adds: communicators, and what happens on them. Peers and roots are
//! ranks of the whole launch, as in `MPI_COMM_WORLD`.

use serde::{Deserialize, Serialize};

/// A group of ranks whose messages and collectives are matched apart from all others'.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    /// The same on all its members, and different for any two communicators that share a member.
    pub key: u64,
    /// Its name, which may be empty.
    pub name: String,
    /// Its ranks, in its own order.
    pub members: Vec<u32>,
    /// The other group of an intercommunicator.
    pub remote_members: Vec<u32>,
}

/// What MPI matches a message by, besides its two ranks. Among the messages with the same sender,
/// receiver, communicator and tag, the n-th send in `order` is the n-th receive in `order`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Envelope {
    /// A place in [`Timeline::communicators`](super::Timeline::communicators).
    pub communicator: u32,
    /// The tag that the message really had, never a wildcard.
    pub tag: i32,
    /// Rises with each send or receive that the rank posts, and wraps around. Receives are matched
    /// as they were posted, which may not be as they complete.
    pub order: u32,
}

/// One rank's part in a collective operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// What it does.
    pub operation: Operation,
    /// A place in [`Timeline::communicators`](super::Timeline::communicators).
    pub communicator: u32,
    /// How many collectives on that communicator came before it, which all members agree on.
    pub order: u32,
    /// The root, for an operation that has one. It is below 2²⁴ − 1.
    pub root: Option<u32>,
    /// The bytes that this rank gives, below 2⁴⁸.
    pub sent: u64,
    /// The bytes that it gets, below 2⁴⁸.
    pub received: u64,
    /// Whether it ends with the region around it. Otherwise a later event completes it.
    pub is_blocking: bool,
}

macro_rules! operations {
    ($($name:ident)*) => {
        /// A collective operation, by MPI's name. Files hold its place in this list.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "MPI defines them")]
        pub enum Operation { $($name),* }

        pub(super) const OPERATIONS: &[Operation] = &[$(Operation::$name),*];
    };
}

operations! {
    Other Barrier Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv
    Alltoallw Allreduce Reduce ReduceScatter ReduceScatterBlock Scan Exscan Neighborhood
}
