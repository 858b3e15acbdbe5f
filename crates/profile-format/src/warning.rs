//! What a recording lost, and what else its reader should know.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::Plain;

/// What to add where a filter's patterns cannot match.
pub const NO_HOOKS: &str = " The program has no function hooks, so no pattern can match its \
    functions. Build it with -finstrument-functions.";

/// A cause and how often it struck. It displays as the sentences that a user should read, with
/// the remedy. The warnings of several ranks merge by adding the counts of equal causes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// What happened.
    pub cause: Cause,
    /// How many of the things that the cause counts. It is 1 for a cause that counts nothing.
    pub count: u64,
}

/// Why something is missing from a recording, or may mislead.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Cause {
    /// Counts visits whose call path, thread or stream did not fit `TRACE_MEMORY`.
    Memory,
    /// Counts spans of the call sites past the first `limit`.
    CallSites { limit: u32 },
    /// Counts visits on a thread that was already destroying its thread-local values.
    ThreadEnding,
    /// Counts visits that the recorder's own work set off, as through an instrumented allocator.
    Reentered,
    /// Counts spans whose phase was past the first `limit`, or with none did not fit `TRACE_MEMORY`.
    Phases { limit: Option<u32> },
    /// Counts spans whose fields were dropped because more than `limit` spans were alive.
    LiveSpans { limit: u32 },
    /// Counts entries of an adapter's `section` that did not fit `TRACE_MEMORY`.
    SectionMemory { section: String },
    /// Counts events that a timeline's buffer had no room for.
    TimelineBuffer,
    /// Counts, closely and from above, the events missing from a timeline that ended in `error`.
    TimelineWrite { error: String },
    /// Counts the writes of `what` that failed with `error`.
    Write { what: String, error: String },
    /// A forked child entered regions.
    Forked,
    /// Regions were entered after the recording had been dropped.
    AfterEnd,
    /// The recording was dropped before the program had made a span.
    DroppedAtOnce,
    /// The `field` of `region`, or of an event, had a `value` that is not `expected`.
    Field { region: String, field: String, value: String, expected: String },
    /// The `field` of `region` was recorded after its span had been made.
    LateField { region: String, field: String },
    /// The spans of one call site of `region` had different roles.
    ChangingRole { region: String },
    /// A span of `region` was entered as a future is polled: briefly, and with long gaps.
    Awaited { region: String },
    /// Counts the patterns of the filter at `path` that matched nothing; `first` has a few.
    UnmatchedPatterns {
        path: String,
        first: Vec<String>,
        #[serde(default)]
        lacks_hooks: bool,
    },
    /// Counts requests of MPI's past the most that can be under way.
    OpenRequests,
    /// Counts rounds of messages that were not kept, because the rank has too many different ones.
    ManyRounds,
    /// Counts rounds that were not kept, because they have too many messages.
    LargeRounds,
    /// Counts transfers with a process of another `MPI_COMM_WORLD`.
    ForeignPeers,
    /// The ranks' clocks were not compared.
    ClocksApart,
    /// Sampling is off or has stopped, for this `reason`.
    NotSampled { reason: String },
    /// Counts samples that the collector had no room for.
    LostSamples,
    /// CUDA was asked for and is not recorded, for this `reason`.
    NoCupti { reason: String },
    /// Counts the records that CUPTI dropped, or gave without their times.
    CuptiRecords,
    /// A warning that an adapter has worded itself.
    Adapter { message: String },
    /// A cause that a later release has added.
    #[serde(other)]
    Unknown,
}

impl Cause {
    /// Its name in the file, such as `thread_ending`.
    pub fn kind(&self) -> String {
        let stored = serde_json::to_value(self).unwrap_or_default();
        stored["kind"].as_str().unwrap_or_default().to_owned()
    }

    /// Whether something that the program did is missing from the recording.
    pub fn is_loss(&self) -> bool {
        !matches!(
            self,
            Self::ChangingRole { .. }
                | Self::UnmatchedPatterns { .. }
                | Self::Adapter { .. }
                | Self::ClocksApart
                | Self::NotSampled { .. }
                | Self::NoCupti { .. }
        )
    }

    /// Whether its count is a part of [`Losses::visits`](crate::profile::Losses::visits).
    pub fn counts_visits(&self) -> bool {
        matches!(self, Self::Memory | Self::CallSites { .. } | Self::ThreadEnding | Self::Reentered)
    }

    /// Whether its count is a part of [`Losses::events`](crate::profile::Losses::events).
    pub fn counts_events(&self) -> bool {
        matches!(self, Self::TimelineBuffer | Self::TimelineWrite { .. })
    }
}

impl Warning {
    fn counted(&self, noun: &str) -> String {
        format!("{} {noun}{}", self.count, if self.count == 1 { "" } else { "s" })
    }

    fn sentences(&self) -> String {
        const MORE_ROOM: &str = "raise TRACE_MEMORY, or make a filter with `analyzer score`";
        let [visits, spans, events] = ["visit", "span", "event"].map(|noun| self.counted(noun));
        match &self.cause {
            Cause::Memory => format!(
                "The profile lacks {visits}, whose time stays with the caller, because the \
                 recorder's memory was full: {MORE_ROOM}."
            ),
            Cause::CallSites { limit } => format!(
                "The profile lacks {visits}, because a process can record only {limit} call \
                 sites. Instrument fewer places."
            ),
            Cause::ThreadEnding => format!(
                "The profile lacks {visits} made while a thread was ending, as in the destructor \
                 of a thread-local value. Do that work before the thread returns."
            ),
            Cause::Reentered => format!(
                "The profile lacks {visits} that the recorder's own work set off, as a span in a \
                 memory allocator does. Exclude that region with a filter."
            ),
            Cause::Phases { limit: Some(limit) } => format!(
                "Only the first {limit} phases were told apart, so {spans} stayed in the caller's \
                 phase. Use fewer phases, or rename a field `phase` that means something else."
            ),
            Cause::Phases { limit: None } => format!(
                "The recorder's memory was full, so {spans} stayed in the caller's phase: raise \
                 TRACE_MEMORY, or use fewer phases."
            ),
            Cause::LiveSpans { limit } => format!(
                "The bytes, peer and phase of {spans} are missing, because the program had too \
                 many spans alive: the recorder has room for about {limit}. Make each span just \
                 before it is entered."
            ),
            Cause::SectionMemory { section } => format!(
                "The {section} lack {}, because the recorder's memory was full: raise TRACE_MEMORY.",
                self.counted("record")
            ),
            Cause::TimelineBuffer => format!(
                "The timeline lacks {events}, because its buffer filled faster than it could be \
                 written: {MORE_ROOM}."
            ),
            Cause::TimelineWrite { error } => format!(
                "The recorder cannot write the timeline: {error}. The timeline stops there, and \
                 lacks up to {events}. Raise TRACE_DISK, point TRACE_DIR to a disk with room, or make a filter with \
                 `analyzer score`."
            ),
            Cause::Write { what, error } => format!(
                "The recorder could not write {what} ({}): {error}. Check the disk that TRACE_DIR \
                 is on.",
                self.counted("attempt")
            ),
            Cause::Forked => "A forked child entered regions, which are not recorded. Start the \
                 recording after the fork, in the process that does the work."
                .to_owned(),
            Cause::AfterEnd => "Regions were entered after the recording had been dropped, and \
                 are missing. Keep the value that `init()` or `layer()` returns alive in `main`, \
                 or call `finish()` if the recording should end there."
                .to_owned(),
            Cause::DroppedAtOnce => "The recording was dropped before any span, as \
                 `let _ = init()?` does at once. Bind it to a name in `main`."
                .to_owned(),
            Cause::Field { region, field, value, expected } => format!(
                "The field `{field}` of {region} was left out, because its value \"{value}\" is not \
                 {expected}. Correct it, or rename the field if it means something else."
            ),
            Cause::LateField { region, field } => format!(
                "The {field} of {region} was recorded after the span had been made, so it was \
                 left out. Give it when the span is made."
            ),
            Cause::ChangingRole { region } => format!(
                "The spans of one call site of {region} have different roles, and all of them \
                 count under the first. Give each role a call site of its own."
            ),
            Cause::Awaited { region } => format!(
                "A span of {region} was entered briefly several times, as a future is polled. \
                 Awaited time is not in the spans: it counts as the program's own work. To count \
                 it, enter a span around the call that blocks on the future."
            ),
            Cause::UnmatchedPatterns { path, first, lacks_hooks } => {
                let more = if self.count > first.len() as u64 { "; …" } else { "" };
                let (patterns, first) = (self.counted("pattern"), first.join("; "));
                let hooks = if *lacks_hooks { NO_HOOKS } else { "" };
                format!("{patterns} of {path} matched nothing on rank 0 ({first}{more}).{hooks}")
            }
            Cause::OpenRequests => {
                "More than 131,072 MPI requests were under way, so some receives \
                 are missing. Check that the program completes or frees each one."
                    .to_owned()
            }
            Cause::ManyRounds => format!(
                "The program sends so many different sets of messages that {} belong to no \
                 exchange. They count in the traffic, and in its rest.",
                self.counted("round")
            ),
            Cause::LargeRounds => format!(
                "In {}, a rank began more than 1,024 messages before it completed any. Those belong \
                 to no exchange. They count in the traffic, and in its rest.",
                self.counted("round")
            ),
            Cause::ForeignPeers => {
                "Messages to and from processes outside MPI_COMM_WORLD, such as \
                 spawned ones, are left out of the traffic. Their calls are timed."
                    .to_owned()
            }
            Cause::ClocksApart => {
                "Not every rank wrote a timeline into this launch's folder, so the \
                 timelines rest on the hosts' own clocks. Give all ranks mpi-record, TRACE=trace \
                 (mpirun -x TRACE) and a TRACE_DIR that all hosts share."
                    .to_owned()
            }
            Cause::NotSampled { reason } => format!("Sampling is off, because {reason}."),
            Cause::LostSamples => format!(
                "The profile lacks {}, which came faster than they could be kept. Lower TRACE_SAMPLE.",
                self.counted("sample")
            ),
            Cause::NoCupti { reason } => {
                format!("Kernels and copies are not recorded, because {reason}. All else is.")
            }
            Cause::CuptiRecords => format!(
                "The GPU's streams lack {}, which CUPTI dropped or gave without times. Raise \
                 SCOREP_CUDA_BUFFER.",
                self.counted("record")
            ),
            Cause::Adapter { message } => message.clone(),
            Cause::Unknown => "The recording has a warning that only a later release knows.".into(),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Plain(self.sentences()).fmt(f)
    }
}
