//! What is saved when a launch is ended early.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

type Save = Box<dyn Fn(&Stop) + Send>;

static SAVES: Mutex<Vec<Save>> = Mutex::new(Vec::new());

/// Why a launch ends early.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stop {
    pub(crate) cause: String,
    /// The one that was open.
    pub(crate) backend: Option<String>,
}

impl Stop {
    pub(super) fn save_results(&self) {
        saves().iter().for_each(|save| save(self));
    }
}

fn saves() -> MutexGuard<'static, Vec<Save>> {
    SAVES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Holds a call of [`on_stop`] in force. Dropping it also ends any later ones.
#[must_use]
pub(crate) struct OnStop(usize);

impl Drop for OnStop {
    fn drop(&mut self) {
        saves().truncate(self.0);
    }
}

/// Has the watchdog's thread call `save` before it ends the process. `save` must not call MPI.
pub(crate) fn on_stop(save: impl Fn(&Stop) + Send + 'static) -> OnStop {
    let mut saves = saves();
    saves.push(Box::new(save));
    OnStop(saves.len() - 1)
}

/// Ends this process with code 1 from any thread, and the launcher then ends the other ranks.
/// Exit handlers are passed over, since MPI's would run beside the main thread.
pub(crate) fn exit_at_once() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(1) }
}
