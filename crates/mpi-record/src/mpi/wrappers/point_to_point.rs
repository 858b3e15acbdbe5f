//! Sends, receives, matching probes and the starts of persistent requests.

use std::ffi::c_int;
use std::sync::Arc;

use smallvec::SmallVec;

use super::arguments::{Buffer, Mode};
use crate::mpi::call::Call;
use crate::mpi::library::abi::{Arg, Handle};
use crate::mpi::tracking::operation::{Bundle, Known, Operation, Pending};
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
        mode.receive(tracker, context, source.int());
    } else if matches!(mode, Mode::Blocking(_)) && tracker.rounds.is_open() {
        // A rank at the edge of a grid ends its round where the others end theirs.
        tracker.rounds.completed();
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
    if matches!(mode, Mode::Blocking(_)) || tracker.mpi.has_status_of_isendrecv() {
        send(tracker, to.0, to.1, to.2, comm, Mode::Blocking(None));
        return receive(tracker, from.1, comm, mode);
    }
    // Without a status, the arguments must do.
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
    tracker.found_nothing = flag.is_some_and(|flag| flag.read::<c_int>(0) == 0);
    if !tracker.found_nothing && mpi.arrival(status, 0).source >= 0 {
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
            let pending = tracker.post(context, order, tracker.mpi.any_source);
            mode.follow(tracker, pending);
        }
    })
}

/// Open MPI may give a request a new handle when it is started, if its last send is still under way.
#[inline(always)]
pub(super) unsafe fn start(
    call: Call,
    count: Arg,
    requests: Arg,
    next: impl FnOnce() -> c_int,
) -> c_int {
    let (mpi, count) = (call.mpi, if requests.0 == 0 { 0 } else { count.int().max(0) as usize });
    let mut before = SmallVec::<[Handle; 64]>::new();
    for place in 0..count {
        before.push(mpi.handle_in(requests, place));
    }
    call.run(next, |tracker| {
        for (place, &old) in before.iter().enumerate() {
            let new = mpi.handle_in(requests, place);
            if new != old
                && let Some(operation) = tracker.persistent.remove(&old)
            {
                tracker.persistent.insert(new, operation);
            }
            start_one(tracker, new);
        }
    })
}

fn start_one(tracker: &mut Tracker, request: Handle) {
    let pending = match tracker.persistent.get(&request) {
        Some(&Operation::Send(message)) => {
            tracker.send(message);
            Pending::default()
        }
        Some(&Operation::Receive(context, source)) => tracker.start_receive(context, source),
        Some(Operation::Bundle(bundle)) => tracker.start_bundle(&Arc::clone(bundle), false),
        None => return,
    };
    tracker.defer(request, pending);
}
