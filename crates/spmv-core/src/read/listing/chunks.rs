//! Cuts a body into numbered chunks of whole lines, the same way on every rank.
//!
//! Chunk `k` is the lines that start in the body's `k`-th run of `chunk_bytes` bytes.

use std::io::{self, BufRead, Read};
use std::iter::StepBy;
use std::ops::Range;

use crate::matrix::partition::even_share;
use crate::read::lines::{Reader, finish_line};
use crate::read::share::Share;
use crate::read::source::Source;

/// One rank's chunks, in order.
pub(super) struct Chunks {
    reader: Reader,
    chunk_bytes: u64,
    /// Where in the body the reader is. It is always at the start of a line.
    position: u64,
    next: u64,
    own: std::iter::Peekable<StepBy<Range<u64>>>,
}

impl Chunks {
    /// In a plain file a rank seeks to its run of chunks. A compressed one it must inflate from
    /// the start, so ranks take turns and pass over each other's chunks.
    pub(super) fn open(source: &Source, body_offset: u64, share: Share) -> io::Result<Self> {
        let Share { rank, ranks, chunk_bytes, .. } = share;
        let (reader, position, next, own) = if source.is_plain {
            let count = source.size.saturating_sub(body_offset).div_ceil(chunk_bytes);
            let own = even_share(count, rank, ranks);
            let start = own.start * chunk_bytes;
            // The byte before a later chunk tells whether a line starts with it.
            let mut reader = source.at(body_offset + start.saturating_sub(1))?;
            let skipped = if start == 0 { 0 } else { reader.skip_until(b'\n')? };
            let position = start + skipped.saturating_sub(1) as u64;
            (reader, position, own.start, own.step_by(1))
        } else {
            (source.content_from(body_offset)?, 0, 0, (rank as u64..u64::MAX).step_by(ranks))
        };
        Ok(Self { reader, chunk_bytes, position, next, own: own.peekable() })
    }

    /// Fills `text` with this rank's next chunk, and gives its number and whether reading failed.
    /// After a failure `text` holds the whole lines before it.
    pub(super) fn next(&mut self, text: &mut Vec<u8>) -> Option<(u64, io::Result<()>)> {
        loop {
            let (wanted, number) = (*self.own.peek()?, self.next);
            let result = match self.read(text) {
                Ok(false) => return None,
                result => result.map(drop),
            };
            if result.is_err() {
                text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
                self.stop();
            }
            if number == wanted {
                self.own.next();
                return Some((number, result));
            }
        }
    }

    pub(super) fn stop(&mut self) {
        self.own = (0..0).step_by(1).peekable();
    }

    /// Reads the next chunk, whoever owns it, or says that the body has ended.
    fn read(&mut self, text: &mut Vec<u8>) -> io::Result<bool> {
        text.clear();
        self.next += 1;
        if self.reader.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let wanted = (self.next * self.chunk_bytes).saturating_sub(self.position);
        self.reader.by_ref().take(wanted).read_to_end(text)?;
        if text.last().is_some_and(|&byte| byte != b'\n') {
            finish_line(&mut self.reader, text)?;
        }
        self.position += text.len() as u64;
        Ok(true)
    }
}
