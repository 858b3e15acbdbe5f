//! All that an adapter asks of the recorder off the hot path, as data, so that it can also be
//! asked of another copy of this crate.

use profile_format::profile::{Region, Role};
use profile_format::timeline::ClockOffset;
use profile_format::warning::Warning;
use serde::{Deserialize, Serialize};

use crate::shared::settings::Destination;
use crate::signal_safe::key::{Phase, Site};

/// A piece of work that has finished on a CUDA stream.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StreamWork {
    /// The name of its region.
    pub region: String,
    /// That region's role.
    pub role: Option<Role>,
    /// The GPU's ordinal.
    pub device: u32,
    /// The stream's name.
    pub stream: String,
    /// How long ago it began.
    pub age_ns: u64,
    /// How long it took.
    pub duration_ns: u64,
    /// What it moved.
    pub bytes: u64,
    /// The [`site_number`](crate::Key::site_number) of the host's region that launched it, unless
    /// that is the region above.
    pub launched_by: Option<u32>,
    /// Whether the GPU is emulated.
    pub emulated: bool,
}

/// What a recording keeps besides the threads' call trees.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// Whether it has a timeline.
    pub timeline: bool,
    /// Whether it keeps [`StreamWork`].
    pub streams: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Holds the recording, and begins it as the environment says if no one has.
    Hold,
    Open(Destination),
    Release(Release),
    Pause,
    Resume,
    Abandon(String),
    /// Nanoseconds since 1970 on the recorder's clock.
    Now,
    Offset(ClockOffset),
    Define(Region),
    Phase(String),
    StreamWork(StreamWork),
    Warn(Warning),
}

/// How a holder lets go of the recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Release {
    Finished,
    Dropped,
    Panicked,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    None,
    Scope(Scope),
    /// The rank and the number of ranks.
    Rank(u32, u32),
    Now(u64),
    Site(Site),
    Phase(Phase),
}
