//! One rank's call-path profile.

use serde::{Deserialize, Serialize};

use crate::document::{Document, Origin};

/// The call trees in the file `rank-<rank>.profile.json`.
/// [`FullProfile`](crate::details::FullProfile) reads the rest of it too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Who wrote it.
    pub origin: Origin,
    /// The program's name.
    pub program: String,
    /// Whether the recording was finished in good order.
    pub complete: bool,
    /// What stopped it otherwise, where known.
    pub stopped: Option<String>,
    /// From the start of the recording to this snapshot.
    pub elapsed_s: f64,
    /// What recording one visit costs on this rank, as measured.
    pub visit_cost_s: f64,
    /// Every region that was kept. Two may have one name if their roles differ.
    pub regions: Vec<Region>,
    /// The names of the phases.
    pub phases: Vec<String>,
    /// The threads and streams that recorded anything.
    pub locations: Vec<Location>,
    /// The filter in force.
    pub filter: Option<FilterUse>,
    /// What could not be recorded.
    pub losses: Losses,
}

impl Document for Profile {
    const KIND: &'static str = "profile";
    const VERSION: u32 = 1;

    fn origin(&self) -> &Origin {
        &self.origin
    }
}

/// A named stretch of code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// `<target>::<name>`.
    pub name: String,
    /// The source file.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// What the program says that it does. One without a role takes its caller's.
    pub role: Option<Role>,
}

/// What a region's time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Useful work; on the host thread of a GPU run, launching it.
    Compute,
    /// Communication that the program does not tell apart any further.
    Communication,
    /// Gathering values to send.
    Pack,
    /// Starting transfers.
    Start,
    /// Waiting for transfers.
    Wait,
    /// Copies between host and device.
    Copy,
    /// Waiting for a device.
    DeviceWait,
}

/// A thread or a CUDA stream. Stream time is never added to host time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The thread's or the stream's name. The first thread is the one that began the recording.
    pub name: String,
    /// The GPU's ordinal for a stream, and nothing for a thread.
    pub device: Option<u32>,
    /// The call tree, parents before their children. A stream has only roots.
    pub paths: Vec<CallPath>,
}

/// A region as reached through one chain of callers, within one phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallPath {
    /// The caller's place in [`Location::paths`].
    pub parent: Option<u32>,
    /// A place in [`Profile::regions`].
    pub region: u32,
    /// A place in [`Profile::phases`]: the innermost phase around this path, its own included.
    pub phase: Option<u32>,
    /// How often it was entered.
    pub visits: u64,
    /// Time inside it.
    pub inclusive_s: f64,
    /// Time inside it and in none of its kept children.
    pub exclusive_s: f64,
    /// The shortest visit.
    pub min_s: f64,
    /// The longest visit.
    pub max_s: f64,
    /// The sum of the `bytes` that the program attached.
    pub bytes: u64,
}

/// A filter and what it did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilterUse {
    /// The file as the user named it. A copy lies beside the profile.
    pub path: String,
    /// The regions that it left out.
    pub excluded: Vec<Region>,
    /// How many of its patterns matched no region on this rank.
    pub unmatched_count: u32,
    /// The first few of those.
    pub unmatched: Vec<String>,
}

/// Totals of what is missing. [`Details::warnings`](crate::details::Details::warnings) has the causes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Losses {
    /// Visits that could not be recorded; their time stays with the caller.
    pub visits: u64,
    /// Events missing from the timeline.
    pub events: u64,
    /// Writes that failed.
    pub writes: u64,
}
