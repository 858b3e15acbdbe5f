//! The start and the end of MPI, which are those of the recording.

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use job_env::Launcher;
use profile_format::details::RegionKind;
use region_recorder::{Definition, Key};

use crate::host::recording;
use crate::host::{message, unrecorded};
use crate::mpi::call::{self, Call, Running};
use crate::mpi::export::Symbol;
use crate::mpi::library::abi::Arg;
use crate::mpi::library::{Group, Mpi};
use crate::mpi::section::{self, Published};
use crate::mpi::sites::Site;
use crate::mpi::tracking::communicators::Communicators;
use crate::mpi::tracking::exchanges::Exchanges;
use crate::mpi::tracking::sets::Sets;
use crate::mpi::tracking::tracker::Tracker;
use crate::mpi::tracking::traffic::Traffic;
use crate::mpi::{alignment, losses};

/// How many of `MPI_Init` and `MPI_Session_init` are yet to be finalized.
static STARTS: AtomicU32 = AtomicU32::new(0);

/// A call that starts MPI, or one more session of it.
pub(super) enum Start {
    First(&'static Mpi, &'static Site),
    Further(Call),
}

pub(super) fn begin(symbol: &Symbol, caller: usize) -> Option<Start> {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, Relaxed) {
        return Call::begin(symbol, caller).map(Start::Further);
    }
    unrecorded::note_that_mpi_started();
    let mpi = Mpi::identify().map_err(|name| refuse(name)).ok()?;
    recording::begin().then_some(())?;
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
                let outcome = within(site.key, next);
                match (outcome == 0).then(|| world(mpi)).flatten() {
                    Some(world) => open(mpi, site, world, has_comm_world),
                    None => recording::finish(),
                }
                outcome
            }
        };
        STARTS.fetch_add(u32::from(outcome == 0), Relaxed);
        outcome
    }
}

fn within<T>(key: Option<Key>, work: impl FnOnce() -> T) -> T {
    key.map(region_recorder::enter);
    let outcome = work();
    key.map(region_recorder::leave);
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
    let (traffic, repeated) =
        (&*Box::leak(Box::new(Traffic::new(ranks))), &*Box::leak(Box::default()));
    // Only now, since the program waits for the first save, and resolving names takes time.
    section::publish(Published { library: &mpi.name, traffic, repeated });

    let has_timeline = recording::held().as_ref().is_some_and(|held| held.scope().timeline);
    if has_timeline && has_comm_world {
        let name = Definition::named("mpi-record::align_clocks");
        let site = region_recorder::define(Definition { kind: Some(RegionKind::Startup), ..name });
        within(site.map(|site| Key::new(site, None)), || alignment::at_start(mpi, rank, ranks));
    }
    let mut communicators = Communicators::new(mpi, world, has_timeline);
    if has_comm_world {
        communicators.get(mpi.comm_world);
    }
    let sets = Sets::new(Exchanges::new(repeated));
    let tracker = Mutex::new(Tracker::new(mpi, rank, communicators, traffic, sets, site));
    call::record_from_now(Running { mpi, tracker });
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
    let outcome = call.run(next, |_| ());
    if outcome == 0 && STARTS.fetch_sub(1, Relaxed) == 1 {
        call::stop_recording();
        losses::report();
        recording::end_with_mpi();
    }
    outcome
}

pub(super) fn abort(call: Call, code: Arg, next: impl FnOnce() -> c_int) -> c_int {
    losses::report();
    if let Some(recording) = &*recording::held() {
        recording.abandon(&format!("MPI_Abort with the code {}", code.int()));
    }
    call.run(next, |_| ())
}
