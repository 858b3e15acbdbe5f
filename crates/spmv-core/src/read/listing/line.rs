//! One line of the body: a quick path for lines as programs write them, and a general one.

use std::cmp::Ordering;

use super::layout::{Body, Listing, Position};
use crate::matrix::entries::Entry;
use crate::read::decimal::{take_real, take_whole};
use crate::read::errors::quoted;
use crate::read::lines::{data_words, plain_spaces};
use crate::read::number::{self, Implied};

impl Listing {
    /// Appends the entries of `text`, an array's all at (0, 0). Gives how far it came before
    /// any fault, and the fault.
    pub(super) fn parse_lines(
        &self,
        mut text: &[u8],
        entries: &mut Vec<Entry>,
    ) -> (Position, Option<String>) {
        let (mut lines, length) = (0, text.len());
        let done = |lines, rest: &[u8]| Position { lines, bytes: (length - rest.len()) as u64 };
        while !text.is_empty() {
            if let Some((entry, rest)) = self.quick_line(text) {
                entries.push(entry);
                text = rest;
            } else {
                let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or(text);
                match self.general_line(line) {
                    Ok(entry) => entries.extend(entry),
                    Err(cause) => return (done(lines, text), Some(cause)),
                }
                text = &text[line.len()..];
            }
            lines += 1;
        }
        (done(lines, text), None)
    }

    /// The entry and what follows its line, or `None` for anything unusual.
    #[inline(always)]
    fn quick_line<'a>(&self, mut text: &'a [u8]) -> Option<(Entry, &'a [u8])> {
        skip_blanks(&mut text);
        let entry = match self.body {
            Body::Array => Entry { value: take_real(&mut text)?, ..Entry::default() },
            Body::Ranks(ranks) => {
                let rank = take_whole(&mut text).filter(|&rank| rank < ranks.into())?;
                Entry { value: rank as f64, ..Entry::default() }
            }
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
        if let Body::Ranks(ranks) = self.body {
            let entry = |rank: u64| Entry { value: rank as f64, ..Entry::default() };
            return Ok(rank_in(line, ranks)?.map(entry));
        }
        let value = |word| number::real(word, Implied::default());
        let index = |word| {
            let wrong = || {
                let base = self.shape.base[0];
                format!("the index {} is not a whole number from {base}", quoted(word))
            };
            number::count(word).ok_or_else(wrong)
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

/// The rank on a line of a partition file, unless the line is blank or a comment.
fn rank_in(line: &[u8], ranks: u32) -> Result<Option<u64>, String> {
    let mut words = data_words(line).take_while(|word| !word.starts_with(b"#"));
    let Some(word) = words.next() else { return Ok(None) };
    // A spreadsheet may quote its one column, or end it with a separator.
    let word = word.strip_suffix(b",").or(word.strip_suffix(b";")).unwrap_or(word);
    let word = word.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(word);
    let Some(rank) = number::count(word).filter(|_| words.next().is_none()) else {
        return Err(format!(
            "expected one rank, a whole number from 0, but found {}",
            quoted(line)
        ));
    };
    match rank.cmp(&ranks.into()) {
        Ordering::Less => Ok(Some(rank)),
        order => Err(format!(
            "rank {rank} is given, but the last rank here is {}; {}run on as many ranks as the \
             partition has",
            ranks - 1,
            if order.is_eq() { "count ranks from 0, or " } else { "" }
        )),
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
