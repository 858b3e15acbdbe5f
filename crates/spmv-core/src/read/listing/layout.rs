//! Where a listing lies in its file, and what its lines hold.

use std::fmt::Display;

use crate::error::Result;
use crate::read::errors::unreadable;
use crate::read::lines::{Lines, Reader};
use crate::read::shape::Shape;
use crate::read::source::Source;

#[derive(Clone, Copy, Debug)]
pub(in crate::read) struct Listing {
    pub(in crate::read) shape: Shape,
    pub(in crate::read) body: Body,
    pub(in crate::read) start: Position,
    /// Other lines follow the last entry.
    pub(in crate::read) has_tail: bool,
}

/// What a line holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::read) enum Body {
    /// Row, column and value.
    Coordinate,
    /// Row and column.
    Pattern,
    /// A value, in order of columns.
    Array,
    /// The next row's rank, one of so many.
    Ranks(u32),
}

/// The start of a line, by what comes before it.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::read) struct Position {
    pub(in crate::read) lines: u64,
    pub(in crate::read) bytes: u64,
}

impl Listing {
    /// The fewest bytes that an entry takes in the file.
    pub(in crate::read) fn entry_bytes(&self) -> u64 {
        match self.body {
            Body::Array | Body::Ranks(_) => 2,
            Body::Pattern => 4,
            Body::Coordinate => 6,
        }
    }

    pub(super) fn too_few(&self, found: u64) -> String {
        let declared = self.shape.stored;
        match self.body {
            Body::Ranks(_) => self.other_rows(found),
            _ => format!("truncated: the file ends after {found} of {declared} entries"),
        }
    }

    pub(super) fn too_many(&self, found: impl Display) -> String {
        let declared = self.shape.stored;
        match self.body {
            Body::Ranks(_) => self.other_rows(found),
            _ => format!("too many entries: the file has {found} but declares {declared}"),
        }
    }

    fn other_rows(&self, found: impl Display) -> String {
        let rows = self.shape.rows;
        format!("the file gives ranks for {found} rows, but the matrix has {rows} rows")
    }
}

impl Position {
    /// Just after the current one of `lines`.
    pub(in crate::read) fn after<R>(lines: &Lines<R>) -> Self {
        Self { lines: lines.number, bytes: lines.offset }
    }

    /// The lines of `source` from here on.
    pub(in crate::read) fn lines_after(self, source: &Source) -> Result<Lines<Reader>> {
        let reader = source.content_from(self.bytes).map_err(unreadable)?;
        Ok(Lines { number: self.lines, offset: self.bytes, ..Lines::new(reader) })
    }
}
