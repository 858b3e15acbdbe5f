//! One rank's timeline: `rank-<rank>.timeline`.
//!
//! The file only ever grows, so one that was cut off reads up to the cut. It is the text
//! `HALOSCOPE.TIMELINE`, a version, and then blocks. A block is a location, a length in bytes and
//! that many bytes: the location's next [`Mark`]s or, where the location is all ones, one
//! [`Note`] as JSON. Numbers are 32 bits wide and little-endian.
//!
//! Version 1 lacks communicators, and the marks that name them.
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

mod blocks;
mod clock;
mod event;
mod mark;
mod mpi;
mod note;
mod read;
mod replay;
mod write;

pub use clock::ClockOffset;
pub use event::{Event, EventKind};
pub use mark::{Encoder, Mark};
pub use mpi::{Collective, Communicator, Envelope, Operation};
pub use note::Note;
pub use read::{Timeline, Track};
pub use replay::Events;
pub use write::Writer;
