//! A timeline's notes, gathered without reading its marks.

use std::path::{Path, PathBuf};

use super::blocks::{Blocks, EXTENSION, NOTE, malformed};
use super::clock::{ClockOffset, Correction};
use super::mpi::Communicator;
use super::note::Note;
use crate::document::{Error, Origin};
use crate::profile::Region;

/// A thread or a CUDA stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Track {
    /// Its name. The first thread is the one that began the recording.
    pub name: String,
    /// The GPU's ordinal for a stream, and nothing for a thread.
    pub device: Option<u32>,
}

/// What a timeline file says of itself. [`Timeline::events`] streams the rest.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Timeline {
    /// Who wrote it.
    pub origin: Origin,
    /// The program's name.
    pub program: String,
    /// Whether the recording was finished in good order.
    pub complete: bool,
    /// Events that a full buffer or a full disk cost. With any, sends and receives may not pair up.
    pub lost_events: u64,
    /// The regions, by number.
    pub regions: Vec<Region>,
    /// The phases, by number.
    pub phases: Vec<String>,
    /// The threads and streams, by number.
    pub locations: Vec<Track>,
    /// The communicators, by number.
    pub communicators: Vec<Communicator>,
    /// The comparisons with rank 0's clock. With none, times rest on the hosts' own clocks.
    pub offsets: Vec<ClockOffset>,
    path: PathBuf,
    /// How much of the file was there when it was opened: a running job adds to it.
    length: u64,
    to_own_clock: Correction,
    to_rank_0: Correction,
}

impl Timeline {
    /// Whether `path` is named like a timeline.
    pub fn is_named(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension == EXTENSION)
    }

    /// Reads the notes of the timeline at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let length = path.metadata()?.len();
        let mut timeline = Self { path: path.to_owned(), length, ..Self::default() };
        let mut blocks = timeline.blocks()?;
        let mut started = false;
        while let Some(block) = blocks.next()? {
            if block.location == NOTE && block.whole {
                let note = serde_json::from_slice(&blocks.read(usize::MAX)?).map_err(malformed)?;
                started |= matches!(note, Note::Start { .. });
                timeline.take(note);
            }
        }
        if started { Ok(timeline) } else { Err(Error::CutOff) }
    }

    /// How far this rank's times may be from rank 0's clock, if that was measured.
    pub fn uncertainty_ns(&self) -> Option<u64> {
        self.offsets.iter().map(|offset| offset.uncertainty_ns).max()
    }

    /// The size of its file.
    pub fn bytes(&self) -> u64 {
        self.length
    }

    pub(super) fn time_ns(&self, ticks: u64) -> u64 {
        self.to_rank_0.apply(self.to_own_clock.apply(ticks))
    }

    fn take(&mut self, note: Note) {
        match note {
            Note::Start { origin, program } => (self.origin, self.program) = (origin, program),
            Note::Region(region) => self.regions.push(region),
            Note::Phase(phase) => self.phases.push(phase),
            Note::Location { name, device } => self.locations.push(Track { name, device }),
            Note::Reading { ticks, ns } => self.to_own_clock.pin(ticks, ns),
            Note::Offset(offset) => {
                let corrected = offset.at_ns.saturating_add_signed(offset.offset_ns);
                self.to_rank_0.pin(offset.at_ns, corrected);
                self.offsets.push(offset);
            }
            Note::Lost(events) => self.lost_events = events,
            Note::Communicator(communicator) => self.communicators.push(communicator),
            Note::End => self.complete = true,
        }
    }

    pub(super) fn blocks(&self) -> Result<Blocks, Error> {
        Blocks::open(&self.path, self.length)
    }
}
