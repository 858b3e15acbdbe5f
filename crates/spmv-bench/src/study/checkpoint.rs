//! A rank's results so far, saved as they come, and where the watchdog can reach them.

use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use profile_format::conditions::CpuWait;
use profile_format::study::{BackendOutcome, Round, Status, Study};
use profile_format::{Plain, SavePace};
use spmv_core::ErrorKind;

use crate::results::Results;
use crate::terminal;
use crate::watchdog::{self, Stop};
use crate::world::World;

/// Often enough that a killed job loses little.
const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
/// More than a trial takes as JSON.
const TRIAL_BYTES: usize = 256;
/// Likewise for what a study says of its launch, its calibration included.
const HEADING_BYTES: usize = 16 << 10;
const LARGEST_RESERVE: usize = 4 << 20;

pub(super) struct Checkpoint {
    study: Mutex<Study>,
    saving: Mutex<Saving>,
    pub(super) results: Results,
}

struct Saving {
    pace: SavePace,
    /// When the next save is due, once there has been one.
    due: Option<Instant>,
    /// Disk space that is given up for the last save, should a timeline have taken all the rest.
    reserve: Option<File>,
    has_warned: bool,
    /// Set by the last save. After a signal the main thread runs on for a moment, and must not undo it.
    is_final: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Checkpoint {
    /// For a study that will have about this many trials.
    pub(super) fn new(study: Study, results: Results, trials: usize) -> Self {
        let saving = Saving {
            pace: SavePace::new(SHORTEST_PERIOD, study.origin.ranks),
            due: None,
            reserve: results.reserve(LARGEST_RESERVE.min(HEADING_BYTES + trials * TRIAL_BYTES)),
            has_warned: false,
            is_final: false,
        };
        Self { study: study.into(), saving: saving.into(), results }
    }

    /// Not to be held across a call to MPI while the watchdog may want it.
    pub(super) fn study(&self) -> MutexGuard<'_, Study> {
        lock(&self.study)
    }

    /// `cpu_wait` covers all rounds so far.
    pub(super) fn add_round(&self, round: Round, allreduce_s: f64, cpu_wait: Option<CpuWait>) {
        let mut study = self.study();
        study.conditions.allreduces_s.push(allreduce_s);
        study.conditions.cpu_wait = cpu_wait;
        study.rounds.push(round);
    }

    /// Whether there has been a save.
    pub(super) fn has_begun(&self) -> bool {
        lock(&self.saving).due.is_some()
    }

    /// Fails the backend at `place` if `error` came from one of its own calls.
    pub(super) fn blame(&self, place: usize, error: &anyhow::Error) {
        if error.downcast_ref::<spmv_core::Error>().is_some_and(|it| it.kind() == ErrorKind::Mpi) {
            exclude(&mut self.study().backends[place], Status::Failed, error.to_string());
        }
    }

    fn write(&self, saving: &Saving) -> Result<()> {
        if saving.is_final {
            return Ok(());
        }
        // A copy, so that the watchdog is not kept waiting for a slow disk.
        let study = self.study().clone();
        self.results.save(&study)
    }

    /// Collective. A save that fails is warned of once, and the study goes on.
    pub(super) fn save(&self, world: &World) {
        watchdog::using(None);
        let began = Instant::now();
        let saved = self.write(&lock(&self.saving));
        let saved = world.agree(saved);
        let mut saving = lock(&self.saving);
        // The vote has made this the slowest rank's time.
        saving.pace.save_took(began.elapsed());
        saving.due = Some(Instant::now() + saving.pace.period());
        if let Err(error) = saved
            && !std::mem::replace(&mut saving.has_warned, true)
        {
            terminal::warn(world, format_args!("{error}; the study goes on, and will try again"));
        }
    }

    /// Collective.
    pub(super) fn save_if_due(&self, world: &World) {
        let is_due = lock(&self.saving).due.is_none_or(|due| Instant::now() >= due);
        if world.max(u32::from(is_due)) == 1 {
            self.save(world);
        }
    }

    /// The last save.
    pub(super) fn finish(&self) -> Result<()> {
        let mut saving = lock(&self.saving);
        saving.reserve = None;
        let saved = self.write(&saving);
        saving.is_final = true;
        saved
    }

    /// Saves the finished rounds of a launch that is about to end. No backend is blamed for it.
    pub(super) fn stop(&self, stop: &Stop) {
        if !self.study().complete {
            self.study().stopped = Some(stop.cause.clone());
            self.study().conditions.stopped_in = stop.backend.clone();
        }
        if let Err(error) = self.finish() {
            eprintln!("warning: {}", Plain(format_args!("{error:#}")));
        }
    }
}

/// Leaves a backend out from now on.
pub(super) fn exclude(outcome: &mut BackendOutcome, status: Status, reason: String) {
    // One that has opened before is not unsupported.
    outcome.status = if outcome.verified { Status::Failed } else { status };
    (outcome.reason, outcome.verified) = (Some(reason), false);
}
