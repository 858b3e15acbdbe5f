//! Collectives: the bytes that a rank gives and gets, and a neighbourhood's messages.

use std::ffi::c_int;
use std::sync::Arc;

use profile_format::timeline::{self, Collective};

use super::arguments::{Buffer, Mode};
use crate::mpi::library::abi::Arg;
use crate::mpi::library::topology::Neighbors;
use crate::mpi::tracking::communicators::Context;
use crate::mpi::tracking::operation::{Bundle, Known, NEIGHBOR_TAG};
use crate::mpi::tracking::tracker::Tracker;

/// This rank's place in a collective.
#[derive(Clone, Copy)]
struct Place {
    context: Context,
    rank: usize,
    size: u32,
    /// How many ranks it exchanges data with: the other group, in an intercommunicator.
    partners: u32,
    is_inter: bool,
}

impl Place {
    #[inline(always)]
    fn of(tracker: &mut Tracker, comm: Arg) -> Self {
        let comm = tracker.communicators.get(tracker.mpi.handle(comm));
        Self {
            context: comm.context,
            rank: comm.rank as usize,
            size: comm.size,
            partners: comm.remote_size.unwrap_or(comm.size),
            is_inter: comm.remote_size.is_some(),
        }
    }

    /// The bytes of the root's side and of this rank's own block, which may be in place.
    unsafe fn rooted(
        self,
        tracker: &Tracker,
        root: Arg,
        at_root: Buffer,
        (address, own): (Option<Arg>, Buffer),
    ) -> (u64, u64) {
        let root = root.int();
        let is_root = root == if self.is_inter { tracker.mpi.root } else { self.rank as c_int };
        let all = if is_root { at_root.total(tracker, self.partners) } else { 0 };
        let own = match address {
            _ if root < 0 => 0,
            // A broadcast has one buffer, which its root only gives.
            None if is_root => 0,
            Some(address) if address == tracker.mpi.in_place => at_root.block(tracker, self.rank),
            _ => own.block(tracker, 0),
        };
        (all, own)
    }

    fn bundle(
        self,
        operation: timeline::Operation,
        root: Option<u32>,
        sent: u64,
        received: u64,
    ) -> Bundle {
        let (communicator, order, is_blocking) = (0, 0, true);
        let it = Collective { operation, communicator, order, root, sent, received, is_blocking };
        Bundle { collective: Some((self.context, it)), ..Bundle::default() }
    }

    fn with_messages(
        self,
        operation: timeline::Operation,
        sends: Vec<Known>,
        receives: Vec<Known>,
    ) -> Bundle {
        let total =
            |messages: &[Known]| messages.iter().map(|it| it.bytes).fold(0, u64::wrapping_add);
        let collective = self.bundle(operation, None, total(&sends), total(&receives));
        Bundle { sends, receives, ..collective }
    }

    /// Without a timeline there are only the bytes to count, unless the request is persistent.
    #[inline(always)]
    unsafe fn record(
        self,
        tracker: &mut Tracker,
        operation: timeline::Operation,
        root: Option<u32>,
        (sent, received): (u64, u64),
        mode: Mode,
    ) {
        match (self.context.number, mode) {
            (None, Mode::Blocking(_) | Mode::Nonblocking(_)) => {
                tracker.count_collective(sent, received);
                mode.unrelated(tracker);
            }
            _ => mode.bundle(tracker, self.bundle(operation, root, sent, received)),
        }
    }

    fn world_root(self, tracker: &Tracker, root: Arg) -> Option<u32> {
        let is_this_rank = root.int() == tracker.mpi.root;
        is_this_rank.then_some(tracker.rank).or(self.context.world_rank(root.int()))
    }
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub(super) unsafe fn from_root(
    tracker: &mut Tracker,
    operation: timeline::Operation,
    sends: Buffer,
    receive_address: Option<Arg>,
    receives: Buffer,
    root: Arg,
    comm: Arg,
    mode: Mode,
) {
    let place = Place::of(tracker, comm);
    let (sent, received) = place.rooted(tracker, root, sends, (receive_address, receives));
    let root = place.world_root(tracker, root);
    place.record(tracker, operation, root, (sent, received), mode);
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub(super) unsafe fn to_root(
    tracker: &mut Tracker,
    operation: timeline::Operation,
    send_address: Arg,
    sends: Buffer,
    receives: Buffer,
    root: Arg,
    comm: Arg,
    mode: Mode,
) {
    let place = Place::of(tracker, comm);
    let (received, sent) = place.rooted(tracker, root, receives, (Some(send_address), sends));
    let root = place.world_root(tracker, root);
    place.record(tracker, operation, root, (sent, received), mode);
}

pub(super) unsafe fn among_all(
    tracker: &mut Tracker,
    operation: timeline::Operation,
    send_address: Option<Arg>,
    sends: Buffer,
    receives: Buffer,
    comm: Arg,
    mode: Mode,
) {
    let place = Place::of(tracker, comm);
    let received = receives.total(tracker, place.partners);
    let sent = match sends {
        _ if send_address != Some(tracker.mpi.in_place) => sends.total(tracker, place.partners),
        Buffer::One(..) => receives.block(tracker, place.rank),
        _ => received,
    };
    place.record(tracker, operation, None, (sent, received), mode);
}

/// `MPI_Alltoallv` and `MPI_Alltoallw`, whose blocks that are not empty are a halo's messages.
pub(super) unsafe fn between_peers(
    tracker: &mut Tracker,
    operation: timeline::Operation,
    send_address: Arg,
    sends: Buffer,
    receives: Buffer,
    comm: Arg,
    mode: Mode,
) {
    let place = Place::of(tracker, comm);
    let context = place.context.off_the_timeline();
    let messages = |buffer: Buffer| {
        let mut messages = Vec::new();
        for rank in 0..place.partners {
            let bytes = buffer.block(tracker, rank as usize);
            if let (1.., Some(peer)) = (bytes, context.world_rank(rank as c_int)) {
                messages.push(Known { context, peer, tag: NEIGHBOR_TAG, bytes });
            }
        }
        messages
    };
    let sends = messages(if send_address == tracker.mpi.in_place { receives } else { sends });
    let receives = messages(receives);
    mode.bundle(tracker, place.with_messages(operation, sends, receives));
}

/// Its counts are for the rank's own group, in an intercommunicator too.
pub(super) unsafe fn reduce_scatter(
    tracker: &mut Tracker,
    operation: timeline::Operation,
    blocks: Buffer,
    comm: Arg,
    mode: Mode,
) {
    let place = Place::of(tracker, comm);
    let (sent, received) = (blocks.total(tracker, place.size), blocks.block(tracker, place.rank));
    place.record(tracker, operation, None, (sent, received), mode);
}

pub(super) unsafe fn among_neighbors(
    tracker: &mut Tracker,
    sends: Buffer,
    receives: Buffer,
    comm: Arg,
    mode: Mode,
) {
    let (mpi, place) = (tracker.mpi, Place::of(tracker, comm));
    let (comm, context) = (mpi.handle(comm), place.context);
    let ask = || Arc::new(Neighbors::of(mpi, comm, place.rank as u32).unwrap_or_default());
    let neighbors = Arc::clone(tracker.communicators.get(comm).neighbors.get_or_insert_with(ask));
    let messages = |buffer: Buffer, blocks: &[(usize, c_int)]| {
        Vec::from_iter(blocks.iter().filter_map(|&(block, rank)| {
            let peer = context.world_rank(rank)?;
            Some(Known { context, peer, tag: NEIGHBOR_TAG, bytes: buffer.block(tracker, block) })
        }))
    };
    let sends = messages(sends, &neighbors.destinations);
    let receives = messages(receives, &neighbors.sources);
    mode.bundle(tracker, place.with_messages(timeline::Operation::Neighborhood, sends, receives));
}
