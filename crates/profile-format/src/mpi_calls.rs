//! What `mpi-record` keeps of a rank's MPI calls besides the call tree. Every rank here is one of
//! `MPI_COMM_WORLD`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Name;

use crate::exchange::Exchange;
use crate::text::Plain;

/// The section [`Profile::mpi`](crate::profile::Profile::mpi) of one rank's profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MpiCalls {
    /// The MPI library's name and version, such as `Open MPI v4.1.4`.
    pub library: String,
    /// The places from which the program called MPI.
    pub call_sites: Vec<CallSite>,
    /// The ranks that it exchanged anything with, in rising order. It may be one of them itself.
    pub peers: Vec<Peer>,
    /// The histogram of the transfers that it began: its sends, puts and gets. Empty bins are left
    /// out, and the others are in rising order.
    pub sizes: Vec<SizeBin>,
    /// The rounds that it ran more than once, in the order of their first repetitions.
    pub exchanges: Vec<Exchange>,
    /// The functions that call sites and exchanges run under.
    pub names: Vec<Name>,
}

impl MpiCalls {
    /// The names at these places.
    pub fn named(&self, places: &[u32]) -> Vec<String> {
        places
            .iter()
            .filter_map(|&place| self.names.get(place as usize))
            .map(Name::to_string)
            .collect()
    }

    /// The transfers that `rank`, whose section this is, began, as `(from, to, volume)`. Those of
    /// all ranks add up to the launch's traffic, with every message counted once.
    pub fn traffic(&self, rank: u32) -> impl Iterator<Item = (u32, u32, Volume)> {
        let transfers = move |peer: &Peer| {
            [(rank, peer.rank, peer.sent), (rank, peer.rank, peer.put), (peer.rank, rank, peer.got)]
        };
        self.peers.iter().flat_map(transfers).filter(|(.., volume)| !volume.is_empty())
    }
}

/// One call instruction in the program. The same one has the same `call`, `object` and `offset` on
/// every rank. It displays as its place, such as `exchange (halo.c:41)`. With `{:#}`, a
/// function without a line stands alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallSite {
    /// The MPI function, which is also the name of its region.
    pub call: Name,
    /// The path of the program or library that the instruction is in.
    pub object: Name,
    /// The address within that file, as `addr2line` takes it.
    pub offset: u64,
    /// The calling function, demangled, if the file has a symbol for it.
    pub function: Option<Name>,
    /// The source file, given debug information.
    pub file: Option<Name>,
    /// The line in that file.
    pub line: Option<u32>,
    /// How often it was called. Zero where a filter excludes the call.
    pub visits: u64,
    /// The time inside those calls, over all threads.
    pub time_s: f64,
    /// What it sent, put, gave to a collective or wrote to a file.
    pub sent_bytes: u64,
    /// What it received, got or read. A receive counts where it was started, not where it ended.
    pub received_bytes: u64,
    /// The functions that it mostly runs under, the innermost first, as places in [`MpiCalls::names`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<u32>,
    /// How long the call had lasted that was still under way when the file was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_s: Option<f64>,
}

impl CallSite {
    /// Whether it is the reduction that a solver's dot products and norms make.
    pub fn is_allreduce(&self) -> bool {
        matches!(&*self.call, "MPI_Allreduce" | "MPI_Iallreduce")
    }

    /// Whether it starts or ends MPI, which is no part of the run.
    pub fn is_start_or_end(&self) -> bool {
        let starts = ["MPI_Init", "MPI_Init_thread", "MPI_Session_init"];
        starts.contains(&&*self.call)
            || ["MPI_Finalize", "MPI_Session_finalize", "MPI_Abort"].contains(&&*self.call)
    }

    /// What is the same for this call site on every rank.
    pub fn key(&self) -> (&str, &str, u64) {
        (&self.call, &self.object, self.offset)
    }
}

impl fmt::Display for CallSite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last_part = |path: &str| Plain(path.rsplit('/').next().unwrap_or(path)).to_string();
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", last_part(file)),
            _ => format!("{}+{:#x}", last_part(&self.object), self.offset),
        };
        match &self.function {
            Some(function) if f.alternate() && self.line.is_none() => {
                Plain(without_parameters(function)).fmt(f)
            }
            Some(function) => write!(f, "{} ({place})", Plain(without_parameters(function))),
            None => f.write_str(&place),
        }
    }
}

/// A C++ function's parameters can fill several lines, and the place tells overloads apart.
fn without_parameters(function: &str) -> &str {
    let function = function.trim_end_matches(" const");
    let mut depth = 0;
    let opens = function.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    opens.filter(|&at| at > 0 && function.ends_with(')')).map_or(function, |at| &function[..at])
}

/// What went between this rank and another. Ordinary collectives are no part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Peer {
    /// The other rank.
    pub rank: u32,
    /// Sent to it, point to point or in a collective that names its peers.
    #[serde(skip_serializing_if = "Volume::is_empty")]
    pub sent: Volume,
    /// Received from it in those ways, with the sizes that really arrived.
    #[serde(skip_serializing_if = "Volume::is_empty")]
    pub received: Volume,
    /// Put or accumulated into its windows.
    #[serde(skip_serializing_if = "Volume::is_empty")]
    pub put: Volume,
    /// Read from its windows.
    #[serde(skip_serializing_if = "Volume::is_empty")]
    pub got: Volume,
}

/// Some messages. A file holds the two numbers as a pair, since a rank may have thousands of peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u64, u64)", into = "(u64, u64)")]
pub struct Volume {
    /// How many there were, empty ones included.
    pub messages: u64,
    /// Their sizes added up.
    pub bytes: u64,
}

impl Volume {
    /// Whether there was no message.
    pub fn is_empty(&self) -> bool {
        self.messages == 0
    }
}

impl From<(u64, u64)> for Volume {
    fn from((messages, bytes): (u64, u64)) -> Self {
        Self { messages, bytes }
    }
}

impl From<Volume> for (u64, u64) {
    fn from(volume: Volume) -> Self {
        (volume.messages, volume.bytes)
    }
}

/// The messages whose sizes lie between two powers of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SizeBin {
    /// They have at least this many bytes, and fewer than twice as many. Zero is a bin of its own.
    pub least_bytes: u64,
    /// The messages.
    pub volume: Volume,
}
