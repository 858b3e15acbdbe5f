//! Waits, tests and `MPI_Request_free`. These read the requests before MPI has checked them.

use std::ffi::c_int;

use smallvec::SmallVec;

use crate::mpi::call::Call;
use crate::mpi::library::abi::{Arg, Handle, Status};
use crate::mpi::tracking::tracker::{REQUESTS_STARTED, Tracker};

/// Up to this many requests, a call allocates nothing. A 27-point stencil has 52.
const ON_STACK: usize = 64;

/// Where a call says which requests it completed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Completed {
    /// All of them, if there is no flag or it is set.
    All(Option<Arg>),
    /// The one at this index, unless it is `MPI_UNDEFINED`.
    Any(Arg),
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
    if statuses == mpi.status_ignore && count > ON_STACK && !matches!(completed, Completed::Any(_))
    {
        spare.reserve(count);
    }
    let statuses = mpi.status_or(statuses, spare.as_mut_ptr());
    let outcome = next(statuses);
    let waited = Waited { handles: &handles, started, requests, statuses };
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
    #[inline(always)]
    unsafe fn settle(&self, tracker: &mut Tracker, completed: Completed, has_errors: bool) {
        let index = |indices: Arg, place| indices.read::<c_int>(place) as usize;
        let done = match completed {
            Completed::All(Some(flag)) if flag.read::<c_int>(0) == 0 => 0,
            Completed::All(_) => self.handles.len(),
            Completed::Any(at) => usize::from(index(at, 0) < self.handles.len()),
            Completed::Several(done, _) => done.read::<c_int>(0).max(0) as usize,
        };
        for status in 0..done {
            let request = match completed {
                Completed::All(_) => status,
                Completed::Any(indices) | Completed::Several(_, indices) => index(indices, status),
            };
            self.complete_one(tracker, request, Some(status), has_errors);
        }
        // A test that finds nothing still takes time from the exchange that it drives.
        if done == 0 {
            let mut pending = self.handles.iter().take(ON_STACK);
            let pending = pending.find_map(|&handle| tracker.requests.get(handle, self.started));
            pending
                .and_then(|pending| pending.ticket)
                .inspect(|&ticket| tracker.sets.touch(ticket));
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
        if let Some(pending) = tracker.requests.take(handle, self.started) {
            let mpi = tracker.mpi;
            let arrival = || Some(mpi.arrival(self.statuses, status?));
            tracker.complete(pending, || arrival().filter(|it| !has_errors || it.error == 0));
        }
    }
}

pub(super) unsafe fn free(tracker: &mut Tracker, request: Arg) {
    if request.0 != 0 {
        let request = tracker.mpi.handle_in(request, 0);
        tracker.persistent.remove(&request);
        if let Some(pending) = tracker.requests.take(request, REQUESTS_STARTED.get()) {
            tracker.complete(pending, || None);
        }
    }
}
