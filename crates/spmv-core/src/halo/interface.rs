//! What a backend is given, and what it must do.

use super::buffers::Pointers;
use super::pattern::Pattern;
use super::raw::Transport;
use super::rma_window::Window;
use crate::error::Result;

/// A backend's row in the table of backends.
pub(super) struct Implementation {
    /// Collective.
    pub(super) open: fn(&Endpoint<'_>) -> Result<Box<dyn Exchange>>,
    pub(super) transfer: Transfer,
}

/// How a backend's values move, which decides what memory it can carry.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transfer {
    Messages,
    OneSidedCalls,
    /// The host loads and stores them.
    HostCopies,
}

/// One rank's side of the exchange that a backend opens for.
pub(super) struct Endpoint<'a> {
    pub(super) transport: &'a Transport,
    /// With its remote offsets.
    pub(super) pattern: &'a Pattern,
    pub(super) pointers: Pointers,
    pub(super) window: Window,
}

/// An open backend. From `start` until `finish` succeeds, its buffers are MPI's. After an error in
/// between, it is neither used, closed nor dropped, so it need not clean up.
pub(super) trait Exchange {
    /// Where to pack the next exchange, and where the values land: in the endpoint's buffers or in
    /// the backend's own.
    fn pointers(&self) -> Pointers;

    /// All the memory that the backend supplies in place of the endpoint's.
    fn supplied(&self) -> Option<*mut [f64]> {
        None
    }

    fn start(&mut self) -> Result<()>;

    /// Lets MPI move what it can without waiting, and says whether more calls could help.
    fn progress(&mut self) -> Result<bool>;

    fn finish(&mut self) -> Result<()>;

    /// Collective and timed, and therefore not `Drop`. It makes all its collective calls whatever
    /// fails before them, since the other ranks are waiting in them.
    fn close(self: Box<Self>) -> Result<()>;
}
