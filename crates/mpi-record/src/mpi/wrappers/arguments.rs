//! The groups of arguments that many calls have.

use std::ffi::c_int;

use crate::mpi::library::abi::{Arg, Handle};
use crate::mpi::losses::Loss;
use crate::mpi::tracking::communicators::Context;
use crate::mpi::tracking::operation::{Bundle, Known, Operation, Pending};
use crate::mpi::tracking::tracker::Tracker;

/// What a call sends or receives.
#[derive(Clone, Copy, Debug)]
pub(super) enum Buffer {
    Nothing,
    /// A count and a datatype.
    One(Arg, Arg),
    /// The same for each rank or neighbour.
    Each(Arg, Arg),
    /// A count for each, and one datatype.
    Varying(Arg, Arg),
    /// A count and a datatype for each.
    Typed(Arg, Arg),
    /// A number of partitions, the `MPI_Count` of each, and a datatype.
    Partitioned(Arg, Arg, Arg),
}

impl Buffer {
    /// The bytes for the rank or neighbour at `place`.
    #[inline(always)]
    pub(super) unsafe fn block(self, tracker: &Tracker, place: usize) -> u64 {
        let (mpi, is_large) = (tracker.mpi, tracker.is_large);
        let count_in = |counts: Arg| match is_large {
            true => counts.read::<i64>(place),
            false => counts.read::<i32>(place).into(),
        };
        let count = match self {
            Self::Nothing => 0,
            Self::One(count, _) | Self::Each(count, _) if is_large => count.0 as i64,
            Self::One(count, _) | Self::Each(count, _) => count.int().into(),
            Self::Varying(counts, _) | Self::Typed(counts, _) => count_in(counts),
            Self::Partitioned(parts, count, _) => (count.0 as i64).wrapping_mul(parts.int().into()),
        };
        // With a count of zero, MPI may accept a datatype that it would not tell the size of.
        let datatype = match self {
            Self::Nothing => return 0,
            _ if count <= 0 => return 0,
            Self::One(_, it) | Self::Each(_, it) | Self::Varying(_, it) => mpi.handle(it),
            Self::Partitioned(.., datatype) => mpi.handle(datatype),
            Self::Typed(_, datatypes) => mpi.handle_in(datatypes, place),
        };
        mpi.type_size(datatype).wrapping_mul(count as u64)
    }

    /// All its bytes, in a collective of `ranks`.
    pub(super) unsafe fn total(self, tracker: &Tracker, ranks: u32) -> u64 {
        match self {
            Self::Each(..) => self.block(tracker, 0).wrapping_mul(ranks.into()),
            Self::Varying(..) | Self::Typed(..) => (0..ranks as usize)
                .map(|place| self.block(tracker, place))
                .fold(0, u64::wrapping_add),
            _ => self.block(tracker, 0),
        }
    }
}

/// How an operation ends.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mode {
    /// Within its call, which may fill in a status.
    Blocking(Option<Arg>),
    /// With the request that this points to.
    Nonblocking(Arg),
    /// Likewise, each time that the request is started.
    Persistent(Arg),
}

impl Mode {
    #[inline(always)]
    pub(super) unsafe fn send(self, tracker: &mut Tracker, message: Known) {
        if let Self::Persistent(request) = self {
            return keep(tracker, request, Operation::Send(message));
        }
        tracker.send(message);
        self.follow(tracker, Pending::default());
    }

    #[inline(always)]
    pub(super) unsafe fn receive(self, tracker: &mut Tracker, context: Context, source: c_int) {
        if let Self::Persistent(request) = self {
            return keep(tracker, request, Operation::Receive(context, source));
        }
        let pending = tracker.start_receive(context, source);
        self.follow(tracker, pending);
    }

    pub(super) unsafe fn bundle(self, tracker: &mut Tracker, bundle: Bundle) {
        if let Self::Persistent(request) = self {
            return keep(tracker, request, Operation::Bundle(bundle.into()));
        }
        let pending = tracker.start_bundle(&bundle, matches!(self, Self::Blocking(_)));
        self.follow(tracker, pending);
    }

    /// For an operation that moves no message, so that a wait for it counts for no exchange.
    #[inline(always)]
    pub(super) unsafe fn unrelated(self, tracker: &mut Tracker) {
        if let Self::Nonblocking(_) = self {
            self.follow(tracker, Pending { is_unrelated: true, ..Pending::default() });
        }
    }

    /// Follows an operation that has been started to its end.
    #[inline(always)]
    pub(super) unsafe fn follow(self, tracker: &mut Tracker, pending: Pending) {
        let mpi = tracker.mpi;
        match self {
            Self::Blocking(status) => {
                if pending.receive.is_some() {
                    tracker.rounds.completed();
                }
                tracker.finish(pending, || Some(mpi.arrival(status?, 0)));
            }
            Self::Nonblocking(request) | Self::Persistent(request) => {
                tracker.defer(mpi.handle_in(request, 0), pending);
            }
        }
    }
}

unsafe fn keep(tracker: &mut Tracker, request: Arg, operation: Operation) {
    let request = tracker.mpi.handle_in(request, 0);
    let table = &mut tracker.persistent;
    let growth = (table.capacity() + 4) * size_of::<(Handle, Operation)>();
    if table.len() < table.capacity() || Loss::Request.has_room_for(growth) {
        table.insert(request, operation);
    }
}
