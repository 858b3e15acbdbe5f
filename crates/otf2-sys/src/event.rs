//! What can happen on a location, and the record that each event becomes.

use std::ffi::c_int;
use std::ptr::null_mut;

use crate::communicators::CommunicatorId;
use crate::definitions::{Definitions, RegionId};
use crate::ffi;

/// Something that happened on a location.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// It entered a region.
    Enter(RegionId),
    /// It left one.
    Leave(RegionId),
    /// It sent to this rank so many bytes.
    Send(u32, u64),
    /// It received from this rank so many bytes.
    Receive(u32, u64),
    /// The innermost region has a parameter of this name and text.
    Text(&'a str, &'a str),
    /// The innermost region has a parameter of this name and number.
    Number(&'a str, u64),
    /// It sent a message with this tag.
    TaggedSend(Transfer, u32),
    /// It received one.
    TaggedReceive(Transfer, u32),
    /// It wrote into a window on the transfer's communicator.
    Put(Transfer),
    /// It read from one.
    Get(Transfer),
    /// It began a blocking collective.
    CollectiveBegin,
    /// It ended that.
    CollectiveEnd(Collective),
    /// It started a non-blocking collective, whose request has this number.
    CollectiveRequest(u64),
    /// It completed that.
    CollectiveComplete(Collective, u64),
}

/// Data that goes to or comes from another rank.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// Where it travels.
    pub communicator: CommunicatorId,
    /// The other rank, as that communicator numbers it.
    pub peer: u32,
    /// Its size.
    pub bytes: u64,
}

/// One rank's part in a collective operation.
#[derive(Clone, Copy, Debug)]
pub struct Collective {
    /// What it does.
    pub operation: Operation,
    /// Whom it is among.
    pub communicator: CommunicatorId,
    /// Its root.
    pub root: Root,
    /// The bytes that this rank gives.
    pub sent: u64,
    /// The bytes that it gets.
    pub received: u64,
}

/// A collective operation, in the order of `OTF2_CollectiveOp`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "MPI defines them")]
#[rustfmt::skip]
pub enum Operation {
    Barrier, Bcast, Gather, Gatherv, Scatter, Scatterv, Allgather, Allgatherv, Alltoall, Alltoallv,
    Alltoallw, Allreduce, Reduce, ReduceScatter, Scan, Exscan, ReduceScatterBlock,
}

/// The root of a collective operation.
#[derive(Clone, Copy, Debug)]
pub enum Root {
    /// The operation has none.
    None,
    /// This rank, as the communicator numbers it.
    Rank(u32),
    /// On an intercommunicator, the writing rank itself.
    ThisRank,
    /// On an intercommunicator, another rank of its own group.
    ThisGroup,
}

impl Root {
    fn number(self) -> u32 {
        match self {
            Self::Rank(rank) => rank,
            Self::None => ffi::UNDEFINED,
            Self::ThisRank => ffi::COLLECTIVE_ROOT_SELF,
            Self::ThisGroup => ffi::COLLECTIVE_ROOT_THIS_GROUP,
        }
    }
}

impl Event<'_> {
    /// Adds to `definitions` what it refers to.
    ///
    /// # Safety
    /// `writer` is an open writer of events.
    pub(crate) unsafe fn write(
        self,
        writer: ffi::Handle,
        time: u64,
        definitions: &mut Definitions,
    ) -> c_int {
        use ffi::*;
        let (none, world) = (null_mut(), CommunicatorId::WORLD.0);
        // SAFETY: the caller vouches for the writer, and the list of attributes may be null.
        unsafe {
            match self {
                Self::Enter(region) => write_enter(writer, none, time, region.0),
                Self::Leave(region) => write_leave(writer, none, time, region.0),
                Self::Send(peer, bytes) => {
                    write_mpi_send(writer, none, time, peer, world, 0, bytes)
                }
                Self::Receive(peer, bytes) => {
                    write_mpi_recv(writer, none, time, peer, world, 0, bytes)
                }
                Self::Text(name, text) => {
                    let name = definitions.parameter(name, PARAMETER_TYPE_STRING);
                    write_parameter_string(writer, none, time, name, definitions.string(text))
                }
                Self::Number(name, value) => {
                    let name = definitions.parameter(name, PARAMETER_TYPE_UINT64);
                    write_parameter_unsigned_int(writer, none, time, name, value)
                }
                Self::TaggedSend(Transfer { communicator, peer, bytes }, tag) => {
                    write_mpi_send(writer, none, time, peer, communicator.0, tag, bytes)
                }
                Self::TaggedReceive(Transfer { communicator, peer, bytes }, tag) => {
                    write_mpi_recv(writer, none, time, peer, communicator.0, tag, bytes)
                }
                Self::Put(Transfer { communicator, peer, bytes }) => {
                    let (window, access) = definitions.communicators.access(communicator);
                    write_rma_put(writer, none, time, window, peer, bytes, access)
                }
                Self::Get(Transfer { communicator, peer, bytes }) => {
                    let (window, access) = definitions.communicators.access(communicator);
                    write_rma_get(writer, none, time, window, peer, bytes, access)
                }
                Self::CollectiveBegin => write_collective_begin(writer, none, time),
                Self::CollectiveEnd(Collective {
                    operation,
                    communicator,
                    root,
                    sent,
                    received,
                }) => {
                    let (op, comm, root) = (operation as u8, communicator.0, root.number());
                    write_collective_end(writer, none, time, op, comm, root, sent, received)
                }
                Self::CollectiveRequest(id) => write_collective_request(writer, none, time, id),
                Self::CollectiveComplete(it, id) => {
                    let (op, comm, root) =
                        (it.operation as u8, it.communicator.0, it.root.number());
                    let Collective { sent, received, .. } = it;
                    write_collective_complete(
                        writer, none, time, op, comm, root, sent, received, id,
                    )
                }
            }
        }
    }
}
