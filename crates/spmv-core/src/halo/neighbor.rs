//! NEIGHBOR and PNEIGHBOR: one all-to-all over a graph of the pattern's messages.

use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Info, MPI_Request};

use super::buffers::Pointers;
use super::interface::{Endpoint, Exchange, Implementation, Transfer};
use super::pattern::{Message, by_peer};
use super::raw::{Requests, call, check, optional_symbol};
use crate::error::{Error, Result};

pub(super) const NONBLOCKING: Implementation =
    Implementation { open, transfer: Transfer::Messages };
pub(super) const PERSISTENT: Implementation =
    Implementation { open: open_persistent, transfer: Transfer::Messages };

type AlltoallvInit = unsafe extern "C" fn(
    *const c_void,
    *const c_int,
    *const c_int,
    MPI_Datatype,
    *mut c_void,
    *const c_int,
    *const c_int,
    MPI_Datatype,
    MPI_Comm,
    MPI_Info,
    *mut MPI_Request,
) -> c_int;

/// The messages of one direction, as the collective wants them.
struct Side {
    degree: c_int,
    ranks: Vec<c_int>,
    counts: Vec<c_int>,
    offsets: Vec<c_int>,
}

impl Side {
    fn new(messages: &[Message]) -> Self {
        // A peer gets one edge, since libraries differ on the order in which parallel edges match.
        // The spare element is for Open MPI, which up to 5.0.3 reads empty arrays.
        let column = |field: fn(&[Message]) -> usize| {
            by_peer(messages).map(|edge| field(edge) as c_int).chain([0]).collect()
        };
        Self {
            degree: by_peer(messages).count() as c_int,
            ranks: column(|edge| edge[0].rank),
            counts: column(|edge| edge.iter().map(|message| message.count).sum()),
            offsets: column(|edge| edge[0].offset),
        }
    }
}

struct Neighborhood {
    graph: MPI_Comm,
    sources: Side,
    destinations: Side,
    pointers: Pointers,
    request: Requests,
    persistent: bool,
}

impl Neighborhood {
    fn new(endpoint: &Endpoint<'_>) -> Result<Self> {
        let (sources, destinations) =
            (Side::new(&endpoint.pattern.receives), Side::new(&endpoint.pattern.sends));
        let keep_ranks = 0;
        // SAFETY: each array holds at least its degree.
        let graph = unsafe {
            let mut graph = ffi::RSMPI_COMM_NULL;
            call!(MPI_Dist_graph_create_adjacent(
                endpoint.transport.handle(),
                sources.degree,
                sources.ranks.as_ptr(),
                ffi::RSMPI_UNWEIGHTED(),
                destinations.degree,
                destinations.ranks.as_ptr(),
                ffi::RSMPI_UNWEIGHTED(),
                ffi::RSMPI_INFO_NULL,
                keep_ranks,
                &mut graph,
            ))?;
            graph
        };
        let (pointers, request) = (endpoint.pointers, Requests::new(1));
        Ok(Self { graph, sources, destinations, pointers, request, persistent: false })
    }
}

fn open(endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
    Ok(Box::new(Neighborhood::new(endpoint)?))
}

fn open_persistent(endpoint: &Endpoint<'_>) -> Result<Box<dyn Exchange>> {
    // Open MPI 4 has the MPI 4 function only as an extension.
    let init = [c"MPI_Neighbor_alltoallv_init", c"MPIX_Neighbor_alltoallv_init"]
        .into_iter()
        // SAFETY: both have the standard's signature.
        .find_map(|name| unsafe { optional_symbol::<AlltoallvInit>(name) })
        .ok_or_else(|| {
            Error::unsupported(
                "this MPI library has no MPI_Neighbor_alltoallv_init; Open MPI 4 and MPICH 4 do",
            )
        })?;
    let mut this = Neighborhood::new(endpoint)?;
    this.persistent = true;
    // SAFETY: the arrays lie on the heap and outlive the request; messages lie within the buffers.
    check("MPI_Neighbor_alltoallv_init", unsafe {
        init(
            this.pointers.send.cast(),
            this.destinations.counts.as_ptr(),
            this.destinations.offsets.as_ptr(),
            ffi::RSMPI_DOUBLE,
            this.pointers.receive.cast(),
            this.sources.counts.as_ptr(),
            this.sources.offsets.as_ptr(),
            ffi::RSMPI_DOUBLE,
            this.graph,
            ffi::RSMPI_INFO_NULL,
            &mut this.request.slots()[0],
        )
    })?;
    Ok(Box::new(this))
}

impl Exchange for Neighborhood {
    fn pointers(&self) -> Pointers {
        self.pointers
    }

    fn start(&mut self) -> Result<()> {
        if self.persistent {
            return self.request.start();
        }
        // SAFETY: as for the persistent form.
        unsafe {
            call!(MPI_Ineighbor_alltoallv(
                self.pointers.send.cast(),
                self.destinations.counts.as_ptr(),
                self.destinations.offsets.as_ptr(),
                ffi::RSMPI_DOUBLE,
                self.pointers.receive.cast(),
                self.sources.counts.as_ptr(),
                self.sources.offsets.as_ptr(),
                ffi::RSMPI_DOUBLE,
                self.graph,
                &mut self.request.slots()[0],
            ))
        }
    }

    fn progress(&mut self) -> Result<bool> {
        self.request.are_pending()
    }

    fn finish(&mut self) -> Result<()> {
        self.request.wait()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        let request = if self.persistent { self.request.free() } else { Ok(()) };
        // SAFETY: the graph is ours, and nothing is pending on it.
        request.and(unsafe { call!(MPI_Comm_free(&mut self.graph)) })
    }
}
