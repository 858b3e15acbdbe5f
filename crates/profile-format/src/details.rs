//! What a profile file holds besides the [`Profile`].
//!
//! It lies under a key of its own, `details`, which a reader of the first release passes over.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::conditions::CpuWait;
use crate::document::{self, Document, Error, Origin};
use crate::mpi_calls::MpiCalls;
use crate::profile::Profile;
use crate::text::Plain;
use crate::warning::Warning;

/// All of the file `rank-<rank>.profile.json`.
///
/// ```
/// use profile_format::Document;
/// use profile_format::details::{Details, FullProfile};
/// use profile_format::profile::Profile;
///
/// let mut details = Details::default();
/// details.startup_s = 0.5;
/// let profile = Profile { elapsed_s: 2.0, ..Profile::default() };
/// let folder = tempfile::tempdir()?;
/// let path = FullProfile { profile, details: Some(details) }.save(folder.path())?;
/// assert_eq!(FullProfile::load(&path)?.running_s(), 1.5);
/// assert_eq!(Profile::load(&path)?.elapsed_s, 2.0);
/// # Ok::<(), profile_format::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FullProfile {
    /// The call trees.
    #[serde(rename = "data")]
    pub profile: Profile,
    /// Nothing in a file of the first release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
}

impl FullProfile {
    /// The whole that every share of this rank is a part of: its elapsed time without start-up,
    /// shut-down and pauses.
    pub fn running_s(&self) -> f64 {
        let apart = |details: &Details| details.startup_s + details.shutdown_s + details.paused_s;
        (self.profile.elapsed_s - self.details.as_ref().map_or(0.0, apart)).max(0.0)
    }

    /// The contents of the file.
    pub fn to_json(&self) -> Result<Vec<u8>, Error> {
        document::to_json::<Self, _>(&self.profile, self.details.as_ref())
    }
}

impl Document for FullProfile {
    const KIND: &'static str = Profile::KIND;
    const VERSION: u32 = Profile::VERSION;

    fn origin(&self) -> &Origin {
        &self.profile.origin
    }

    fn save(&self, folder: &Path) -> Result<PathBuf, Error> {
        document::replace(self, folder, &self.to_json()?)
    }

    fn from_json(json: &[u8]) -> Result<Self, Error> {
        let (profile, details) = document::from_json::<Self, Profile, Details>(json)?;
        match details.as_ref().map(|details| details.version) {
            Some(found) if found > Details::VERSION => {
                Err(Error::Newer { found, known: Details::VERSION })
            }
            _ => Ok(Self { profile, details }),
        }
    }
}

/// How a rank's time adds up, how its run ended, and what its recording lacks.
///
/// An adapter of the recorder keeps a section of its own here as one more optional field. Readers
/// pass over the fields that they do not know, so that needs no new version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Details {
    version: u32,
    /// How the run had ended when the file was written.
    pub ending: Ending,
    /// When the recording began, in nanoseconds since 1970 on the rank's own clock.
    pub began_ns: u64,
    /// The recorder's own set-up, and the time in regions of the kind [`RegionKind::Startup`].
    pub startup_s: f64,
    /// The time in regions of the kind [`RegionKind::Shutdown`].
    pub shutdown_s: f64,
    /// How long the recording was paused. No region's time includes any of it.
    pub paused_s: f64,
    /// The time until the next periodic save, and so how much a kill may have cost.
    pub save_period_s: f64,
    /// The longest total of visits to regions with the role `communication`, `pack`, `start` or
    /// `wait`, on any threads, of which no two overlap in time. It equals the sum over all threads
    /// if they communicated in turn, and is less if they did so side by side.
    pub communication_chain_s: f64,
    /// How long the thread that claimed the rank's files has since waited for a core.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_wait: Option<CpuWait>,
    /// Whether stream times come from an emulated GPU, and so say nothing about a real one.
    pub emulated: bool,
    /// One for each of [`Profile::locations`].
    pub lifetimes: Vec<Lifetime>,
    /// One for each of [`Profile::regions`], which a timeline numbers in the same way.
    pub region_kinds: Vec<Option<RegionKind>>,
    /// Every loss, and all else that the recorder warned of.
    pub warnings: Vec<Warning>,
    /// The call sites, peers and exchanges of a program that ran under `mpi-record`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mpi: Option<MpiCalls>,
}

impl Details {
    const VERSION: u32 = 1;
}

impl Default for Details {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            ending: Ending::Finished,
            began_ns: 0,
            startup_s: 0.0,
            shutdown_s: 0.0,
            paused_s: 0.0,
            save_period_s: 0.0,
            communication_chain_s: 0.0,
            cpu_wait: None,
            emulated: false,
            lifetimes: Vec::new(),
            region_kinds: Vec::new(),
            warnings: Vec::new(),
            mpi: None,
        }
    }
}

/// When a location had a thread, in seconds since the recording began, not counting pauses. A
/// stream's is all zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lifetime {
    /// When its first thread first entered a region. The first location's is zero.
    pub first_s: f64,
    /// When its last thread ended, or else when the file was written.
    pub last_s: f64,
    /// The time between the two in which it had a thread: a new thread may carry on the location
    /// of one that has ended.
    pub alive_s: f64,
}

/// What a region is, where its [`Role`](crate::profile::Role) does not say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RegionKind {
    /// Starting the program, such as `MPI_Init`. It is no part of any share.
    Startup,
    /// Ending it, such as `MPI_Finalize`. It is no part of any share.
    Shutdown,
    /// Reading or writing files.
    FileIo,
    /// Point-to-point communication.
    PointToPoint,
    /// A collective operation.
    Collective,
    /// One-sided communication and its synchronisation.
    OneSided,
    /// Making or freeing communicators, windows and the like.
    Management,
    /// A kind that a later release has added.
    #[serde(other)]
    Unknown,
}

/// How a run had ended when its profile was written. It displays as a clause about one rank.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The file is the one written when the recording began, and holds nothing of the run.
    Started,
    /// The file is a periodic save: the rank crashed or was killed after it, or is still running.
    Running,
    /// The recording was finished in good order.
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
    /// The value of [`Profile::stopped`].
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
