//! What a timeline tells its reader.

use super::mpi::{Collective, Envelope};

/// Something that happened on a thread or a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Nanoseconds since 1970 on rank 0's clock. An `f64` cannot hold it: subtract first.
    pub time_ns: u64,
    /// A place in [`Timeline::locations`](super::Timeline::locations).
    pub location: u32,
    /// A place in [`Timeline::phases`](super::Timeline::phases).
    pub phase: Option<u32>,
    /// What happened.
    pub kind: EventKind,
    /// What MPI matched a `Send` or a `Receive` by, where that was recorded.
    pub envelope: Option<Envelope>,
}

/// What happened. A region is a place in [`Timeline::regions`](super::Timeline::regions),
/// and a peer is a rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A thread entered a region.
    Enter {
        /// The region.
        region: u32,
    },
    /// It left its innermost region.
    Leave {
        /// The region.
        region: u32,
        /// When it had entered.
        entered_ns: u64,
    },
    /// The program attached these to the thread's innermost region.
    Attach {
        /// The span's `peer`.
        peer: Option<u32>,
        /// The span's `bytes`.
        bytes: u64,
    },
    /// A thread sent a message. Among messages without an [`Envelope`], the n-th send to a peer is
    /// that peer's n-th receive from this rank.
    Send {
        /// The receiver.
        peer: u32,
        /// The message's size.
        bytes: u64,
    },
    /// A thread had received a message.
    Receive {
        /// The sender.
        peer: u32,
        /// The message's size.
        bytes: u64,
    },
    /// Work began on a stream. These come as they were reported, which may not be in time's order.
    Work {
        /// The region that launched it.
        region: u32,
        /// How long it took.
        duration_ns: u64,
    },
    /// The thread's innermost region takes part in a collective operation.
    Collective(Collective),
    /// The thread's innermost region completed a collective that did not block.
    CollectiveCompleted {
        /// As in [`Collective::communicator`].
        communicator: u32,
        /// As in [`Collective::order`].
        order: u32,
    },
    /// A thread wrote or accumulated into a peer's window.
    Put {
        /// The window's owner.
        peer: u32,
        /// The size.
        bytes: u64,
        /// The communicator that the window was made on.
        communicator: u32,
    },
    /// A thread read from a peer's window.
    Get {
        /// The window's owner.
        peer: u32,
        /// The size.
        bytes: u64,
        /// The communicator that the window was made on.
        communicator: u32,
    },
}
