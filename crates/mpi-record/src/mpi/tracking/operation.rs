//! What a call starts, and what is left of it until a wait or a test completes it.

use std::ffi::c_int;
use std::sync::Arc;

use profile_format::timeline::Collective;

use super::communicators::Context;
use crate::mpi::sites::Site;

/// The tag of a neighbourhood collective's messages, which no other message can have.
pub(crate) const NEIGHBOR_TAG: c_int = -1;

/// A message whose peer and size are known when it is started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Known {
    pub(crate) context: Context,
    /// In `MPI_COMM_WORLD`.
    pub(crate) peer: u32,
    pub(crate) tag: c_int,
    pub(crate) bytes: u64,
}

/// What a persistent request does each time that it is started.
#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Send(Known),
    /// With the source that it was posted for. Its status will tell the peer and the size.
    Receive(Context, c_int),
    Bundle(Arc<Bundle>),
}

/// Any of a collective and messages. The collective's order is given when it is started.
#[derive(Debug, Default)]
pub(crate) struct Bundle {
    pub(crate) collective: Option<(Context, Collective)>,
    pub(crate) sends: Vec<Known>,
    pub(crate) receives: Vec<Known>,
}

/// A receive whose status is yet to come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Posted {
    pub(crate) context: Context,
    pub(crate) order: u32,
    pub(crate) site: &'static Site,
}

/// What is to be done when a request completes. Having nothing to drop keeps it in registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pending {
    /// Whether it moves no message, as a reduction or a file's write does.
    pub(crate) is_unrelated: bool,
    pub(crate) receive: Option<Posted>,
    /// The key of its [`Marks`] in the tracker.
    pub(crate) marks: Option<u32>,
}

/// What the timeline shows only when a request completes.
#[derive(Debug, Default)]
pub(crate) struct Marks {
    /// The communicator's number and the collective's order.
    pub(crate) collective: Option<(u32, u32)>,
    /// Each with its order.
    pub(crate) receives: Vec<(Known, u32)>,
}
