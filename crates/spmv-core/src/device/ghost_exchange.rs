//! Fetches the ghosts of a matrix that someone else multiplies.

use mpi::traits::Communicator;

use super::pack::Packer;
use crate::comm::Comm;
use crate::error::Result;
use crate::halo::{Backend, GhostPattern, Halo, Window};
use crate::pool::ThreadPool;

/// A halo, and the list of what this rank sends in it.
pub struct GhostExchange {
    /// For the steps after [`start`](Self::start). Its incoming values are the ghosts.
    pub halo: Halo,
    packer: Packer,
    caller: ThreadPool,
}

impl GhostExchange {
    /// Ranks own consecutive entries of x, this one `local_cols`. `ghosts` ascend. Collective.
    pub fn open(
        ranks: &impl Communicator,
        local_cols: usize,
        ghosts: &[u64],
        backend: Backend,
        window: Window,
    ) -> Result<Self> {
        let comm = Comm::duplicate(ranks);
        let starts = comm.starts(local_cols as u64);
        let GhostPattern { pattern, send_indices } =
            GhostPattern::negotiate(&comm, ghosts, &starts);
        let mut halo = Halo::new(&*comm, pattern)?;
        halo.open(backend, window)?;
        Ok(Self { halo, packer: Packer::new(&send_indices, 1), caller: ThreadPool::new(1, &[])? })
    }

    /// Packs this rank's part of x, and starts the exchange.
    pub fn start(&mut self, x: &[f64]) -> Result<()> {
        self.packer.pack(&self.caller, x, self.halo.outgoing()?);
        self.halo.start()
    }
}
