//! NEIGHBOR and PNEIGHBOR: one all-to-all over a graph of the plan's links.

use std::ffi::{c_int, c_void};

use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Info, MPI_Request};

use super::plan::Link;
use super::raw::{Requests, call, check, optional_function};
use super::{Buffers, Exchange, Site};
use crate::{Error, Result};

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

/// The links of one direction, as the collective wants them.
struct Side {
    degree: c_int,
    ranks: Vec<c_int>,
    counts: Vec<c_int>,
    offsets: Vec<c_int>,
}

impl Side {
    fn new(links: &[Link]) -> Self {
        // The spare element is for Open MPI, which up to 5.0.3 reads empty arrays.
        let column = |field: fn(&Link) -> usize| {
            links.iter().map(|link| field(link) as c_int).chain([0]).collect()
        };
        Self {
            degree: links.len() as c_int,
            ranks: column(|link| link.rank),
            counts: column(|link| link.count),
            offsets: column(|link| link.offset),
        }
    }
}

struct Neighborhood {
    graph: MPI_Comm,
    sources: Side,
    destinations: Side,
    buffers: Buffers,
    request: Requests,
    persistent: bool,
}

impl Neighborhood {
    fn new(site: &Site<'_>) -> Result<Self> {
        let (sources, destinations) = (Side::new(&site.plan.receives), Side::new(&site.plan.sends));
        let keep_ranks = 0;
        // SAFETY: each array holds at least its degree.
        let graph = unsafe {
            let mut graph = ffi::RSMPI_COMM_NULL;
            call!(MPI_Dist_graph_create_adjacent(
                site.transport.handle(),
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
        let (buffers, request) = (site.buffers, Requests::new(1));
        Ok(Self { graph, sources, destinations, buffers, request, persistent: false })
    }
}

pub(super) fn open(site: &Site<'_>) -> Result<Box<dyn Exchange>> {
    Ok(Box::new(Neighborhood::new(site)?))
}

pub(super) fn open_persistent(site: &Site<'_>) -> Result<Box<dyn Exchange>> {
    // Open MPI 4 has the MPI 4 function only as an extension.
    let init = [c"MPI_Neighbor_alltoallv_init", c"MPIX_Neighbor_alltoallv_init"]
        .into_iter()
        // SAFETY: both have the standard's signature.
        .find_map(|name| unsafe { optional_function::<AlltoallvInit>(name) })
        .ok_or_else(|| {
            Error::unsupported(
                "this MPI library has no MPI_Neighbor_alltoallv_init; Open MPI 4 and MPICH 4 do",
            )
        })?;
    let mut this = Neighborhood::new(site)?;
    this.persistent = true;
    // SAFETY: the arrays lie on the heap and outlive the request; links lie within the buffers.
    check("MPI_Neighbor_alltoallv_init", unsafe {
        init(
            this.buffers.send.cast(),
            this.destinations.counts.as_ptr(),
            this.destinations.offsets.as_ptr(),
            ffi::RSMPI_DOUBLE,
            this.buffers.receive.cast(),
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
    fn buffers(&self) -> Buffers {
        self.buffers
    }

    fn start(&mut self) -> Result<()> {
        if self.persistent {
            return self.request.start();
        }
        // SAFETY: as for the persistent form.
        unsafe {
            call!(MPI_Ineighbor_alltoallv(
                self.buffers.send.cast(),
                self.destinations.counts.as_ptr(),
                self.destinations.offsets.as_ptr(),
                ffi::RSMPI_DOUBLE,
                self.buffers.receive.cast(),
                self.sources.counts.as_ptr(),
                self.sources.offsets.as_ptr(),
                ffi::RSMPI_DOUBLE,
                self.graph,
                &mut self.request.slots()[0],
            ))
        }
    }

    fn finish(&mut self) -> Result<()> {
        self.request.wait()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        if self.persistent {
            self.request.free()?;
        }
        // SAFETY: the graph is ours, and nothing is pending on it.
        unsafe { call!(MPI_Comm_free(&mut self.graph)) }
    }
}
