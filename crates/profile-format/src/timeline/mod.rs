//! One rank's timeline: `rank-<rank>.timeline`.
//!
//! The file only ever grows, so one that was cut off reads up to the cut. It is the text
//! `HALOSCOPE.TIMELINE`, a version, and then blocks. A block is a location, a length in bytes and
//! that many bytes: the location's next [`Mark`]s or, where the location is all ones, one
//! [`Note`] as JSON. Numbers are 32 bits wide and little-endian.
//!
//! ```
//! use profile_format::Origin;
//! use profile_format::profile::Region;
//! use profile_format::timeline::{Encoder, EventKind, Mark, Note, Timeline, Writer};
//!
//! let folder = tempfile::tempdir()?;
//! let mut writer = Writer::create(folder.path(), &Origin::default(), "solver")?;
//! writer.note(&Note::Region(Region { name: "cg::solve".into(), ..Region::default() }))?;
//! writer.note(&Note::Location { name: "main".into(), device: None })?;
//! let (mut encoder, mut words) = (Encoder::default(), Vec::new());
//! encoder.encode(100, Mark::Enter { region: 0 }, |word| words.push(word));
//! encoder.encode(350, Mark::Leave, |word| words.push(word));
//! writer.marks(0, words)?;
//!
//! let events = Timeline::open(writer.path())?.events()?.collect::<Result<Vec<_>, _>>()?;
//! assert_eq!(events[1].time_ns, 350);
//! assert_eq!(events[1].kind, EventKind::Leave { region: 0, entered_ns: 100 });
//! # Ok::<(), profile_format::Error>(())
//! ```

mod clock;
mod events;
mod mark;
mod read;
mod write;

use serde::{Deserialize, Serialize};

use crate::profile::Region;
use crate::{Error, Origin};

pub use clock::ClockOffset;
pub use events::{Event, EventKind, Events};
pub use mark::{Encoder, Mark};
pub use read::{Timeline, Track};
pub use write::Writer;

const EXTENSION: &str = "timeline";
const MAGIC: &[u8; 18] = b"HALOSCOPE.TIMELINE";
const VERSION: u32 = 1;
/// In place of a block's location: the block holds a note.
const NOTE: u32 = u32::MAX;

/// Whatever a timeline holds besides its marks. Regions, phases and locations are each numbered in
/// the order of their notes, which come before the marks that use them.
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
}

fn malformed(cause: impl ToString) -> Error {
    Error::Malformed { kind: EXTENSION, cause: cause.to_string() }
}
