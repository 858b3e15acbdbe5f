//! One rank's call-path profile.

use serde::{Deserialize, Serialize};

use crate::Name;
use serde_json::Value;

use crate::conditions::CpuWait;
use crate::document::{Document, Origin};
use crate::ending::Ending;
use crate::migration;
use crate::mpi_calls::MpiCalls;
use crate::samples::Samples;
use crate::warning::Warning;

/// The file `rank-<rank>.profile.json`.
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
    /// Every loss with its cause, and all else that the recorder warned of.
    pub warnings: Vec<Warning>,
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
    /// How long the process had run before `mpi-record` began to record. It is no part of `elapsed_s`.
    #[serde(default)]
    pub before_s: f64,
    /// Likewise after the recording's end, if that was long.
    #[serde(default)]
    pub after_s: f64,
    /// The time until the next periodic save, and so how much a kill may have cost.
    pub save_period_s: f64,
    /// The longest total of communicating visits, on any threads, of which no two overlap in time.
    /// It is the sum over all threads if they communicated in turn, and less if side by side.
    pub communication_chain_s: Option<f64>,
    /// How long the thread that claimed the rank's files has since waited for a core.
    pub cpu_wait: Option<CpuWait>,
    /// The CPU time of that thread over the same stretch.
    pub cpu_s: Option<f64>,
    /// Whether stream times come from an emulated GPU, and so say nothing about a real one.
    pub emulated: bool,
    /// The call sites, peers and exchanges of a program that ran under `mpi-record`.
    pub mpi: Option<MpiCalls>,
    /// Where its threads spent the rank's time.
    pub samples: Option<Samples>,
    /// What CUPTI saw of its GPUs.
    pub gpu: Option<GpuTime>,
}

impl Profile {
    /// The whole that every share of this rank is a part of: its elapsed time without start-up,
    /// shut-down and pauses.
    pub fn running_s(&self) -> f64 {
        (self.elapsed_s - self.startup_s - self.shutdown_s - self.paused_s).max(0.0)
    }

    /// Sets MPI's start and end apart by their names, where a file does not give the regions' kinds.
    pub fn set_startup_apart(&mut self) {
        for region in &mut self.regions {
            match region.name.as_str() {
                "MPI_Init" | "MPI_Init_thread" | "MPI_Session_init" => {
                    region.kind = Some(RegionKind::Startup)
                }
                "MPI_Finalize" | "MPI_Session_finalize" => region.kind = Some(RegionKind::Shutdown),
                _ => {}
            }
        }
        self.startup_s = self.outermost_s(RegionKind::Startup);
        self.shutdown_s = self.outermost_s(RegionKind::Shutdown);
    }

    /// The time in regions of this kind that lie outside any start-up or shut-down, on the thread
    /// that has most of it.
    pub fn outermost_s(&self, kind: RegionKind) -> f64 {
        let mut longest_s = 0.0_f64;
        for thread in self.locations.iter().filter(|location| location.device.is_none()) {
            let (mut total_s, mut is_apart) = (0.0, Vec::new());
            for path in &thread.paths {
                let is_inside =
                    path.parent.is_some_and(|it| is_apart.get(it as usize) == Some(&true));
                let own = self.regions.get(path.region as usize).and_then(|region| region.kind);
                if own == Some(kind) && !is_inside {
                    total_s += path.inclusive_s;
                }
                is_apart.push(is_inside || own.is_some_and(RegionKind::is_apart));
            }
            longest_s = longest_s.max(total_s);
        }
        longest_s
    }
}

impl Document for Profile {
    const KIND: &'static str = "profile";
    const VERSION: u32 = 2;

    fn from_earlier(file: Value) -> serde_json::Result<Self> {
        migration::profile(file)
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }
}

/// A named stretch of code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    /// `<target>::<name>`.
    pub name: Name,
    /// The source file.
    pub file: Option<Name>,
    /// The line in that file.
    pub line: Option<u32>,
    /// What the program says that it does. One without a role takes its caller's.
    pub role: Option<Role>,
    /// What it is, where its role does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<RegionKind>,
    /// A function's symbol, where that differs from its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mangled: Option<Name>,
}

impl Region {
    /// One with nothing but a name.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// What a region is, where its [`Role`] does not say it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// A function that was built with `-finstrument-functions`.
    Function,
    /// One of PETSc's events, which counts flops where other regions count bytes.
    PetscEvent,
    /// A kind that a later release has added.
    #[serde(other)]
    Unknown,
}

impl RegionKind {
    /// Whether it is start-up or shut-down.
    pub fn is_apart(self) -> bool {
        matches!(self, Self::Startup | Self::Shutdown)
    }
}

/// What a region's time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// A thread's, where the file has it.
    pub lifetime: Option<Lifetime>,
}

/// When a location had a thread, in seconds since the recording began, not counting pauses.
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
    /// The floating-point operations inside one of PETSc's events.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flops: u64,
    /// How long the visit had lasted that was still open when the file was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_s: Option<f64>,
    /// For work on a stream, the host's region that launched it, as a place in [`Profile::regions`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launched_by: Option<u32>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// Work that overlaps, on several streams or GPUs, counts once in each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GpuTime {
    /// The time in which a kernel ran.
    pub kernels_s: f64,
    /// The time in which a copy ran, or memory was set.
    pub copies_s: f64,
    /// The time in which either did.
    pub busy_s: f64,
    /// The time from the start of each exchange of MPI's to its completion.
    pub exchanges_s: f64,
    /// The part of that in which a kernel ran.
    pub hidden_s: f64,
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
    /// Whether the program ran under `mpi-record` and called no function hook.
    #[serde(default)]
    pub lacks_hooks: bool,
}

/// Totals of what is missing. [`Profile::warnings`] has the causes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Losses {
    /// Visits that could not be recorded; their time stays with the caller.
    pub visits: u64,
    /// Events missing from the timeline.
    pub events: u64,
    /// Writes that failed.
    pub writes: u64,
}
