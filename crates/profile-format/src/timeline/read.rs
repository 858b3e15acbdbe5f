//! A timeline's notes, gathered without reading its marks.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use super::clock::Correction;
use super::{ClockOffset, EXTENSION, Events, MAGIC, NOTE, Note, VERSION, malformed};
use crate::profile::Region;
use crate::{Error, Origin};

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

    /// The events, in memory that does not grow with their number. Each thread's come in the order
    /// of time and are properly nested; regions still open where the file ends are left there.
    pub fn events(&self) -> Result<Events<'_>, Error> {
        Ok(Events::new(self, self.blocks()?))
    }

    /// How far this rank's times may be from rank 0's clock, if that was measured.
    pub fn uncertainty_ns(&self) -> Option<u64> {
        self.offsets.iter().map(|offset| offset.uncertainty_ns).max()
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
            Note::End => self.complete = true,
        }
    }

    fn blocks(&self) -> Result<Blocks, Error> {
        let file = BufReader::new(File::open(&self.path)?);
        let mut blocks = Blocks { file, in_block: self.length, after_block: 0 };
        if !MAGIC.starts_with(&blocks.read(MAGIC.len())?) {
            return Err(malformed("it begins with something else"));
        }
        let found = blocks.read(4)?.try_into().map(u32::from_le_bytes).or(Err(Error::CutOff))?;
        if found > VERSION {
            return Err(Error::Newer { found, known: VERSION });
        }
        Ok(Blocks { in_block: 0, after_block: blocks.in_block, ..blocks })
    }
}

pub(super) struct Block {
    pub(super) location: u32,
    whole: bool,
}

/// Walks a file's blocks.
#[derive(Debug)]
pub(super) struct Blocks {
    file: BufReader<File>,
    in_block: u64,
    after_block: u64,
}

impl Blocks {
    /// Skips what is left of this block and opens the next.
    pub(super) fn next(&mut self) -> io::Result<Option<Block>> {
        self.file.seek_relative(std::mem::take(&mut self.in_block) as i64)?;
        let Some(left) = self.after_block.checked_sub(8) else { return Ok(None) };
        let mut head = [[0; 4]; 2];
        self.file.read_exact(head.as_flattened_mut())?;
        let [location, length] = head.map(u32::from_le_bytes);
        self.in_block = left.min(length.into());
        self.after_block = left - self.in_block;
        Ok(Some(Block { location, whole: left >= length.into() }))
    }

    /// The block's next bytes, up to `limit`.
    pub(super) fn read(&mut self, limit: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; limit.min(self.in_block as usize)];
        self.file.read_exact(&mut bytes)?;
        self.in_block -= bytes.len() as u64;
        Ok(bytes)
    }
}
