//! The halo exchange: who sends what ([`Plan`]), and the MPI calls that move it ([`Backend`]).

mod audit;
mod backend;
mod cuda_aware;
mod neighbor;
mod one_sided;
mod p2p;
mod plan;
mod raw;
mod shared;
mod window;

use tracing::{Level, event, info_span};

pub use backend::Backend;
pub(crate) use plan::Plan;
pub use window::Window;

use crate::Result;
use crate::comm::Comm;
use raw::Transport;

/// The packed values to send, and the ghosts to receive, as long as a [`Plan`] says.
#[derive(Clone, Copy)]
pub(crate) struct Buffers {
    pub(crate) send: *mut f64,
    pub(crate) receive: *mut f64,
}

/// Where [`Buffers`] lie.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Memory {
    Host,
    Device,
}

/// What a backend opens over.
struct Site<'a> {
    transport: &'a Transport,
    plan: &'a Plan,
    buffers: Buffers,
    window: Window,
}

/// An open backend. From `start` until `finish` returns, the buffers are MPI's.
trait Exchange {
    /// Where to pack the next exchange, and where its ghosts land: the site's or the backend's own.
    fn buffers(&self) -> Buffers;

    /// All the memory that the backend supplies in place of the site's.
    fn supplied(&self) -> Option<*mut [f64]> {
        None
    }

    fn start(&mut self) -> Result<()>;

    fn finish(&mut self) -> Result<()>;

    /// Collective and timed, and therefore not `Drop`.
    fn close(self: Box<Self>) -> Result<()>;
}

/// A plan, and the backend that carries it out. That is P2P while no other is open.
pub(crate) struct Halo {
    transport: Transport,
    plan: Plan,
    buffers: Buffers,
    memory: Memory,
    exchange: Option<Box<dyn Exchange>>,
}

impl Halo {
    /// Collective.
    ///
    /// # Safety
    /// `buffers` must hold the plan's lengths for as long as exchanges are started.
    pub(crate) unsafe fn new(comm: &Comm, plan: Plan, buffers: Buffers, memory: Memory) -> Self {
        let transport = Transport::duplicate(comm);
        Self { transport, plan, buffers, memory, exchange: None }
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Collective. Whatever was open must have been closed.
    pub(crate) fn open(&mut self, backend: Backend, window: Window) -> Result<()> {
        // A backend that opened on some ranks only cannot be closed collectively; it is leaked.
        self.exchange = Some(self.transport.agree(self.connect(backend, window))?);
        Ok(())
    }

    fn connect(&self, backend: Backend, window: Window) -> Result<Box<dyn Exchange>> {
        if self.memory == Memory::Device {
            cuda_aware::require(backend, window)?;
        }
        backend.open(&Site {
            transport: &self.transport,
            plan: &self.plan,
            buffers: self.buffers,
            window,
        })
    }

    /// Collective.
    pub(crate) fn close(&mut self) -> Result<()> {
        self.exchange.take().map_or(Ok(()), Exchange::close)
    }

    // A small exchange takes a microsecond, so the calls on its path are inlined.
    #[inline]
    fn exchange(&mut self) -> Result<&mut dyn Exchange> {
        match self.exchange {
            Some(ref mut open) => Ok(open.as_mut()),
            None => self.fall_back_on_p2p(),
        }
    }

    #[cold]
    fn fall_back_on_p2p(&mut self) -> Result<&mut dyn Exchange> {
        let p2p = self.connect(Backend::P2p, Window::Create)?;
        Ok(self.exchange.insert(p2p).as_mut())
    }

    /// Where to pack the next exchange, and where its ghosts will land.
    #[inline]
    pub(crate) fn buffers(&mut self) -> Result<Buffers> {
        Ok(self.exchange()?.buffers())
    }

    /// Host memory that the open backend brought, which a GPU will want pinned.
    pub(crate) fn supplied(&self) -> Option<*mut [f64]> {
        self.exchange.as_ref()?.supplied()
    }

    #[inline]
    pub(crate) fn start(&mut self) -> Result<()> {
        let _region = info_span!(target: "halo", "start", role = "start").entered();
        for link in &self.plan.sends {
            let (peer, bytes) = (link.rank as u64, link.bytes());
            event!(target: "regions::send", Level::INFO, peer, bytes);
        }
        self.exchange()?.start()
    }

    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        let _region = info_span!(target: "halo", "wait", role = "wait").entered();
        self.exchange()?.finish()?;
        for link in &self.plan.receives {
            let (peer, bytes) = (link.rank as u64, link.bytes());
            event!(target: "regions::receive", Level::INFO, peer, bytes);
        }
        Ok(())
    }
}
