//! One line of the body: a quick path for lines as programs write them, and a general one.

use super::header::{Body, Header};
use crate::matrix::assemble::Entry;
use crate::read::fault::quoted;
use crate::read::lines::words;
use crate::read::number::{self, Implied};

/// The words of a line before any comment.
pub(super) fn data_words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(line).take_while(|word| !word.starts_with(b"%"))
}

impl Header {
    /// Takes the first line off `text`. An array's entry is left at (0, 0).
    #[inline]
    pub(super) fn take_line(&self, text: &mut &[u8]) -> Result<Option<Entry>, String> {
        if let Some((entry, rest)) = self.quick_line(text) {
            *text = rest;
            return Ok(Some(entry));
        }
        let length = text.iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| at + 1);
        let line;
        (line, *text) = text.split_at(length);
        self.general_line(line)
    }

    /// The entry and what follows its line, or `None` for anything unusual.
    #[inline]
    fn quick_line<'a>(&self, mut text: &'a [u8]) -> Option<(Entry, &'a [u8])> {
        let entry = match self.body {
            Body::Array => Entry { value: take_value(&mut text)?, ..Entry::default() },
            body => {
                let (row, column) = (take_index(&mut text)?, take_index(&mut text)?);
                let value = if body == Body::Pattern { 1.0 } else { take_value(&mut text)? };
                self.shape.entry(row, column, value)?
            }
        };
        Some((entry, skip_blanks(text).strip_prefix(b"\n")?))
    }

    #[cold]
    pub(super) fn general_line(&self, line: &[u8]) -> Result<Option<Entry>, String> {
        let value = |word| number::real(word, Implied::default());
        let index = |word| {
            number::count(word)
                .ok_or_else(|| format!("the index {} is not a whole number from 1", quoted(word)))
        };
        let wrong = |expected| Err(format!("expected {expected}, but found {}", quoted(line)));
        let mut words = data_words(line);
        let (row, column, value) = match (self.body, [(); 4].map(|()| words.next())) {
            (_, [None, ..]) => return Ok(None),
            (Body::Array, [Some(word), None, ..]) => {
                return Ok(Some(Entry { value: value(word)?, ..Entry::default() }));
            }
            (Body::Array, _) => return wrong("an array to have one value a line, by columns"),
            // Collections hold pattern files that kept their values. The banner decides.
            (Body::Pattern, [Some(i), Some(j), ..]) => (index(i)?, index(j)?, 1.0),
            (Body::Pattern, _) => return wrong("a row and a column"),
            (_, [Some(i), Some(j), Some(word), None]) => (index(i)?, index(j)?, value(word)?),
            (_, _) => return wrong("a row, a column and one value"),
        };
        let entry = self.shape.entry(row, column, value);
        entry.map(Some).ok_or_else(|| self.shape.refusal(row, column))
    }
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = text {
        text = rest;
    }
    text
}

#[inline]
fn take_index(text: &mut &[u8]) -> Option<u64> {
    let start = skip_blanks(text);
    let (mut index, mut rest) = (0u64, start);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        index = index.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        rest = after;
    }
    *text = rest;
    (start.len() - rest.len() < 20 && rest.first()?.is_ascii_whitespace()).then_some(index)
}

#[inline]
fn take_value(text: &mut &[u8]) -> Option<f64> {
    let start = skip_blanks(text);
    let (value, length) = fast_float2::parse_partial::<f64, _>(start).ok()?;
    *text = &start[length..];
    value.is_finite().then_some(value)
}
