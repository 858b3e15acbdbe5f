//! Text with one entry a line: Matrix Market, hypre's pieces and partition files. Every core of
//! every rank parses a chunk at a time.

mod chunks;
mod layout;
mod line;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::errors::{at_line, unreadable};
use super::shape::Symmetry;
use super::share::Share;
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::entries::{Batch, Entry};
use crate::matrix::partition::starts_of;
use crate::resources::{on_threads, reserve};
use chunks::Chunks;
pub(super) use layout::{Body, Listing, Position};

/// Entries past the declared number are counted up to this many, for the refusal.
const MOST_SURPLUS: u64 = 1 << 20;

/// One parsed chunk.
pub(super) struct ParsedChunk {
    number: usize,
    /// Its lines and bytes, and then its entries, up to any fault.
    length: Position,
    count: u64,
    batch: Batch,
    /// What is wrong with the line after those.
    fault: Option<String>,
}

/// A chunk's lines, bytes, entries and faults. Summing every rank's list gives the whole file's.
pub(super) type Tally = [u64; 4];

pub(super) fn tallies<'a>(parsed: impl IntoIterator<Item = &'a ParsedChunk>) -> Vec<Tally> {
    let mut tallies = Vec::new();
    for chunk in parsed {
        tallies.resize(tallies.len().max(chunk.number + 1), Tally::default());
        let Position { lines, bytes } = chunk.length;
        tallies[chunk.number] = [lines, bytes, chunk.count, chunk.fault.is_some().into()];
    }
    tallies
}

impl Listing {
    /// This rank's entries, and where the listing ends. Collective.
    pub(super) fn read(
        &self,
        comm: &Comm,
        source: &Source,
        share: Share,
        tick: &(dyn Fn() + Sync),
    ) -> Result<(Vec<Batch>, Position)> {
        let parsed = comm.agree(self.scan(source, share, tick))?;
        let mut own = tallies(&parsed);
        own.resize(comm.max(own.len() as u64) as usize, Tally::default());
        let all = comm.sum_each(own.as_flattened());
        comm.agree(self.settle(source, parsed, all.as_chunks().0))
    }

    /// Parses one rank's chunks, up to the first with a fault.
    pub(super) fn scan(
        &self,
        source: &Source,
        share: Share,
        tick: &(dyn Fn() + Sync),
    ) -> Result<Vec<ParsedChunk>> {
        let chunks = Mutex::new(Chunks::open(source, self.start.bytes, share).map_err(unreadable)?);
        let chunks = || chunks.lock().expect("no parser panics");
        let seen = AtomicU64::new(0);
        let work = || {
            let (mut text, mut scratch, mut parsed) = (Vec::new(), Vec::new(), Vec::new());
            // A function, so that the lock is not held while the chunk is parsed.
            let next = |text: &mut Vec<u8>| chunks().next(text);
            while let Some((number, read)) = next(&mut text) {
                scratch.clear();
                let (length, fault) = self.parse_lines(&text, &mut scratch);
                let fault = fault.or(read.err().map(|cause| unreadable(cause).to_string()));
                let (number, count) = (number as usize, scratch.len() as u64);
                let earlier = seen.fetch_add(count, Ordering::Relaxed);
                if fault.is_some() || earlier.saturating_sub(self.shape.stored) > MOST_SURPLUS {
                    chunks().stop();
                }
                let mut entries = Vec::new();
                if earlier < self.shape.stored {
                    reserve(&mut entries, scratch.len()).inspect_err(|_| chunks().stop())?;
                    entries.extend_from_slice(&scratch);
                }
                parsed.push(ParsedChunk {
                    number,
                    length,
                    count,
                    batch: Batch::new(entries),
                    fault,
                });
                tick();
            }
            Ok(parsed)
        };
        let threads = share.threads.min(1 + (source.size / share.chunk_bytes) as usize);
        let by_thread: Result<Vec<_>> = on_threads(threads, work).into_iter().collect();
        let mut parsed: Vec<ParsedChunk> = by_thread?.into_iter().flatten().collect();
        parsed.sort_unstable_by_key(|chunk| chunk.number);
        Ok(parsed)
    }

    /// A rank's entries and where the listing ends, once `all` ranks' tallies say where in the file
    /// its chunks lie. A fault may be the error of just one rank.
    pub(super) fn settle(
        &self,
        source: &Source,
        mut parsed: Vec<ParsedChunk>,
        all: &[Tally],
    ) -> Result<(Vec<Batch>, Position)> {
        let faulty = all.iter().position(|&[.., faults]| faults > 0);
        let all = &all[..faulty.map_or(all.len(), |chunk| chunk + 1)];
        parsed.retain(|chunk| chunk.number < all.len());
        let sum = |place: usize| all.iter().map(|tally| tally[place]).sum::<u64>();
        let end = Position { lines: self.start.lines + sum(0), bytes: self.start.bytes + sum(1) };
        let before = starts_of(&all.iter().map(|&[_, _, count, _]| count).collect::<Vec<_>>());
        let (found, declared) = (before[all.len()], self.shape.stored);
        let own = |number| parsed.iter().find(|chunk| chunk.number == number);

        // Past a great surplus some ranks have stopped, so lines can no longer be counted.
        let is_counted = found.saturating_sub(declared) <= MOST_SURPLUS;
        let starts_tail = self.has_tail && found >= declared;
        if let Some(chunk) = faulty.filter(|_| is_counted && !starts_tail) {
            let cause = own(chunk).and_then(|chunk| chunk.fault.as_ref());
            return cause.map_or(Ok((Vec::new(), end)), |cause| Err(at_line(end.lines + 1, cause)));
        }
        if found < declared {
            return Err(at_line(end.lines.max(1), self.too_few(found)));
        }
        if found > declared {
            let chunk = before.partition_point(|&count| count <= declared) - 1;
            let cause = match is_counted {
                true => self.too_many(found),
                false => self.too_many(format_args!("over {}", declared + MOST_SURPLUS)),
            };
            let refuse = |_| Err(self.at_entry(source, |ordinal, _| ordinal == declared, &cause));
            return own(chunk).map_or(Ok((Vec::new(), end)), refuse);
        }
        let placed = |chunk: ParsedChunk| match self.body {
            Body::Array | Body::Ranks(_) => self.place_array(before[chunk.number], chunk.batch),
            _ => chunk.batch,
        };
        Ok((parsed.into_iter().map(placed).collect(), end))
    }

    /// Like [`settle`](Self::settle) for a file that declares no count, and so needs no tallies.
    pub(super) fn settle_alone(
        &self,
        source: &Source,
        parsed: Vec<ParsedChunk>,
    ) -> Result<Vec<Batch>> {
        match parsed.iter().find_map(|chunk| chunk.fault.as_ref()) {
            Some(cause) => Err(self.at_entry(source, |_, _| false, cause)),
            None => Ok(parsed.into_iter().map(|chunk| chunk.batch).collect()),
        }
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

    /// An error at the line of the first entry, counted from 0, that `is_at_fault`, or at any
    /// malformed line before it.
    ///
    /// It reads the file again, so that a good file need not keep every entry's line.
    pub(super) fn at_entry(
        &self,
        source: &Source,
        mut is_at_fault: impl FnMut(u64, Entry) -> bool,
        cause: &str,
    ) -> Error {
        let mut search = || {
            let (mut lines, mut ordinal) = (self.start.lines_after(source)?, 0);
            while lines.try_advance()? {
                let line = match self.general_line(&lines.text) {
                    // Whatever follows the last entry is not this listing's.
                    Err(_) if self.has_tail && ordinal == self.shape.stored => break,
                    line => line.map_err(|cause| lines.fault(cause))?,
                };
                if line.is_some_and(|entry| is_at_fault(ordinal, entry)) {
                    return Ok(lines.fault(cause));
                }
                ordinal += u64::from(line.is_some());
            }
            Ok(Error::input(cause))
        };
        search().unwrap_or_else(|error| error)
    }
}
