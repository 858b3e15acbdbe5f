//! Making and freeing communicators and windows. The frees run before MPI has checked anything.

use crate::mpi::library::abi::Arg;
use crate::mpi::tracking::tracker::Tracker;

pub(super) unsafe fn duplicated(tracker: &mut Tracker, parent: Arg, new: Arg) {
    let (mpi, name) = (tracker.mpi, tracker.site.function.name);
    tracker.communicators.add_duplicate(mpi.handle(parent), mpi.handle_in(new, 0), name);
}

pub(super) unsafe fn derived(tracker: &mut Tracker, parent: Arg, new: Arg) {
    let (mpi, name) = (tracker.mpi, tracker.site.function.name);
    tracker.communicators.add_derived(mpi.handle(parent), mpi.handle_in(new, 0), name);
}

pub(super) unsafe fn formed(tracker: &mut Tracker, new: Arg) {
    tracker.communicators.add_formed(tracker.mpi.handle_in(new, 0), tracker.site.function.name);
}

pub(super) unsafe fn free_communicator(tracker: &mut Tracker, comm: Arg) {
    if comm.0 != 0 {
        tracker.communicators.remove(tracker.mpi.handle_in(comm, 0));
    }
}

pub(super) unsafe fn window(tracker: &mut Tracker, comm: Arg, win: Arg) {
    let context = tracker.communicators.context(tracker.mpi.handle(comm));
    tracker.windows.insert(tracker.mpi.handle_in(win, 0), context);
}

pub(super) unsafe fn free_window(tracker: &mut Tracker, win: Arg) {
    if win.0 != 0 {
        tracker.windows.remove(&tracker.mpi.handle_in(win, 0));
    }
}
