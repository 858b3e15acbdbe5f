//! Sends, receives, matching probes and the starts of persistent requests.

use std::ffi::c_int;
use std::sync::Arc;

use super::arguments::{Buffer, Mode};
use crate::mpi::call::Call;
use crate::mpi::library::abi::Arg;
use crate::mpi::tracking::operation::{Bundle, Known, Operation};
use crate::mpi::tracking::tracker::Tracker;

/// A buffer, a rank and a tag.
type Half = (Buffer, Arg, Arg);

#[inline(always)]
unsafe fn known(tracker: &mut Tracker, (buffer, rank, tag): Half, comm: Arg) -> Option<Known> {
    let context = tracker.communicators.context(tracker.mpi.handle(comm));
    let peer = context.world_rank(rank.int())?;
    Some(Known { context, peer, tag: tag.int(), bytes: buffer.block(tracker, 0) })
}

#[inline(always)]
pub(super) unsafe fn send(
    tracker: &mut Tracker,
    buffer: Buffer,
    dest: Arg,
    tag: Arg,
    comm: Arg,
    mode: Mode,
) {
    if let Some(message) = known(tracker, (buffer, dest, tag), comm) {
        mode.send(tracker, message);
    }
}

#[inline(always)]
pub(super) unsafe fn receive(tracker: &mut Tracker, source: Arg, comm: Arg, mode: Mode) {
    if source.int() >= 0 || source.int() == tracker.mpi.any_source {
        let context = tracker.communicators.context(tracker.mpi.handle(comm));
        mode.receive(tracker, context);
    }
}

/// Its status says nothing, and its size must be the sender's.
pub(super) unsafe fn receive_partitions(tracker: &mut Tracker, from: Half, comm: Arg, mode: Mode) {
    let receives = Vec::from_iter(known(tracker, from, comm));
    mode.bundle(tracker, Bundle { receives, ..Bundle::default() });
}

#[inline(always)]
pub(super) unsafe fn send_receive(
    tracker: &mut Tracker,
    to: Half,
    from: Half,
    comm: Arg,
    mode: Mode,
) {
    if let Mode::Blocking(_) = mode {
        send(tracker, to.0, to.1, to.2, comm, Mode::Blocking(None));
        return receive(tracker, from.1, comm, mode);
    }
    // MPICH 4.0 leaves the status of `MPI_Isendrecv` empty, so the arguments must do.
    let [sends, receives] = [to, from].map(|half| Vec::from_iter(known(tracker, half, comm)));
    mode.bundle(tracker, Bundle { collective: None, sends, receives });
}

/// A probe takes the message, so the receive's place in the order is the probe's.
pub(super) unsafe fn matched(
    tracker: &mut Tracker,
    comm: Arg,
    flag: Option<Arg>,
    message: Arg,
    status: Arg,
) {
    let mpi = tracker.mpi;
    if flag.is_none_or(|flag| flag.read::<c_int>(0) != 0) && mpi.arrival(status, 0).source >= 0 {
        let matched = (tracker.communicators.context(mpi.handle(comm)), tracker.next_order());
        tracker.matched.insert(mpi.handle_in(message, 0), matched);
    }
}

/// It reads `message` before MPI has checked it.
pub(super) unsafe fn receive_matched(
    call: Call,
    message: Arg,
    mode: Mode,
    next: impl FnOnce() -> c_int,
) -> c_int {
    let handle = (message.0 != 0).then(|| call.mpi.handle_in(message, 0));
    let matched = call.track(|tracker| tracker.matched.remove(&handle?)).flatten();
    call.run(next, |tracker| {
        if let Some((context, order)) = matched {
            let pending = tracker.post(context, order);
            mode.follow(tracker, pending);
        }
    })
}

pub(super) unsafe fn start(tracker: &mut Tracker, count: Arg, requests: Arg) {
    for place in 0..count.int().max(0) as usize {
        let request = tracker.mpi.handle_in(requests, place);
        match tracker.persistent.get(&request) {
            Some(&Operation::Send(message)) => {
                let pending = tracker.start_send(message);
                tracker.defer(request, pending);
            }
            Some(&Operation::Receive(context)) => {
                let pending = tracker.start_receive(context);
                tracker.defer(request, pending);
            }
            Some(Operation::Bundle(bundle)) => {
                let pending = tracker.start_bundle(&Arc::clone(bundle), false);
                tracker.defer(request, pending);
            }
            None => {}
        }
    }
}
