//! Accesses to windows, and the calls that complete them.

use profile_format::exchange::Transfer;
use region_recorder::Direction;

use super::arguments::Buffer;
use crate::mpi::library::abi::Arg;
use crate::mpi::tracking::tracker::Tracker;

/// A call that both writes and reads is a put and a get. Under `MPI_NO_OP` it only reads.
pub(super) unsafe fn access(
    tracker: &mut Tracker,
    written: Buffer,
    read: Buffer,
    op: Option<Arg>,
    target: Arg,
    win: Arg,
) {
    let (mpi, win) = (tracker.mpi, tracker.mpi.handle(win));
    let context = tracker.windows.get(&win).copied().unwrap_or_default();
    let Some(peer) = context.world_rank(target.int()) else { return };
    let written =
        if op.is_some_and(|op| mpi.handle(op) == mpi.no_op) { Buffer::Nothing } else { written };
    for (buffer, transfer, direction) in
        [(written, Transfer::Put, Direction::Out), (read, Transfer::Get, Direction::In)]
    {
        if !matches!(buffer, Buffer::Nothing) {
            let bytes = buffer.block(tracker, 0);
            if let Some(comm) = context.number {
                region_recorder::one_sided(direction, peer, bytes, comm, tracker.starts_at());
            }
            tracker.transfer(transfer, peer, bytes);
        }
    }
    tracker.rounds.continues();
}

/// One that has no access to complete opens an epoch, as a first fence does.
pub(super) fn synchronize(tracker: &mut Tracker) {
    if tracker.rounds.is_open() {
        tracker.rounds.completed();
    }
}
