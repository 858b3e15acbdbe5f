//! One line of the body: a quick path for lines as programs write them, and a general one.

use super::header::{Body, MarketHeader, data_words};
use crate::matrix::entries::Entry;
use crate::read::decimal::{take_real, take_whole};
use crate::read::errors::quoted;
use crate::read::lines::plain_spaces;
use crate::read::number::{self, Implied};

impl MarketHeader {
    /// Appends the entries of `text`, an array's all at (0, 0). Gives the number of lines before
    /// any fault, and the fault.
    pub(super) fn parse_lines(
        &self,
        mut text: &[u8],
        entries: &mut Vec<Entry>,
    ) -> (u64, Option<String>) {
        let mut lines = 0;
        while !text.is_empty() {
            if let Some((entry, rest)) = self.quick_line(text) {
                entries.push(entry);
                text = rest;
            } else {
                let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or(text);
                match self.general_line(line) {
                    Ok(entry) => entries.extend(entry),
                    Err(cause) => return (lines, Some(cause)),
                }
                text = &text[line.len()..];
            }
            lines += 1;
        }
        (lines, None)
    }

    /// The entry and what follows its line, or `None` for anything unusual.
    #[inline(always)]
    fn quick_line<'a>(&self, mut text: &'a [u8]) -> Option<(Entry, &'a [u8])> {
        skip_blanks(&mut text);
        let entry = match self.body {
            Body::Array => Entry { value: take_real(&mut text)?, ..Entry::default() },
            body => {
                let (row, column) = (take_index(&mut text)?, take_index(&mut text)?);
                let value = if body == Body::Pattern { 1.0 } else { take_real(&mut text)? };
                self.shape.entry(row, column, value)?
            }
        };
        skip_blanks(&mut text);
        Some((entry, text.strip_prefix(b"\n")?))
    }

    #[cold]
    pub(super) fn general_line(&self, line: &[u8]) -> Result<Option<Entry>, String> {
        let line = &*plain_spaces(line);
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

#[inline(always)]
fn skip_blanks(text: &mut &[u8]) {
    while let [b' ' | b'\t' | b'\r', rest @ ..] = *text {
        *text = rest;
    }
}

/// An index and the blanks after it.
#[inline(always)]
fn take_index(text: &mut &[u8]) -> Option<u64> {
    let index = take_whole(text)?;
    text.first()?.is_ascii_whitespace().then_some(())?;
    skip_blanks(text);
    Some(index)
}
