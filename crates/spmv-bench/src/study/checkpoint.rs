//! A rank's results so far, where the watchdog can reach them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use profile_format::study::{BackendOutcome, Status, Study};

use crate::results::Results;
use crate::watchdog::{self, Stall};
use crate::world::World;

pub(super) struct Checkpoint<'a> {
    study: Mutex<Study>,
    pub(super) results: &'a Results,
}

impl<'a> Checkpoint<'a> {
    pub(super) fn new(study: Study, results: &'a Results) -> Self {
        Self { study: Mutex::new(study), results }
    }

    /// Not to be held across a call to MPI while the watchdog runs.
    pub(super) fn study(&self) -> MutexGuard<'_, Study> {
        self.study.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Collective.
    pub(super) fn save(&self, world: &World) -> Result<()> {
        watchdog::suspect(None);
        let saved = self.results.save(&*self.study());
        world.agree(saved)
    }

    /// Saves the finished rounds of a launch that is about to be ended.
    pub(super) fn rescue(&self, stall: &Stall) {
        let mut study = self.study();
        (study.complete, study.stopped) = (false, Some(stall.message.clone()));
        let is_suspect = |name: &String| Some(name) == stall.backend.as_ref();
        if let Some(outcome) = study.backends.iter_mut().find(|it| is_suspect(&it.name)) {
            exclude(outcome, Status::Failed, stall.message.clone());
        }
        if let Err(error) = self.results.save(&*study) {
            eprintln!("warning: {error:#}");
        }
    }
}

pub(super) fn exclude(outcome: &mut BackendOutcome, status: Status, reason: String) {
    // One that has opened before is not unsupported.
    outcome.status = if outcome.verified { Status::Failed } else { status };
    (outcome.reason, outcome.verified) = (Some(reason), false);
}
