//! Accesses to windows, and the calls that complete them.

use profile_format::exchange::Transfer;
use region_recorder::Direction;

use super::arguments::{Buffer, Mode};
use crate::mpi::library::abi::Arg;
use crate::mpi::tracking::operation::Pending;
use crate::mpi::tracking::tracker::Tracker;

/// A call that both writes and reads is a put and a get. Under `MPI_NO_OP` it only reads.
pub(super) unsafe fn access(
    tracker: &mut Tracker,
    written: Buffer,
    read: Buffer,
    op: Option<Arg>,
    target: Arg,
    win: Arg,
    mode: Mode,
) {
    let (mpi, win) = (tracker.mpi, tracker.mpi.handle(win));
    let context = tracker.windows.entry(win).or_default().context;
    let Some(peer) = context.world_rank(target.int()) else { return };
    let written =
        if op.is_some_and(|op| mpi.handle(op) == mpi.no_op) { Buffer::Nothing } else { written };
    let mut ticket = None;
    for (buffer, transfer, direction) in
        [(written, Transfer::Put, Direction::Out), (read, Transfer::Get, Direction::In)]
    {
        if !matches!(buffer, Buffer::Nothing) {
            let bytes = buffer.block(tracker, 0);
            if let Some(comm) = context.number {
                region_recorder::one_sided(direction, peer, bytes, comm, tracker.starts_at());
            }
            ticket = tracker.count(transfer, peer, bytes).or(ticket);
        }
    }
    let (Some(ticket), Some(window)) = (ticket, tracker.windows.get_mut(&win)) else { return };
    tracker.sets.charge(ticket, std::mem::take(&mut window.opening));
    if let Mode::Nonblocking(_) = mode {
        return mode.follow(tracker, Pending { ticket: Some(ticket), ..Pending::default() });
    }
    if window.accesses.is_none_or(|earlier| !earlier.is_in_set_of(ticket)) {
        window.accesses.inspect(|&earlier| tracker.sets.completed(earlier, false));
        window.accesses = Some(ticket);
        tracker.sets.continues(ticket, false);
    }
    tracker.sets.restarts(ticket);
}

pub(super) fn open_epoch(tracker: &mut Tracker, win: Arg) {
    tracker.opens = Some(tracker.mpi.handle(win));
}

/// One that has no access to complete opens an epoch, as a first fence does.
pub(super) fn synchronize(tracker: &mut Tracker, win: Arg) {
    let window = tracker.windows.get_mut(&tracker.mpi.handle(win));
    match window.and_then(|window| window.accesses.take()) {
        Some(ticket) => tracker.sets.completed(ticket, true),
        None => open_epoch(tracker, win),
    }
}
