//! Numbered lines of bounded length.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufRead, Read};

use super::errors::at_line;
use crate::error::{Error, Result};

pub(super) type Reader = Box<dyn BufRead + Send>;

pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Appends the rest of the current line with its end, and says how many bytes that was.
pub(super) fn finish_line(reader: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<u64> {
    match reader.take(MAX_LINE_BYTES).read_until(b'\n', text)? as u64 {
        MAX_LINE_BYTES => Err(io::Error::other("a line is longer than the limit of 1 MiB")),
        count => Ok(count),
    }
}

/// The line with spaces for the no-break ones of text that was copied from a web page.
pub(super) fn plain_spaces(line: &[u8]) -> Cow<'_, [u8]> {
    if line.is_ascii() {
        return line.into();
    }
    String::from_utf8_lossy(line).replace('\u{a0}', " ").into_bytes().into()
}

pub(super) fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The words of a line before any comment.
pub(super) fn data_words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(line).take_while(|word| !word.starts_with(b"%"))
}

/// Walks the lines that are not blank.
pub(super) struct Lines<R> {
    pub(super) reader: R,
    /// The current line.
    pub(super) text: Vec<u8>,
    /// Its number, from 1.
    pub(super) number: u64,
    /// Where the next line starts.
    pub(super) offset: u64,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, text: Vec::new(), number: 0, offset: 0 }
    }

    /// Moves to the next line, which must exist to hold `expected`.
    pub(super) fn advance(&mut self, expected: impl Display) -> Result<()> {
        if self.try_advance()? {
            return Ok(());
        }
        Err(self.fault(format_args!("truncated: the file ends before {expected}")))
    }

    /// Moves to the next line, or says that there is none.
    pub(super) fn try_advance(&mut self) -> Result<bool> {
        loop {
            self.text.clear();
            let count = finish_line(&mut self.reader, &mut self.text).map_err(|cause| {
                at_line(self.number + 1, format_args!("cannot be read: {cause}"))
            })?;
            if count == 0 {
                return Ok(false);
            }
            if self.number == 0 && self.text.starts_with(BYTE_ORDER_MARK) {
                self.text.drain(..BYTE_ORDER_MARK.len());
            }
            if let Cow::Owned(plain) = plain_spaces(&self.text) {
                self.text = plain;
            }
            self.number += 1;
            self.offset += count;
            if !self.text.trim_ascii_end().is_empty() {
                return Ok(true);
            }
        }
    }

    /// An error at the current line.
    pub(super) fn fault(&self, cause: impl Display) -> Error {
        at_line(self.number, cause)
    }
}
