//! Waits, tests and `MPI_Request_free`. These read the requests before MPI has checked them.

use std::ffi::c_int;

use smallvec::SmallVec;

use crate::mpi::call::Call;
use crate::mpi::library::abi::{Arg, Handle, Status};
use crate::mpi::tracking::operation::Operation;
use crate::mpi::tracking::tracker::{REQUESTS_STARTED, Tracker};

/// Up to this many requests, a call allocates nothing. A 27-point stencil has 52.
const ON_STACK: usize = 64;

/// Where a call says which requests it completed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Completed {
    /// All of them, if there is no flag or it is set.
    All(Option<Arg>),
    /// The one at this index, unless it is `MPI_UNDEFINED`. A test has a flag too.
    Any(Arg, Option<Arg>),
    /// This many, at these indices.
    Several(Arg, Arg),
}

#[inline(always)]
pub(super) unsafe fn complete(
    call: Call,
    count: Arg,
    requests: Arg,
    completed: Completed,
    statuses: Arg,
    next: impl FnOnce(Arg) -> c_int,
) -> c_int {
    let (mpi, started) = (call.mpi, REQUESTS_STARTED.get());
    let count = if requests.0 == 0 { 0 } else { count.int().max(0) as usize };
    // MPI overwrites the handles of those that it completes.
    let mut handles = SmallVec::<[Handle; ON_STACK]>::new();
    for place in 0..count {
        handles.push(mpi.handle_in(requests, place));
    }
    let mut spare = SmallVec::<[Status; ON_STACK]>::new();
    if statuses == mpi.status_ignore && count > ON_STACK && !matches!(completed, Completed::Any(..))
    {
        spare.reserve(count);
    }
    let are_ours = statuses == mpi.status_ignore;
    let statuses = mpi.status_or(statuses, spare.as_mut_ptr());
    let mut outcome = next(statuses);
    let waited = Waited { handles: &handles, started, requests, statuses };
    if are_ours && outcome == 0 && mpi.hides_errors_in_statuses() && call.is_of("MPI_Waitall") {
        outcome = waited.raise_hidden_error(&call);
    }
    call.end(|tracker| match outcome {
        0 => waited.settle(tracker, completed, false),
        _ => waited.settle_after_error(tracker, completed, outcome),
    });
    outcome
}

#[derive(Clone, Copy)]
struct Waited<'a> {
    handles: &'a [Handle],
    started: u64,
    requests: Arg,
    statuses: Arg,
}

impl Waited<'_> {
    /// Open MPI's `MPI_Waitall` raises a persistent request's error only if it is given no statuses
    /// (its issue 13432). The program gave none, so we raise what ours have hidden.
    #[inline(always)]
    unsafe fn raise_hidden_error(&self, call: &Call) -> c_int {
        for (place, &handle) in self.handles.iter().enumerate() {
            let error = call.mpi.arrival(self.statuses, place).error;
            if error != 0 && call.mpi.handle_in(self.requests, place) == handle {
                let Some(Some(comm)) = call.track(|tracker| communicator_of(tracker, handle))
                else {
                    continue;
                };
                call.mpi.raise(comm, error);
                return call.mpi.error_in_status;
            }
        }
        0
    }

    #[inline(always)]
    unsafe fn settle(&self, tracker: &mut Tracker, completed: Completed, has_errors: bool) {
        let index = |indices: Arg, place| indices.read::<c_int>(place) as usize;
        let done = match completed {
            Completed::All(Some(flag)) if flag.read::<c_int>(0) == 0 => 0,
            Completed::All(_) => self.handles.len(),
            Completed::Any(at, _) => usize::from(index(at, 0) < self.handles.len()),
            Completed::Several(done, _) => done.read::<c_int>(0).max(0) as usize,
        };
        for status in 0..done {
            let request = match completed {
                Completed::All(_) => status,
                Completed::Any(indices, _) | Completed::Several(_, indices) => {
                    index(indices, status)
                }
            };
            self.complete_one(tracker, request, Some(status), has_errors);
        }
        match completed {
            // With no active request, MPI says so and has found all that there is.
            Completed::Several(done, _) => tracker.found_nothing = done.read::<c_int>(0) == 0,
            Completed::All(Some(flag)) | Completed::Any(_, Some(flag)) => polled(tracker, flag),
            _ => {}
        }
    }

    /// A request is over if MPI has freed it. Its message arrived only if its status says so.
    #[cold]
    unsafe fn settle_after_error(self, tracker: &mut Tracker, completed: Completed, error: c_int) {
        let has_statuses = error == tracker.mpi.error_in_status;
        if has_statuses && matches!(completed, Completed::Several(..)) {
            return self.settle(tracker, completed, true);
        }
        for (place, &handle) in self.handles.iter().enumerate() {
            let has_status = has_statuses && matches!(completed, Completed::All(_));
            let is_freed = tracker.mpi.handle_in(self.requests, place) != handle;
            if is_freed || has_status && tracker.mpi.arrival(self.statuses, place).error == 0 {
                self.complete_one(tracker, place, has_status.then_some(place), true);
            }
        }
    }

    #[inline(always)]
    unsafe fn complete_one(
        &self,
        tracker: &mut Tracker,
        request: usize,
        status: Option<usize>,
        has_errors: bool,
    ) {
        let Some(&handle) = self.handles.get(request) else { return };
        // A send has no entry.
        let pending = tracker.requests.take(handle, self.started).unwrap_or_default();
        match pending.is_unrelated {
            true => tracker.rounds.completed_unrelated(),
            false => tracker.rounds.completed(),
        }
        let mpi = tracker.mpi;
        let arrival = || Some(mpi.arrival(self.statuses, status?));
        tracker.finish(pending, || arrival().filter(|it| !has_errors || it.error == 0));
    }
}

/// That of a persistent request, or `MPI_COMM_WORLD` if the program has freed it.
#[cold]
fn communicator_of(tracker: &Tracker, request: Handle) -> Option<Handle> {
    let context = match tracker.persistent.get(&request)? {
        Operation::Send(message) => message.context,
        Operation::Receive(context, _) => *context,
        Operation::Bundle(bundle) => bundle.collective?.0,
    };
    Some(tracker.communicators.handle_of(context).unwrap_or(tracker.mpi.comm_world))
}

pub(super) unsafe fn polled(tracker: &mut Tracker, flag: Arg) {
    tracker.found_nothing = flag.read::<c_int>(0) == 0;
}

pub(super) unsafe fn free(tracker: &mut Tracker, request: Arg) {
    if request.0 == 0 {
        return;
    }
    let request = tracker.mpi.handle_in(request, 0);
    if tracker.persistent.remove(&request).is_none() {
        tracker.rounds.let_go();
    }
    if let Some(pending) = tracker.requests.take(request, REQUESTS_STARTED.get()) {
        tracker.finish(pending, || None);
    }
}
