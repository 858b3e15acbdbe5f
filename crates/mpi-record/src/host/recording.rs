//! This library's hold on the recording. It begins when MPI starts or the program marks a region,
//! so that the shells and tools that a job runs leave nothing behind.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use region_recorder::{Recording, Settings};

use crate::host::margins;
use crate::host::message::{self, NAME};

static SETTINGS: OnceLock<Option<Settings>> = OnceLock::new();
static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);
static OUTLIVES_MPI: AtomicBool = AtomicBool::new(false);
static IS_FORKED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

extern "C" fn on_load() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Relaxed);
    }
    margins::note_load();
    // SAFETY: the handler only writes an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// A forked child may find any lock of ours held by a thread that it does not have.
pub(crate) fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

/// Begins it the first time, and says whether that worked.
pub(crate) fn begin() -> bool {
    let begin = || {
        let settings = Settings::from_env(NAME)?;
        if settings.is_enabled() {
            *held() = Some(Recording::begin(&settings)?);
            margins::note_begin();
            crate::start_sources(&settings);
        }
        Ok(settings)
    };
    SETTINGS.get_or_init(|| begin().map_err(give_up).ok().filter(Settings::is_enabled)).is_some()
}

/// Those of the recording, once it has begun.
pub(crate) fn settings() -> Option<&'static Settings> {
    SETTINGS.get()?.as_ref()
}

/// Claims this rank's files, and says whether that worked.
pub(crate) fn open(rank: u32, ranks: u32) -> bool {
    let (Some(Some(settings)), Some(recording)) = (SETTINGS.get(), &*held()) else { return false };
    recording.open(&settings.clone().rank(rank, ranks)).map_err(give_up).is_ok()
}

fn give_up(error: region_recorder::Error) {
    message::print(format_args!("{error}. The program runs unrecorded."));
}

pub(crate) fn held() -> MutexGuard<'static, Option<Recording>> {
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A program that marks regions may do so after `MPI_Finalize` too.
pub(crate) fn keep_until_exit() {
    OUTLIVES_MPI.store(true, Relaxed);
}

pub(crate) fn end_with_mpi() {
    // SAFETY: the handler lives as long as the process. It runs before the recorder's own.
    if !OUTLIVES_MPI.load(Relaxed) || unsafe { libc::atexit(finish) } != 0 {
        finish();
        margins::note_end();
    }
}

pub(crate) extern "C" fn finish() {
    crate::stop_sources();
    let recording = held().take();
    if let Some(Err(error)) = recording.map(Recording::finish) {
        message::print(error);
    }
}
