//! The start and the end of MPI, which are those of the recording.

use std::ffi::c_int;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, OnceLock};

use job_env::Launcher;
use profile_format::profile::Region;
use profile_format::profile::RegionKind;
use region_recorder::Key;

use super::generated::SYMBOLS;
use crate::host::recording;
use crate::host::{lock, message, regions, unrecorded};
use crate::mpi::call::{self, Call, Running};
use crate::mpi::export::Symbol;
use crate::mpi::library::abi::Arg;
use crate::mpi::library::{Group, Mpi};
use crate::mpi::section::{self, Published};
use crate::mpi::sites::Site;
use crate::mpi::tracking::communicators::Communicators;
use crate::mpi::tracking::patterns::Patterns;
use crate::mpi::tracking::rounds::Rounds;
use crate::mpi::tracking::tracker::Tracker;
use crate::mpi::tracking::traffic::Traffic;
use crate::mpi::{alignment, losses};

/// How many of `MPI_Init` and `MPI_Session_init` are yet to be finalized.
static STARTS: AtomicU32 = AtomicU32::new(0);

static SHARED: OnceLock<Running> = OnceLock::new();

/// A call that starts MPI, or one more session of it.
pub(super) enum Start {
    First(&'static Mpi, &'static Site),
    Further(Call),
    /// After all sessions have ended.
    Anew(&'static Running, &'static Site),
}

pub(super) fn begin(symbol: &Symbol, caller: usize) -> Option<Start> {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, Relaxed) {
        return match call::running() {
            Some(_) => Call::begin(symbol, caller).map(Start::Further),
            None => Some(Start::Anew(SHARED.get()?, call::first_site(symbol, caller)?)),
        };
    }
    unrecorded::note_that_mpi_started();
    let mpi = Mpi::identify().map_err(|name| refuse(name)).ok()?;
    if !recording::begin() {
        return None;
    }
    Some(Start::First(mpi, call::first_site(symbol, caller)?))
}

fn refuse(library: &str) {
    message::print_for_all(format_args!(
        "this program is built for another MPI, {library}, and runs unrecorded. Programs for Open \
         MPI, MPICH and the MPIs that are compatible with MPICH can be recorded."
    ));
}

pub(super) fn init(start: Start, next: impl FnOnce() -> c_int) -> c_int {
    start.run(next, true, Mpi::world_group)
}

pub(super) unsafe fn session_init(
    start: Start,
    session: Arg,
    next: impl FnOnce() -> c_int,
) -> c_int {
    // Another session may follow the end of this one.
    recording::keep_until_exit();
    start.run(next, false, |mpi| mpi.world_group_of(mpi.handle_in(session, 0)))
}

impl Start {
    fn run(
        self,
        next: impl FnOnce() -> c_int,
        has_comm_world: bool,
        world: impl FnOnce(&Mpi) -> Option<Group>,
    ) -> c_int {
        let outcome = match self {
            Self::Further(call) => call.run(next, |_| ()),
            Self::First(mpi, site) => {
                let outcome = within(site, site.key, next);
                match if outcome == 0 { world(mpi) } else { None } {
                    Some(world) => open(mpi, site, world, has_comm_world),
                    None => recording::finish(),
                }
                outcome
            }
            Self::Anew(shared, site) => {
                let outcome = within(site, site.key, next);
                if let Some(world) = if outcome == 0 { world(shared.mpi) } else { None } {
                    lock(&shared.tracker).communicators.start_anew(world);
                    call::record_from_now(shared);
                }
                outcome
            }
        };
        STARTS.fetch_add(u32::from(outcome == 0), Relaxed);
        outcome
    }
}

/// What the thread does meanwhile is no sample, and the threads that it makes are MPI's.
fn within<T>(site: &'static Site, region: Option<Key>, work: impl FnOnce() -> T) -> T {
    call::whereabouts().set_call(Some(site));
    if let Some(region) = region {
        region_recorder::enter(region);
    }
    let outcome = work();
    regions::leave(region);
    call::whereabouts().set_call(None);
    outcome
}

fn open(mpi: &'static Mpi, site: &'static Site, world: Group, has_comm_world: bool) {
    if has_comm_world && !mpi.has_known_status() {
        refuse(&mpi.name);
        return recording::finish();
    }
    let (rank, ranks) = (world.rank(), world.size());
    warn_if_alone(mpi, ranks);
    if !recording::open(rank, ranks) {
        return recording::finish();
    }
    let (traffic, patterns) =
        (&*Box::leak(Box::new(Traffic::new(ranks))), &*Box::leak(Box::default()));
    // Only now, since the program waits for the first save, and resolving names takes time.
    section::publish(Published { library: &mpi.name, traffic, patterns });

    let has_timeline = recording::held().as_ref().is_some_and(|held| held.scope().timeline);
    if has_timeline && has_comm_world {
        let region =
            Region { kind: Some(RegionKind::Startup), ..Region::named("mpi-record::align_clocks") };
        let key = region_recorder::define(region).map(|site| Key::new(site, None));
        within(site, key, || alignment::at_start(mpi, rank, ranks));
    }
    // A signal handler may not ask the loader for it.
    for abort in SYMBOLS.iter().filter(|symbol| symbol.function.name == "MPI_Abort") {
        abort.next(site.return_address, []);
    }
    let mut communicators = Communicators::new(mpi, world, has_timeline);
    if has_comm_world {
        communicators.get(mpi.comm_world);
    }
    let rounds = Rounds::new(Patterns::new(patterns));
    let tracker = Mutex::new(Tracker::new(mpi, rank, communicators, traffic, rounds, site));
    call::record_from_now(SHARED.get_or_init(|| Running { mpi, tracker }));
}

/// Under another MPI's launcher, each process takes itself for the whole launch.
fn warn_if_alone(mpi: &Mpi, ranks: u32) {
    let launched = Launcher::detect().and_then(|launcher| launcher.ranks().ok()?).unwrap_or(1);
    if ranks == 1 && launched > 1 {
        message::print_for_all(format_args!(
            "this program is built for another MPI than its launcher, {}, so each of its \
             {launched} processes runs alone and is recorded as a launch of one rank. Start it \
             with that MPI's own mpiexec.",
            mpi.name
        ));
    }
}

pub(super) fn finalize(call: Call, next: impl FnOnce() -> c_int) -> c_int {
    alignment::at_end();
    end_session(call, next)
}

pub(super) fn end_session(call: Call, next: impl FnOnce() -> c_int) -> c_int {
    // No later call will complete the last round of a rank that only sends.
    call.track(|tracker| {
        if tracker.rounds.is_open() {
            tracker.rounds.close(tracker.site);
        }
    });
    let outcome = call.run(next, |_| ());
    if outcome == 0 && STARTS.fetch_sub(1, Relaxed) == 1 {
        call::stop_recording();
        losses::report();
        recording::end_with_mpi();
    }
    outcome
}

/// PETSc calls it from a signal handler, so it neither allocates nor locks.
pub(super) fn abort(code: Arg) {
    region_recorder::save_before_abort(code.int());
}

/// The standard's levels: 0 stops profiling, 1 starts it, and others mean nothing to us.
pub(super) fn control(level: Arg) {
    match (level.int(), &*recording::held()) {
        (0, Some(recording)) => recording.pause(),
        (1, Some(recording)) => recording.resume(),
        _ => {}
    }
}
