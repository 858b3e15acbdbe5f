//! The definitions and clock readings of a timeline.

use serde::{Deserialize, Serialize};

use super::clock::ClockOffset;
use super::mpi::Communicator;
use crate::document::Origin;
use crate::profile::Region;

/// Whatever a timeline holds besides its marks. Regions, phases, locations and communicators are
/// each numbered in the order of their notes, which come before the marks that use them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Note {
    /// The first note of every file.
    Start {
        /// Who wrote it.
        origin: Origin,
        /// The program's name.
        program: String,
    },
    /// The next region.
    Region(Region),
    /// The next phase.
    Phase(String),
    /// The next thread or stream.
    Location {
        /// Its name.
        name: String,
        /// The GPU's ordinal for a stream.
        device: Option<u32>,
    },
    /// The marks' counter and this rank's clock, read together. Without any, a tick is 1 ns.
    Reading {
        /// The counter.
        ticks: u64,
        /// The clock, in nanoseconds since 1970.
        ns: u64,
    },
    /// A comparison with rank 0's clock.
    Offset(ClockOffset),
    /// How many events have been lost so far.
    Lost(u64),
    /// The recording was finished in good order.
    End,
    /// The next communicator.
    Communicator(Communicator),
}
