//! Communication on the timeline. Peers and roots are ranks of the whole launch.
//!
//! Without a timeline these do nothing. Nor do they where a [`Host`](crate::Host) records: that is
//! the wrappers of MPI, which see each message themselves.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::timeline::{Collective, Communicator, Envelope, Mark, Note};
use profile_format::warning::Cause;

use crate::shared::recorder::{RECORDER, Recorder};
use crate::shared::sync::lock;
use crate::shared::threads::{ThisThread, with_call_stack};
use crate::signal_safe::key::At;
use crate::signal_safe::state::{self, State};

/// A mark has 24 bits for a communicator.
const MAX_COMMUNICATORS: u32 = (1 << 24) - 1;

/// Which way the bytes go, seen from this rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A send or a put.
    Out,
    /// A receive or a get.
    In,
}

/// The number by which messages and collectives name `communicator`, if there is a timeline and it
/// has numbers left.
pub fn define_communicator(communicator: Communicator) -> Option<u32> {
    static DEFINED: AtomicU32 = AtomicU32::new(0);
    let recorder = with_timeline().filter(|_| state::is_running())?;
    let mut notes = lock(&recorder.notes);
    let next = |count| (count < MAX_COMMUNICATORS).then_some(count + 1);
    let number = DEFINED.fetch_update(Relaxed, Relaxed, next).ok()?;
    notes.push(Note::Communicator(communicator));
    recorder.flush.wake();
    Some(number)
}

/// This thread sends a message, or has received one.
#[inline(always)]
pub fn message(direction: Direction, peer: u32, bytes: u64, envelope: Option<Envelope>, at: At) {
    match (direction, envelope) {
        (Direction::Out, None) => mark(Mark::Send { peer, bytes }, at),
        (Direction::In, None) => mark(Mark::Receive { peer, bytes }, at),
        (Direction::Out, Some(envelope)) => mark(Mark::TaggedSend { peer, bytes, envelope }, at),
        (Direction::In, Some(envelope)) => mark(Mark::TaggedReceive { peer, bytes, envelope }, at),
    }
}

/// This thread writes into a window of `peer`, or reads from it.
pub fn one_sided(direction: Direction, peer: u32, bytes: u64, communicator: u32, at: At) {
    match direction {
        Direction::Out => mark(Mark::Put { peer, bytes, communicator }, at),
        Direction::In => mark(Mark::Get { peer, bytes, communicator }, at),
    }
}

/// This thread's innermost region takes part in `collective`.
pub fn collective(collective: Collective, at: At) {
    mark(Mark::Collective(collective), at);
}

/// This thread's innermost region has just completed a collective that did not block.
pub fn collective_completed(communicator: u32, order: u32) {
    mark(Mark::CollectiveCompleted { communicator, order }, At::Now);
}

fn with_timeline() -> Option<&'static Recorder> {
    RECORDER.get().filter(|recorder| recorder.scope.timeline)
}

#[inline(always)]
fn mark(mark: Mark, at: At) {
    let is_written = state::is_quick()
        && ThisThread::get().quickly(|stack| Some(stack.mark_quickly(mark, at))) == Some(true);
    if !is_written {
        mark_slowly(mark, at);
    }
}

#[inline(never)]
fn mark_slowly(mark: Mark, at: At) {
    if let Some(recorder) = with_timeline().filter(|_| state::get() == State::Recording) {
        match with_call_stack(recorder, |stack| stack.mark(mark, at)) {
            Ok(()) => {}
            Err(Cause::Memory) => recorder.warnings.add(Cause::TimelineBuffer, 1),
            // The visit around it has been counted under the same cause.
            Err(_) => {}
        }
    }
}
