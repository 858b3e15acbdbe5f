//! Matrix Market, parsed a chunk at a time by every core of every rank.

mod chunks;
mod header;
mod line;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::errors::{at_line, unreadable};
use super::lines::Lines;
use super::shape::Symmetry;
use super::share::Share;
use super::source::Source;
use crate::error::{Error, Result};
use crate::matrix::entries::{Batch, Entry};
use crate::resources::{on_threads, reserve};
use chunks::Chunks;
use header::Body;
pub(super) use header::MarketHeader;

/// Entries past the declared number are counted up to this many, for the refusal.
const MOST_SURPLUS: u64 = 1 << 20;

/// One parsed chunk.
pub(super) struct Piece {
    number: usize,
    /// Lines and entries, up to any fault.
    lines: u64,
    count: u64,
    batch: Batch,
    /// What is wrong with the line after those.
    fault: Option<String>,
}

/// A chunk's lines, entries and faults. Summing every rank's list gives the whole file's.
pub(super) type Tally = [u64; 3];

pub(super) fn tallies<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Vec<Tally> {
    let mut tallies = Vec::new();
    for piece in pieces {
        tallies.resize(tallies.len().max(piece.number + 1), Tally::default());
        tallies[piece.number] = [piece.lines, piece.count, piece.fault.is_some().into()];
    }
    tallies
}

impl MarketHeader {
    /// The fewest bytes that an entry takes in the file.
    pub(super) fn entry_bytes(&self) -> u64 {
        match self.body {
            Body::Array => 2,
            Body::Pattern => 4,
            Body::Coordinate => 6,
        }
    }

    /// Parses one rank's chunks, up to the first with a fault.
    pub(super) fn scan(
        &self,
        source: &Source,
        share: Share,
        tick: &(dyn Fn() + Sync),
    ) -> Result<Vec<Piece>> {
        let chunks = Mutex::new(Chunks::open(source, self.bytes, share).map_err(unreadable)?);
        let chunks = || chunks.lock().expect("no parser panics");
        let seen = AtomicU64::new(0);
        let work = || {
            let (mut text, mut scratch, mut pieces) = (Vec::new(), Vec::new(), Vec::new());
            // A function, so that the lock is not held while the chunk is parsed.
            let next = |text: &mut Vec<u8>| chunks().next(text);
            while let Some((number, read)) = next(&mut text) {
                scratch.clear();
                let (lines, fault) = self.parse_lines(&text, &mut scratch);
                let fault = fault.or(read.err().map(|cause| unreadable(cause).to_string()));
                let (number, count) = (number as usize, scratch.len() as u64);
                let mut piece = Piece { number, lines, count, batch: Batch::default(), fault };
                let earlier = seen.fetch_add(piece.count, Ordering::Relaxed);
                if piece.fault.is_some() || earlier.saturating_sub(self.shape.stored) > MOST_SURPLUS
                {
                    chunks().stop();
                }
                if earlier < self.shape.stored {
                    let mut entries = Vec::new();
                    reserve(&mut entries, scratch.len()).inspect_err(|_| chunks().stop())?;
                    entries.extend_from_slice(&scratch);
                    piece.batch = Batch::new(entries);
                }
                pieces.push(piece);
                tick();
            }
            Ok(pieces)
        };
        let threads = share.threads.min(1 + (source.size / share.chunk_bytes) as usize);
        let by_thread: Result<Vec<_>> = on_threads(threads, work).into_iter().collect();
        let mut pieces: Vec<Piece> = by_thread?.into_iter().flatten().collect();
        pieces.sort_unstable_by_key(|piece| piece.number);
        Ok(pieces)
    }

    /// A rank's entries, once `all` ranks' tallies say where in the file its pieces lie.
    /// A fault is the error of just one rank.
    pub(super) fn settle(
        &self,
        source: &Source,
        pieces: Vec<Piece>,
        all: &[Tally],
    ) -> Result<Vec<Batch>> {
        // The lines and entries before each chunk, then those of the whole file.
        let mut before = vec![(self.lines, 0)];
        for (chunk, [lines, count, _]) in all.iter().enumerate() {
            before.push((before[chunk].0 + lines, before[chunk].1 + count));
        }
        let own = |chunk| pieces.iter().find(|piece| piece.number == chunk);
        let declared = self.shape.stored;
        // Past a great surplus some ranks have stopped, so lines can no longer be counted.
        let is_counted = |found: u64| found.saturating_sub(declared) <= MOST_SURPLUS;
        let first_fault = all.iter().position(|&[.., faults]| faults > 0);
        if let Some(chunk) = first_fault.filter(|&chunk| is_counted(before[chunk].1)) {
            let cause = own(chunk).and_then(|piece| piece.fault.as_ref());
            return cause
                .map_or(Ok(Vec::new()), |cause| Err(at_line(before[chunk + 1].0 + 1, cause)));
        }
        let (last_line, found) = before[all.len()];
        if found < declared {
            let cause = format!("truncated: the file ends after {found} of {declared} entries");
            return Err(at_line(last_line, cause));
        }
        if found > declared {
            let chunk = before.partition_point(|&(_, count)| count <= declared) - 1;
            let found = match is_counted(found) {
                true => found.to_string(),
                false => format!("over {}", declared + MOST_SURPLUS),
            };
            let cause = format!("too many entries: the file has {found} but declares {declared}");
            let refuse = |_| Err(self.at_entry(source, |ordinal, _| ordinal == declared, &cause));
            return own(chunk).map_or(Ok(Vec::new()), refuse);
        }
        let placed = |piece: Piece| match self.body {
            Body::Array => self.place_array(before[piece.number].1, piece.batch),
            _ => piece.batch,
        };
        Ok(pieces.into_iter().map(placed).collect())
    }

    /// Gives indices to an array's values, of which `earlier` come before these.
    fn place_array(&self, earlier: u64, batch: Batch) -> Batch {
        let rows = self.shape.rows;
        let first_row = |column| match self.shape.symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric => column,
            Symmetry::Skew => column + 1,
        };
        let (mut row, mut column) = match self.shape.symmetry {
            Symmetry::General => (earlier % rows.max(1), earlier / rows.max(1)),
            _ => (first_row(0) + earlier, 0),
        };
        let mut entries = batch.into_entries();
        for entry in &mut entries {
            while row >= rows {
                column += 1;
                row = row - rows + first_row(column);
            }
            (entry.row, entry.column) = (row as u32, column as u32);
            row += 1;
        }
        Batch::new(entries)
    }

    /// An error at the line of the first entry, counted from 0, that `is_at_fault`.
    ///
    /// It reads the file again, so that a good file need not keep every entry's line.
    pub(super) fn at_entry(
        &self,
        source: &Source,
        mut is_at_fault: impl FnMut(u64, Entry) -> bool,
        cause: &str,
    ) -> Error {
        let mut find = || {
            let (mut lines, mut ordinal) = (Lines::new(source.content().ok()?), 0);
            loop {
                lines.advance("").ok()?;
                if lines.number > self.lines
                    && let Some(entry) = self.general_line(&lines.text).ok()?
                {
                    if is_at_fault(ordinal, entry) {
                        return Some(lines.fault(cause));
                    }
                    ordinal += 1;
                }
            }
        };
        find().unwrap_or_else(|| Error::input(cause))
    }
}
