//! The table of backends, which drives the flags, the schedule and the tests.

use super::buffers::DeviceAccess;
use super::interface::{Endpoint, Exchange, Implementation, Transfer};
use super::rma_window::Window;
use super::{neighbor, one_sided, p2p, shared};
use crate::choice::choice;
use crate::error::{Error, Result};

choice! {
    /// The MPI calls that move a halo.
    ///
    /// ```
    /// use spmv_core::Backend;
    ///
    /// assert_eq!("mpi_put".parse(), Ok(Backend::Put));
    /// assert_eq!(Backend::default().name(), "P2P");
    /// ```
    pub enum Backend {
        /// `MPI_Irecv`, `MPI_Isend` and a wait.
        #[default]
        P2p = "P2P",
        /// `MPI_Ineighbor_alltoallv` on a distributed graph.
        Neighbor = "NEIGHBOR",
        /// The persistent form of that collective.
        PersistentNeighbor = "PNEIGHBOR",
        /// `MPI_Get` in a PSCW (post, start, complete, wait) epoch.
        Get = "MPI_GET",
        /// `MPI_Put` in a PSCW (post, start, complete, wait) epoch.
        Put = "MPI_PUT",
        /// `MPI_Recv_init` and `MPI_Send_init`, started anew for each product.
        PersistentP2p = "P2P_PERSISTENT",
        /// Reads neighbours on the same node through shared memory, and uses P2P for the rest.
        Shared = "SHARED",
    }
}

impl Backend {
    fn implementation(self) -> Implementation {
        match self {
            Self::P2p => p2p::NONBLOCKING,
            Self::PersistentP2p => p2p::PERSISTENT,
            Self::Neighbor => neighbor::NONBLOCKING,
            Self::PersistentNeighbor => neighbor::PERSISTENT,
            Self::Get => one_sided::GET,
            Self::Put => one_sided::PUT,
            Self::Shared => shared::SHARED,
        }
    }

    pub(super) fn open(self, endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
        let Implementation { open, transfer } = self.implementation();
        // A lone rank has no neighbour, and Open MPI 4 refuses it a window.
        if transfer != Transfer::Messages && endpoint.transport.size() == 1 {
            return Self::P2p.open(endpoint);
        }
        open(endpoint)
    }

    pub(super) fn carries_device_memory(self, access: &DeviceAccess, window: Window) -> Result<()> {
        let in_host_memory = |what: &str, remedy: &str| {
            let cause = format!("direct staging is unsupported: {what} lies in host memory");
            Err(Error::unsupported(cause).with_remedy(remedy))
        };
        access.by_messages.clone()?;
        match self.implementation().transfer {
            Transfer::Messages => Ok(()),
            Transfer::OneSidedCalls if window == Window::Allocate => {
                in_host_memory("an allocated window", "use host staging, or a created window")
            }
            Transfer::OneSidedCalls => access.by_one_sided_calls.clone(),
            Transfer::HostCopies => in_host_memory("a shared-memory window", "use host staging"),
        }
    }
}
