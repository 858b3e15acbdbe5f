//! Finds out, without MPI, what each rank is doing, and picks one rank to say so.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::ranges;

const IN_PRODUCT: &str = "product";
const ELSEWHERE: &str = "elsewhere";
const ANNOUNCEMENT: &str = "announcement";

/// What all ranks are told of a stall.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stall {
    pub(crate) backend: Option<String>,
    pub(crate) message: String,
}

/// A hidden folder, made only when a rank has long been quiet. Where it cannot be written, the
/// launch must still end, so errors are passed over.
pub(super) struct StatusFiles {
    folder: PathBuf,
    rank: u32,
    ranks: u32,
}

/// A rank's word that it is alive and waiting. Dropping takes it back.
pub(super) struct Answer(PathBuf);

impl Answer {
    pub(super) fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

impl StatusFiles {
    pub(super) fn new(launch_folder: &Path, rank: u32, ranks: u32) -> Self {
        Self { folder: launch_folder.join(".stall"), rank, ranks }
    }

    pub(super) fn answer(&self, in_product: bool) -> Answer {
        let place = if in_product { IN_PRODUCT } else { ELSEWHERE };
        let file = self.folder.join(format!("{}.{place}", self.rank));
        let _ = fs::create_dir_all(&self.folder).and_then(|()| File::create(&file));
        Answer(file)
    }

    /// Whether this rank is the first to call it, and so has to speak.
    pub(super) fn call(&self) -> bool {
        let claim = File::create_new(self.folder.join(ANNOUNCEMENT));
        !claim.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }

    pub(super) fn is_called(&self) -> bool {
        self.folder.join(ANNOUNCEMENT).exists()
    }

    pub(super) fn announce(&self, stall: &Stall) {
        let _ = fs::write(self.folder.join(ANNOUNCEMENT), serde_json::json!(stall).to_string());
    }

    pub(super) fn announcement(&self) -> Option<Stall> {
        serde_json::from_slice(&fs::read(self.folder.join(ANNOUNCEMENT)).ok()?).ok()
    }

    /// Who answered what, in words.
    pub(super) fn tally(&self) -> String {
        let (mut stuck, mut waiting, mut silent) = (Vec::new(), Vec::new(), Vec::new());
        for rank in 0..self.ranks as usize {
            let is_at = |place| self.folder.join(format!("{rank}.{place}")).exists();
            match () {
                () if is_at(IN_PRODUCT) => stuck.push(rank),
                () if is_at(ELSEWHERE) => waiting.push(rank),
                () => silent.push(rank),
            }
        }
        let groups = [
            (silent, "silent (stopped, dead or cut off)"),
            (stuck, "stuck in an exchange"),
            (waiting, "waiting between exchanges"),
        ];
        let groups = groups.iter().filter(|(ranks, _)| !ranks.is_empty());
        let groups = groups.map(|(ranks, state)| format!("{} {state}", ranges::ranks(ranks)));
        groups.collect::<Vec<_>>().join("; ")
    }
}
