//! One rank's file: its first and last row and its first and last column, then an entry a line.

use std::path::Path;

use crate::error::Result;
use crate::read::errors::{quoted, unreadable};
use crate::read::lines::{Lines, words};
use crate::read::listing::Position;
use crate::read::source::Source;

/// A piece declares no count, so the limit on its text goes by one entry for so many bytes on disk.
const BYTES_FOR_AN_ENTRY: u64 = 16;
/// hypre's lines have from 25 bytes, with short indices, to 44.
const LINE_BYTES: u64 = 36;

pub(super) struct Piece {
    pub(super) source: Source,
    /// Where its rows and its columns start, and how many they are.
    pub(super) runs: [[u64; 2]; 2],
    pub(super) body: Position,
    pub(super) estimated_entries: u64,
}

impl Piece {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let source = Source::open(path)?;
        source.expect_entries(source.size / BYTES_FOR_AN_ENTRY);
        let mut lines = Lines::new(source.content().map_err(unreadable)?);
        lines.advance("its first and last row and column")?;
        let runs = runs(&lines.text).ok_or_else(|| {
            let found = quoted(&lines.text);
            lines.fault(format_args!("expected a first and last row and column, but found {found}"))
        })?;
        crate::read::cut_off::expect_whole_last_value(&source)?;
        let estimated_entries = source.content_size().map_err(unreadable)? / LINE_BYTES;
        Ok(Self { source, runs, body: Position::after(&lines), estimated_entries })
    }
}

/// Whether a file that starts so is a piece.
pub(in crate::read) fn is_hypre(head: &[u8]) -> bool {
    let mut lines = Lines::new(head);
    let has_runs = lines.try_advance() == Ok(true) && runs(&lines.text).is_some();
    // In any other table of four columns, the next line has four too.
    has_runs && (lines.try_advance() != Ok(true) || words(&lines.text).count() != 4)
}

/// A rank that owns nothing has its last index just before its first.
fn runs(line: &[u8]) -> Option<[[u64; 2]; 2]> {
    let integer = |word| str::from_utf8(word).ok()?.parse::<i64>().ok();
    let [top, bottom, left, right] = words(line).map(integer).collect::<Option<Vec<_>>>()?[..]
    else {
        return None;
    };
    let run = |first: i64, last: i64| {
        Some([first.try_into().ok()?, last.checked_sub(first)?.checked_add(1)?.try_into().ok()?])
    };
    Some([run(top, bottom)?, run(left, right)?])
}
