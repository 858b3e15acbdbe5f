//! One call of the program's, from before MPI's own function to after it.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, PoisonError};

use region_recorder::ThisThread;

use crate::host::stacks::{self, Above};
use crate::mpi::export::Symbol;
use crate::mpi::function::Function;
use crate::mpi::library::Mpi;
use crate::mpi::polling::Polling;
use crate::mpi::sites::{self, Site};
use crate::mpi::tracking::tracker::Tracker;

/// How often a call from a callback tries for the tracker before it goes without.
const TRIES: usize = 10_000;

/// What the wrappers share while MPI runs.
pub(crate) struct Running {
    pub(crate) mpi: &'static Mpi,
    pub(crate) tracker: Mutex<Tracker>,
}

/// Null while calls are passed on unrecorded.
static RUNNING: AtomicPtr<Running> = AtomicPtr::new(ptr::null_mut());

pub(crate) fn record_from_now(running: &'static Running) {
    RUNNING.store(ptr::from_ref(running).cast_mut(), Release);
}

pub(crate) fn stop_recording() {
    RUNNING.store(ptr::null_mut(), Relaxed);
}

#[inline(always)]
pub(crate) fn running() -> Option<&'static Running> {
    // SAFETY: it is null or leaked.
    unsafe { RUNNING.load(Acquire).as_ref() }
}

/// Where a thread is, for its samples.
#[derive(Debug)]
pub(crate) struct Whereabouts {
    call: AtomicPtr<Site>,
    /// Whether its last call was a test or a probe that found nothing.
    is_polling: AtomicBool,
}

impl Whereabouts {
    /// The call that it is in.
    #[inline(always)]
    pub(crate) fn call(&self) -> Option<&'static Site> {
        // SAFETY: it is null or leaked.
        unsafe { self.call.load(Relaxed).as_ref() }
    }

    #[inline(always)]
    pub(crate) fn set_call(&self, site: Option<&'static Site>) {
        self.call.store(site.map_or(ptr::null(), ptr::from_ref).cast_mut(), Relaxed);
    }

    pub(crate) fn is_polling(&self) -> bool {
        self.is_polling.load(Relaxed)
    }
}

/// The calling thread's. It lasts only as long as that thread.
pub(crate) fn whereabouts() -> &'static Whereabouts {
    &Thread::current().whereabouts
}

struct Thread {
    recorder: Cell<Option<ThisThread>>,
    whereabouts: Whereabouts,
    polling: Polling,
    /// The Fortran call whose binding has not reached the C function yet, and where it returns to.
    fortran: Cell<Option<(&'static Function, usize)>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { recorder: Cell::new(None), whereabouts: Whereabouts { call: AtomicPtr::new(ptr::null_mut()), is_polling: AtomicBool::new(false) }, polling: Polling::new(), fortran: Cell::new(None) }
    };
}

impl Thread {
    /// Finding a library's thread-local value takes a call, so a wrapper does it once.
    #[inline(always)]
    fn current() -> &'static Self {
        // SAFETY: it has no destructor, and the reference cannot leave its thread.
        THREAD.with(|thread| unsafe { &*ptr::from_ref(thread) })
    }

    /// Hundreds of wrappers share this and `leave`. They take words, so a `Call` stays in registers.
    #[inline(never)]
    fn enter(&self, site: &Site) -> u64 {
        match (site.key, self.recorder.get()) {
            (Some(key), Some(recorder)) => recorder.enter(key),
            (Some(_), None) => self.enter_first(site),
            (None, _) => region_recorder::ticks(),
        }
    }

    #[cold]
    #[inline(never)]
    fn enter_first(&self, site: &Site) -> u64 {
        self.recorder.set(Some(ThisThread::get()));
        self.enter(site)
    }

    #[inline(never)]
    fn leave(&self, site: &Site, bytes: u64) -> u64 {
        match (site.key, self.recorder.get()) {
            (Some(key), Some(recorder)) => recorder.leave_moving(key, bytes),
            _ => region_recorder::ticks(),
        }
    }

    /// Returns when the wait began that this test goes on with.
    #[inline(never)]
    fn enter_test(&self, site: &Site, entered: u64) -> u64 {
        let waited = self.polling.enter(entered, self.whereabouts.is_polling());
        if let (1.., Some(_), Some(recorder)) = (waited, site.key, self.recorder.get()) {
            recorder.backdate(waited);
        }
        entered - waited
    }

    /// Whether a new call comes from a callback of `outer`. An error handler may instead have left
    /// that by `longjmp`, and then it ends now.
    #[cold]
    fn is_still_in(&self, outer: &Site) -> bool {
        let has_jumped = outer.return_address != 0
            && matches!(stacks::above(outer.return_address), Above::Absent);
        if has_jumped {
            self.leave(outer, 0);
        }
        !has_jumped
    }

    /// The site to record a call at. MPI's calls of its own functions have none, and neither has a
    /// call that another tool passes on, but those from the program's callbacks do.
    #[inline(always)]
    fn site(&self, symbol: &Symbol, caller: usize) -> Option<&'static Site> {
        let function = symbol.function;
        let (caller, is_nested) = match self.fortran.get() {
            Some((called, caller)) if ptr::eq(called, function) => {
                self.fortran.set(None);
                (caller, false)
            }
            _ => (caller, self.whereabouts.call().is_some()),
        };
        if is_nested && symbol.is_profiling_name {
            return None;
        }
        Some(sites::at(function, caller)).filter(|site| !(is_nested && site.is_in_mpi))
    }
}

/// The site of a call that starts MPI, before there is anything to track.
pub(crate) fn first_site(symbol: &Symbol, caller: usize) -> Option<&'static Site> {
    Thread::current().site(symbol, caller)
}

/// Lets MPI's Fortran binding convert the arguments and call the C function, where the call is
/// recorded. So it counts once whichever name the binding calls, and at the program's own site.
#[inline(always)]
pub(crate) fn from_fortran(symbol: &Symbol, caller: usize, binding: impl FnOnce()) {
    let thread = Thread::current();
    let outer = thread.fortran.replace(Some((symbol.function, caller)));
    binding();
    // A binding may return at once, as Open MPI's does from a wait for no requests.
    if thread.fortran.get().is_some()
        && let Some(call) = Call::begin(symbol, caller)
    {
        call.end(|_| ());
    }
    thread.fortran.set(outer);
}

pub(crate) struct Call {
    pub(crate) mpi: &'static Mpi,
    tracker: &'static Mutex<Tracker>,
    site: &'static Site,
    thread: &'static Thread,
    is_large: bool,
    /// The call whose callback makes this one.
    outer: Option<&'static Site>,
    entered: u64,
}

impl Call {
    /// Enters the call's region, unless the call is to be passed on unrecorded.
    #[inline(always)]
    pub(crate) fn begin(symbol: &Symbol, caller: usize) -> Option<Self> {
        let Running { mpi, tracker } = running()?;
        let thread = Thread::current();
        let site = thread.site(symbol, caller)?;
        let outer = thread.whereabouts.call().filter(|outer| thread.is_still_in(outer));
        thread.whereabouts.set_call(Some(site));
        let mut entered = thread.enter(site);
        if site.function.polls {
            entered = thread.enter_test(site, entered);
        }
        Some(Self { mpi, tracker, site, thread, is_large: symbol.is_large, outer, entered })
    }

    /// Calls MPI, and has `track` note what it did if it succeeded.
    #[inline(always)]
    pub(crate) fn run(
        self,
        next: impl FnOnce() -> c_int,
        track: impl FnOnce(&mut Tracker),
    ) -> c_int {
        let outcome = next();
        self.end(|tracker| {
            if outcome == 0 {
                track(tracker);
            }
        });
        outcome
    }

    #[inline(always)]
    pub(crate) fn is_of(&self, function: &str) -> bool {
        self.site.function.name == function
    }

    /// For what must be noted before MPI may give a handle to another thread.
    #[inline(always)]
    pub(crate) fn track<T>(&self, track: impl FnOnce(&mut Tracker) -> T) -> Option<T> {
        self.lock().map(|mut tracker| track(&mut tracker))
    }

    /// Leaves the call's region.
    #[inline(always)]
    pub(crate) fn end(self, track: impl FnOnce(&mut Tracker)) {
        match self.lock() {
            Some(mut tracker) => {
                track(&mut tracker);
                let left = self.thread.leave(self.site, tracker.sent_bytes);
                self.thread.whereabouts.is_polling.store(tracker.found_nothing, Relaxed);
                if tracker.found_nothing {
                    self.thread.polling.leave_in_vain(left);
                }
                tracker.end_call(self.entered, left);
            }
            None => _ = self.thread.leave(self.site, 0),
        }
        self.thread.whereabouts.set_call(self.outer);
        std::mem::forget(self);
    }

    #[inline(always)]
    fn lock(&self) -> Option<MutexGuard<'static, Tracker>> {
        let mut tracker = match self.outer.is_some() {
            false => self.tracker.lock().unwrap_or_else(PoisonError::into_inner),
            true => lock_from_callback(self.tracker)?,
        };
        tracker.begin_call(self.site, self.is_large);
        Some(tracker)
    }
}

/// A call ends in this way when the program's error handler throws a C++ exception through it.
impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        self.thread.leave(self.site, 0);
        self.thread.whereabouts.set_call(self.outer);
    }
}

/// A callback may hold a lock of MPI's that the tracker's holder waits for, and a signal's handler
/// may have interrupted the holder itself.
#[cold]
fn lock_from_callback(tracker: &Mutex<Tracker>) -> Option<MutexGuard<'_, Tracker>> {
    (0..TRIES).find_map(|_| tracker.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
}
