//! How a run had ended when its profile was written.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Plain;

/// How a run had ended when its profile was written. It displays as a clause about one rank.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ending {
    /// The file is the one written when the recording began, and holds nothing of the run.
    Started,
    /// The file is a periodic save: the rank crashed or was killed after it, or is still running.
    Running,
    /// The recording was finished in good order.
    #[default]
    Finished,
    /// A signal arrived.
    Signal {
        /// Its name, such as `SIGTERM`.
        name: String,
    },
    /// The program panicked.
    Panic,
    /// The program exited without finishing the recording.
    Exit {
        /// Its exit status, where the C library tells it.
        status: Option<i32>,
    },
    /// The program gave up, as before `MPI_Abort`.
    Abandoned {
        /// In the program's words.
        reason: String,
    },
    /// An ending that a later release has added.
    #[serde(other)]
    Unknown,
}

impl Ending {
    /// The value of [`Profile::stopped`](crate::profile::Profile::stopped).
    pub fn stopped(&self) -> Option<&str> {
        match self {
            Self::Started | Self::Running | Self::Finished | Self::Unknown => None,
            Self::Signal { name: cause } | Self::Abandoned { reason: cause } => Some(cause),
            Self::Panic => Some("panic"),
            Self::Exit { .. } => Some("the program called exit"),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started => f.write_str("it died before its first save, or has only just started"),
            Self::Running => {
                f.write_str("it crashed or was killed after its last save, or is still running")
            }
            Self::Finished => f.write_str("it finished"),
            Self::Signal { name } => write!(f, "it was stopped by {}", Plain(name)),
            Self::Panic => f.write_str("it panicked"),
            Self::Exit { status: Some(status) } => write!(f, "it called exit with status {status}"),
            Self::Exit { status: None } => f.write_str("it called exit"),
            Self::Abandoned { reason } => write!(f, "it gave up: {}", Plain(reason)),
            Self::Unknown => f.write_str("it ended in a way that only a later release knows"),
        }
    }
}
