//! An array of numbers in a file, of which any run can be read.

use std::io::{self, Read};
use std::ops::Range;

use super::number_type::NumberType;
use crate::error::{Error, Result};
use crate::read::errors::unreadable;
use crate::read::lines::Reader;
use crate::read::source::Source;

/// So many numbers are decoded at a time.
const RUN: u64 = 1 << 13;

/// A file's bytes, or those of an archive's member.
pub(in crate::read) trait Content {
    fn starting_at(&self, offset: u64) -> io::Result<Reader>;
}

impl Content for Source {
    fn starting_at(&self, offset: u64) -> io::Result<Reader> {
        self.content_from(offset)
    }
}

#[derive(Clone, Copy)]
pub(in crate::read) struct Array<'a> {
    pub(in crate::read) content: &'a dyn Content,
    pub(in crate::read) offset: u64,
    pub(in crate::read) number_type: NumberType,
    pub(in crate::read) len: u64,
}

impl Array<'_> {
    /// The offset just past the array, or `u64::MAX`, which no file reaches.
    pub(in crate::read) fn end(&self) -> u64 {
        self.offset.saturating_add(self.len.saturating_mul(self.number_type.bytes))
    }

    /// The array that starts where this one ends.
    pub(in crate::read) fn followed_by(&self, len: u64, number_type: NumberType) -> Self {
        Self { content: self.content, offset: self.end(), number_type, len }
    }

    pub(in crate::read) fn read(&self, places: Range<u64>) -> Result<Numbers> {
        let offset = self.offset + places.start * self.number_type.bytes;
        Ok(Numbers {
            reader: self.content.starting_at(offset).map_err(unreadable)?,
            number_type: self.number_type,
            left: places.end - places.start,
            bytes: Vec::new(),
            decoded: Vec::new().into_iter(),
        })
    }
}

/// A run of an array's numbers, in order.
pub(in crate::read) struct Numbers {
    reader: Reader,
    number_type: NumberType,
    /// How many are still to be decoded.
    left: u64,
    bytes: Vec<u8>,
    decoded: std::vec::IntoIter<i64>,
}

impl Numbers {
    #[inline]
    pub(in crate::read) fn whole(&mut self) -> Result<i64> {
        self.decoded.next().map_or_else(|| self.decode_more(), Ok)
    }

    #[inline]
    pub(in crate::read) fn real(&mut self) -> Result<f64> {
        self.whole().map(|decoded| self.number_type.real(decoded))
    }

    /// Decodes the next numbers, and takes the first.
    #[cold]
    fn decode_more(&mut self) -> Result<i64> {
        let count = self.left.min(RUN);
        self.left -= count;
        self.bytes.resize((count * self.number_type.bytes) as usize, 0);
        self.reader.read_exact(&mut self.bytes).map_err(unreadable)?;
        self.decoded = self.number_type.decode(&self.bytes).into_iter();
        self.decoded.next().ok_or_else(|| Error::input("the file changed while it was read"))
    }
}
