//! A halo: its buffers, its open backend, and who has the buffers now.

use std::mem::{self, ManuallyDrop};
use std::slice;

use mpi::traits::Communicator;
use tracing::{Level, event, info_span};

use super::backend::Backend;
use super::buffers::{Buffers, HostBuffers, Pointers};
use super::interface::{Endpoint, Exchange};
use super::pattern::Pattern;
use super::raw::Transport;
use super::rma_window::Window;
use crate::comm::Comm;
use crate::error::{Error, Result};

/// The exchange of a [`Pattern`] under any [`Backend`], without a matrix.
///
/// It owns its buffers, and lends them out only between exchanges. The backend is P2P unless
/// another is [open](Self::open). Every rank makes the same calls in the same order.
///
/// An error from an exchange is one rank's own, and its peers may be left waiting: abort the job.
/// MPI may then still hold the buffers, so every later call fails and they are never freed.
///
/// ```
/// use mpi::traits::Communicator;
/// use spmv_core::{Backend, Halo, Pattern, Window};
///
/// let mpi = mpi::initialize().unwrap();
/// let (rank, ranks) = (mpi.world().rank() as usize, mpi.world().size() as usize);
/// let (next, previous) = ((rank + 1) % ranks, (rank + ranks - 1) % ranks);
///
/// let mut halo = Halo::new(&mpi.world(), Pattern::new([(next, 3)], [(previous, 3)]))?;
/// halo.open(Backend::Neighbor, Window::default())?;
/// halo.outgoing()?.fill(rank as f64);
/// halo.start()?;
/// // Work that needs no neighbour goes here, and calls `progress` now and then.
/// halo.finish()?;
/// assert_eq!(halo.incoming()?, [previous as f64; 3]);
/// halo.close()?;
/// # Ok::<(), spmv_core::Error>(())
/// ```
pub struct Halo {
    pub(super) transport: Transport,
    pub(super) pattern: Pattern,
    buffers: ManuallyDrop<Box<dyn Buffers>>,
    /// Nothing stands for P2P, which needs no collective set-up and is opened on first use.
    exchange: Option<Box<dyn Exchange>>,
    /// Whether the ranks have opened a backend together, and so must close it together.
    is_open: bool,
    state: State,
}

enum State {
    /// The buffers are ours.
    Idle,
    /// The buffers are MPI's.
    Started { needs_progress: bool },
    /// MPI or a device may still be using the buffers.
    Failed(Error),
}

impl Halo {
    /// Collective.
    ///
    /// # Errors
    ///
    /// On every rank, if the ranks' patterns do not match, message by message.
    pub fn new(ranks: &impl Communicator, pattern: Pattern) -> Result<Self> {
        Self::with_buffers(ranks, pattern, HostBuffers::new)
    }

    /// Collective. `allocate` is called once the patterns are known to match.
    pub(crate) fn with_buffers<B: Buffers + 'static>(
        ranks: &impl Communicator,
        pattern: Pattern,
        allocate: impl FnOnce(&Pattern) -> Result<B>,
    ) -> Result<Self> {
        let comm = Comm::duplicate(ranks);
        let pattern = pattern.planned(&comm)?;
        let buffers = comm.agree(allocate(&pattern))?;
        let [send, receive] = buffers.lengths();
        assert!(send >= pattern.send_len() && receive >= pattern.receive_len());
        Ok(Self {
            transport: Transport::new(comm),
            pattern,
            buffers: ManuallyDrop::new(Box::new(buffers)),
            exchange: None,
            is_open: false,
            state: State::Idle,
        })
    }

    /// The messages, and their places in the buffers.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Closes the current backend and opens `backend`, with this kind of window if it is
    /// one-sided. The buffers may move, and lose their values. Collective.
    ///
    /// After an error of the kind [`Unsupported`](crate::ErrorKind::Unsupported), another backend
    /// can be tried.
    pub fn open(&mut self, backend: Backend, window: Window) -> Result<()> {
        if self.is_open {
            self.close()?;
        }
        // Even a rank that is not idle opens, since the others may be waiting in a collective.
        let opened = self.connect(backend, window);
        // A backend that opened on some ranks only cannot be closed collectively; it is leaked.
        self.exchange = Some(self.transport.agree(self.expect_idle().and(opened))?);
        self.is_open = true;
        Ok(())
    }

    fn connect(&self, backend: Backend, window: Window) -> Result<Box<dyn Exchange>> {
        if let Some(access) = self.buffers.device_access() {
            backend.carries_device_memory(access, window)?;
        }
        let (transport, pattern, pointers) =
            (&self.transport, &self.pattern, self.buffers.pointers());
        backend.open(&Endpoint { transport, pattern, pointers, window })
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_open
    }

    /// Frees the backend's windows and communicators. Collective, which is why dropping does not.
    pub fn close(&mut self) -> Result<()> {
        // One rank with a transfer pending keeps all from freeing what it may touch.
        let closed = self.transport.agree(self.expect_idle()).and_then(|()| {
            self.is_open = false;
            self.transport.agree(self.exchange.take().map_or(Ok(()), Exchange::close))
        });
        closed.map_err(|error| self.fail(error))
    }

    /// Gives up the buffers for good, and returns the cause.
    #[cold]
    pub(crate) fn fail(&mut self, cause: Error) -> Error {
        self.state = State::Failed(cause.clone());
        cause
    }

    // A small exchange takes a microsecond, so the calls on its path are inlined.
    #[inline]
    fn expect_idle(&self) -> Result<()> {
        if let State::Idle = self.state { Ok(()) } else { Err(self.out_of_turn()) }
    }

    #[cold]
    fn out_of_turn(&self) -> Error {
        match &self.state {
            State::Idle => Error::input("no exchange has been started"),
            State::Started { .. } => Error::input("an exchange has been started and not finished"),
            State::Failed(cause) => cause.clone(),
        }
    }

    /// Where to pack the next exchange, and where the values of the last one landed.
    #[inline]
    pub(crate) fn pointers(&self) -> Result<Pointers> {
        self.expect_idle()?;
        Ok(self.exchange.as_ref().map_or_else(|| self.buffers.pointers(), |open| open.pointers()))
    }

    /// Host memory that the open backend brought, which a GPU will want pinned.
    pub(crate) fn supplied(&self) -> Option<*mut [f64]> {
        self.exchange.as_ref()?.supplied()
    }

    /// The buffer to fill before each [`start`](Self::start). A backend may alternate between two,
    /// so it need not hold what was last written.
    #[inline]
    pub fn outgoing(&mut self) -> Result<&mut [f64]> {
        debug_assert!(self.buffers.device_access().is_none());
        // SAFETY: the buffer has that length and is ours, and the borrow keeps it so. Only this
        // crate makes halos in device memory, and it neither calls this on them nor hands them out.
        Ok(unsafe { slice::from_raw_parts_mut(self.pointers()?.send, self.pattern.send_len()) })
    }

    /// The values that the latest exchange brought.
    #[inline]
    pub fn incoming(&self) -> Result<&[f64]> {
        debug_assert!(self.buffers.device_access().is_none());
        // SAFETY: as for `outgoing`.
        Ok(unsafe { slice::from_raw_parts(self.pointers()?.receive, self.pattern.receive_len()) })
    }

    /// Hands the buffers to MPI, and starts all the messages.
    #[inline]
    pub fn start(&mut self) -> Result<()> {
        let _region = info_span!(target: "halo", "start", role = "start").entered();
        self.expect_idle()?;
        for message in &self.pattern.sends {
            let (peer, bytes) = (message.rank as u64, message.bytes());
            event!(target: "regions::send", Level::INFO, peer, bytes);
        }
        let exchange = match &mut self.exchange {
            Some(open) => open,
            None => self.open_p2p()?,
        };
        exchange.start().map_err(|error| self.fail(error))?;
        self.state = State::Started { needs_progress: !self.pattern.is_empty() };
        Ok(())
    }

    #[cold]
    fn open_p2p(&mut self) -> Result<&mut Box<dyn Exchange>> {
        let p2p = self.connect(Backend::P2p, Window::Create)?;
        Ok(self.exchange.insert(p2p))
    }

    /// Lets MPI move the messages on, without waiting. Call it a few times a millisecond between
    /// [`start`](Self::start) and [`finish`](Self::finish): on many networks, a message above the
    /// eager limit moves only inside MPI's calls. It does nothing when nothing is under way.
    pub fn progress(&mut self) -> Result<()> {
        let (State::Started { needs_progress: true }, Some(exchange)) =
            (&self.state, &mut self.exchange)
        else {
            return Ok(());
        };
        let _region = info_span!(target: "halo", "progress", role = "communication").entered();
        let needs_progress = exchange.progress().map_err(|error| self.fail(error))?;
        self.state = State::Started { needs_progress };
        Ok(())
    }

    /// Waits until the values have arrived, and takes the buffers back.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        let _region = info_span!(target: "halo", "wait", role = "wait").entered();
        let (State::Started { .. }, Some(exchange)) = (&self.state, &mut self.exchange) else {
            return Err(self.out_of_turn());
        };
        exchange.finish().map_err(|error| self.fail(error))?;
        self.state = State::Idle;
        for message in &self.pattern.receives {
            let (peer, bytes) = (message.rank as u64, message.bytes());
            event!(target: "regions::receive", Level::INFO, peer, bytes);
        }
        Ok(())
    }
}

impl Drop for Halo {
    /// Waiting for pending transfers could hang, so their memory is left to MPI.
    fn drop(&mut self) {
        match self.state {
            // SAFETY: they are not used again. A window over them is reached only in an epoch.
            State::Idle => unsafe { ManuallyDrop::drop(&mut self.buffers) },
            State::Started { .. } | State::Failed(_) => mem::forget(self.exchange.take()),
        }
    }
}
