//! What can be wrong with a folder of results.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::display::{count, named_ranks};

/// A file or folder that could not be used as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Damage {
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    pub kind: Harm,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    /// Cut off, malformed, of a newer version, or refused by the operating system.
    Unreadable,
    MissingRanks,
    Stopped,
    MixedLaunches,
    /// Not a result, or a copy of one: nothing is lost by leaving it out.
    Stray,
}

impl Damage {
    pub fn new(path: &Path, kind: Harm, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), kind, cause: format!("{cause:#}") }
    }

    /// Names the ranks below `ranks` that are not among `present`, which is in rising order.
    pub fn missing_ranks(folder: &Path, kind: &str, present: &[u32], ranks: u32) -> Option<Self> {
        let missing =
            Vec::from_iter((0..ranks).filter(|rank| present.binary_search(rank).is_err()));
        let cause = format!(
            "the {kind} file is missing for {}, of {}",
            named_ranks(&missing),
            count(ranks, "rank")
        );
        (!missing.is_empty()).then(|| Self::new(folder, Harm::MissingRanks, cause))
    }

    /// Whether some measurement is missing because of it.
    pub fn loses_data(&self) -> bool {
        !matches!(self.kind, Harm::Stray | Harm::MixedLaunches)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

fn as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
