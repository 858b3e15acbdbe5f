//! Finds out, without MPI, what each rank is doing, and picks one rank to report a stall.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::stop::Stop;
use crate::ranges;

const IN_PRODUCT: &str = "product";
const ELSEWHERE: &str = "elsewhere";
const HEARTBEAT: &str = "heartbeat";
const REPORT: &str = "report";

static CURRENT: Mutex<Option<StatusFiles>> = Mutex::new(None);

/// Names the folder, this launch's alone, through which its ranks learn of each other from now on.
/// Ranks that do not share it take each other for silent.
pub(crate) fn share_status_in(launch_folder: &Path, rank: u32, ranks: u32) {
    let files = StatusFiles { folder: launch_folder.join(".stall"), rank, ranks };
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    *current = (ranks > 1).then_some(files);
}

/// A hidden folder, made only when a stage takes long. Where it cannot be written, the launch must
/// still end, so errors are passed over. All files but the report are empty, and fit a full disk.
#[derive(Clone)]
pub(super) struct StatusFiles {
    folder: PathBuf,
    rank: u32,
    ranks: u32,
}

/// The file which says that a rank is alive and waiting. Dropping it removes the file.
pub(super) struct Waiting(PathBuf);

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// What the ranks say of themselves.
#[derive(Default)]
pub(super) struct Statuses {
    silent: Vec<usize>,
    in_product: Vec<usize>,
    elsewhere: Vec<usize>,
}

impl StatusFiles {
    /// Nothing for a lone rank, and before MPI has started.
    pub(super) fn current() -> Option<Self> {
        CURRENT.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn create(&self, name: &str) -> std::io::Result<File> {
        fs::create_dir_all(&self.folder).and_then(|()| File::create(self.folder.join(name)))
    }

    pub(super) fn say_waiting(&self, in_product: bool) -> Waiting {
        let name = format!("{}.{}", self.rank, if in_product { IN_PRODUCT } else { ELSEWHERE });
        let _ = self.create(&name);
        Waiting(self.folder.join(name))
    }

    /// Tells the ranks that wait for this one that it is still at work.
    pub(super) fn send_heartbeat(&self) {
        let _ = self.create(HEARTBEAT).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// The time of the latest heartbeat, by its sender's clock.
    pub(super) fn heartbeat(&self) -> Option<SystemTime> {
        // Opening it makes NFS ask the server.
        File::open(self.folder.join(HEARTBEAT)).ok()?.metadata().ok()?.modified().ok()
    }

    /// Whether this rank is the first to see the stall, and so has to report it.
    pub(super) fn claim_report(&self) -> bool {
        let claim = File::create_new(self.folder.join(REPORT));
        !claim.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }

    pub(super) fn is_report_claimed(&self) -> bool {
        self.folder.join(REPORT).exists()
    }

    pub(super) fn write_report(&self, stop: &Stop) {
        let _ = fs::write(self.folder.join(REPORT), serde_json::json!(stop).to_string());
    }

    pub(super) fn report(&self) -> Option<Stop> {
        serde_json::from_slice(&fs::read(self.folder.join(REPORT)).ok()?).ok()
    }

    pub(super) fn statuses(&self) -> Statuses {
        let mut statuses = Statuses::default();
        for rank in 0..self.ranks as usize {
            let is_at = |place| self.folder.join(format!("{rank}.{place}")).exists();
            match () {
                () if is_at(IN_PRODUCT) => statuses.in_product.push(rank),
                () if is_at(ELSEWHERE) => statuses.elsewhere.push(rank),
                () => statuses.silent.push(rank),
            }
        }
        statuses
    }

    /// Removes the files, and the launch's folder if it holds nothing else.
    pub(super) fn remove(&self) {
        if fs::remove_dir_all(&self.folder).is_ok() {
            let _ = self.folder.parent().map(fs::remove_dir);
        }
    }
}

impl Statuses {
    pub(super) fn has_silent_rank(&self) -> bool {
        !self.silent.is_empty()
    }

    pub(super) fn in_words(&self) -> String {
        let groups = [
            (&self.silent, "silent (stopped, dead or cut off)"),
            (&self.in_product, "stuck in an exchange"),
            (&self.elsewhere, "waiting outside an exchange"),
        ];
        let groups = groups.iter().filter(|(ranks, _)| !ranks.is_empty());
        let groups = groups.map(|(ranks, state)| format!("{} {state}", ranges::ranks(ranks)));
        groups.collect::<Vec<_>>().join("; ")
    }
}
