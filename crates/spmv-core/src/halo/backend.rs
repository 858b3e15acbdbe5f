//! The table of backends, which drives the flags, the schedule and the tests.

use super::{Exchange, Site, neighbor, one_sided, p2p, shared};
use crate::Result;
use crate::choice::choice;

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
        /// `MPI_Get` in a post/start/complete/wait epoch.
        Get = "MPI_GET",
        /// `MPI_Put` in a post/start/complete/wait epoch.
        Put = "MPI_PUT",
        /// `MPI_Recv_init` and `MPI_Send_init`, started anew for each product.
        PersistentP2p = "P2P_PERSISTENT",
        /// Reads neighbours on the same node through shared memory, and uses P2P for the rest.
        Shared = "SHARED",
    }
}

impl Backend {
    pub(super) fn open(self, site: &Site<'_>) -> Result<Box<dyn Exchange>> {
        match self {
            Self::P2p => p2p::open(site),
            Self::PersistentP2p => p2p::open_persistent(site),
            Self::Neighbor => neighbor::open(site),
            Self::PersistentNeighbor => neighbor::open_persistent(site),
            // A lone rank has nothing to move, and Open MPI 4 refuses it a window.
            Self::Get | Self::Put | Self::Shared if site.transport.size() == 1 => p2p::open(site),
            Self::Get => one_sided::open(site, one_sided::Direction::Get),
            Self::Put => one_sided::open(site, one_sided::Direction::Put),
            Self::Shared => shared::open(site),
        }
    }
}
