//! Each backend's MPI calls between two ranks, with nothing around them.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{hint, ptr, slice};

use libloading::os::unix::Library;
use mpi::ffi::*;
use spmv_core::Backend;

type AlltoallvInit = unsafe extern "C" fn(
    *const f64,
    *const c_int,
    *const c_int,
    MPI_Datatype,
    *mut f64,
    *const c_int,
    *const c_int,
    MPI_Datatype,
    MPI_Comm,
    MPI_Info,
    *mut MPI_Request,
) -> c_int;

/// Values before the two send buffers of a shared window. The first is the count of packs.
const HEAD: usize = 16;

pub(crate) struct Exchange {
    backend: Backend,
    peer: c_int,
    /// The count and the offset, on the heap for the persistent collective.
    layout: Box<[c_int; 2]>,
    send: *mut f64,
    receive: *mut f64,
    _memory: [Vec<f64>; 2],
    comm: MPI_Comm,
    requests: [MPI_Request; 2],
    window: MPI_Win,
    group: MPI_Group,
    peers_part: *mut f64,
    done: u64,
}

impl Exchange {
    pub(crate) fn open(backend: Backend, rank: c_int, len: usize) -> Self {
        let mut memory = [vec![0.0; len], vec![0.0; len]];
        // SAFETY: reads constants.
        let mut this = unsafe {
            Self {
                backend,
                peer: 1 - rank,
                layout: Box::new([len as c_int, 0]),
                send: memory[0].as_mut_ptr(),
                receive: memory[1].as_mut_ptr(),
                _memory: memory,
                comm: RSMPI_COMM_NULL,
                requests: [RSMPI_REQUEST_NULL; 2],
                window: RSMPI_WIN_NULL,
                group: RSMPI_GROUP_NULL,
                peers_part: ptr::null_mut(),
                done: 0,
            }
        };
        this.connect(len);
        this
    }

    fn connect(&mut self, len: usize) {
        let Self { peer, layout, send, receive, comm, requests, window, .. } = self;
        let ([count, offset], bytes) = (&**layout, 8 * len as MPI_Aint);
        let place = |pointer: &mut *mut f64| ptr::from_mut(pointer).cast::<c_void>();
        // SAFETY: every buffer holds `len` values until `close`. MPI aborts on an error.
        unsafe {
            let (world, double, info, unweighted) =
                (RSMPI_COMM_WORLD, RSMPI_DOUBLE, RSMPI_INFO_NULL, RSMPI_UNWEIGHTED());
            if matches!(self.backend, Backend::Neighbor | Backend::PersistentNeighbor) {
                MPI_Dist_graph_create_adjacent(
                    world, 1, peer, unweighted, 1, peer, unweighted, info, 0, comm,
                );
            } else {
                MPI_Comm_dup(world, comm);
            }
            let mut both = RSMPI_GROUP_NULL;
            MPI_Comm_group(*comm, &mut both);
            MPI_Group_incl(both, 1, peer, &mut self.group);
            MPI_Group_free(&mut both);
            match self.backend {
                Backend::PersistentP2p => {
                    MPI_Recv_init(
                        receive.cast(),
                        *count,
                        double,
                        *peer,
                        0,
                        *comm,
                        &mut requests[0],
                    );
                    MPI_Send_init(send.cast(), *count, double, *peer, 0, *comm, &mut requests[1])
                }
                Backend::PersistentNeighbor => {
                    let mpi = Library::this();
                    let init = mpi.get::<AlltoallvInit>(c"MPI_Neighbor_alltoallv_init");
                    let init = init
                        .or_else(|_| mpi.get(c"MPIX_Neighbor_alltoallv_init"))
                        .expect("MPI has one");
                    init(
                        *send,
                        count,
                        offset,
                        double,
                        *receive,
                        count,
                        offset,
                        double,
                        *comm,
                        info,
                        &mut requests[0],
                    )
                }
                Backend::Get => MPI_Win_allocate(bytes, 1, info, *comm, place(send), window),
                Backend::Put => MPI_Win_allocate(bytes, 1, info, *comm, place(receive), window),
                Backend::Shared => {
                    MPI_Win_allocate_shared(
                        8 * HEAD as MPI_Aint + 2 * bytes,
                        1,
                        info,
                        *comm,
                        place(send),
                        window,
                    );
                    send.write(0.0);
                    MPI_Win_shared_query(
                        *window,
                        *peer,
                        &mut 0,
                        &mut 0,
                        place(&mut self.peers_part),
                    );
                    MPI_Barrier(*comm)
                }
                _ => 0,
            };
        }
    }

    pub(crate) fn run(&mut self, x: &[f64]) {
        if self.backend == Backend::Shared {
            return self.run_shared(x);
        }
        let Self { peer, send, receive, comm, window, group, .. } = *self;
        let ([count, offset], requests) = (&*self.layout, self.requests.as_mut_ptr());
        // SAFETY: as in `connect`.
        unsafe {
            ptr::copy_nonoverlapping(x.as_ptr(), send, x.len());
            let (send, receive, double) = (send.cast(), receive.cast(), RSMPI_DOUBLE);
            match self.backend {
                Backend::P2p => {
                    MPI_Irecv(receive, *count, double, peer, 0, comm, requests);
                    MPI_Isend(send, *count, double, peer, 0, comm, requests.add(1));
                    MPI_Waitall(2, requests, RSMPI_STATUSES_IGNORE)
                }
                Backend::PersistentP2p => {
                    MPI_Startall(2, requests);
                    MPI_Waitall(2, requests, RSMPI_STATUSES_IGNORE)
                }
                Backend::Neighbor => {
                    MPI_Ineighbor_alltoallv(
                        send, count, offset, double, receive, count, offset, double, comm, requests,
                    );
                    MPI_Wait(requests, RSMPI_STATUS_IGNORE)
                }
                Backend::PersistentNeighbor => {
                    MPI_Start(requests);
                    MPI_Wait(requests, RSMPI_STATUS_IGNORE)
                }
                one_sided => {
                    MPI_Win_post(group, 0, window);
                    MPI_Win_start(group, 0, window);
                    match one_sided {
                        Backend::Get => {
                            MPI_Get(receive, *count, double, peer, 0, *count, double, window)
                        }
                        Backend::Put => {
                            MPI_Put(send, *count, double, peer, 0, *count, double, window)
                        }
                        other => panic!("{other} has no bare loop"),
                    };
                    MPI_Win_complete(window);
                    MPI_Win_wait(window)
                }
            };
        }
    }

    /// With traffic both ways, the peer's pack also says that it has read the exchange before.
    fn run_shared(&mut self, x: &[f64]) {
        let offset = HEAD + self.done as usize % 2 * x.len();
        self.done += 1;
        // SAFETY: each part holds the count and two buffers, and the counts keep their use apart.
        unsafe {
            ptr::copy_nonoverlapping(x.as_ptr(), self.send.add(offset), x.len());
            AtomicU64::from_ptr(self.send.cast()).store(self.done, Ordering::Release);
            while AtomicU64::from_ptr(self.peers_part.cast()).load(Ordering::Acquire) < self.done {
                hint::spin_loop();
            }
            ptr::copy_nonoverlapping(self.peers_part.add(offset), self.receive, x.len());
        }
    }

    pub(crate) fn received(&self) -> &[f64] {
        // SAFETY: the buffer has that length, and no exchange is running.
        unsafe { slice::from_raw_parts(self.receive, self.layout[0] as usize) }
    }

    pub(crate) fn close(mut self) {
        // SAFETY: frees the handles that are not null, none of which is in use.
        unsafe {
            for request in
                self.requests.iter_mut().filter(|request| **request != RSMPI_REQUEST_NULL)
            {
                MPI_Request_free(request);
            }
            if self.window != RSMPI_WIN_NULL {
                MPI_Win_free(&mut self.window);
            }
            MPI_Group_free(&mut self.group);
            MPI_Comm_free(&mut self.comm);
        }
    }
}
