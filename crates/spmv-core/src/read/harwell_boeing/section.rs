//! Reads one run of numbers, such as the row indices, by its Fortran format.

use std::io::BufRead;
use std::ops::Range;

use super::fortran::{Field, LineFormat};
use crate::error::Error;
use crate::read::lines::{Lines, words};
use crate::read::number::Implied;

pub(super) struct Section<'a> {
    /// In the plural.
    pub(super) name: &'a str,
    pub(super) format: &'a LineFormat,
    pub(super) count: u64,
    /// The numbers to parse. Lines with none of them are passed over.
    pub(super) wanted: Range<u64>,
}

impl Section<'_> {
    /// Gives `accept` each wanted number with its place in the section.
    pub(super) fn read<T>(
        &self,
        lines: &mut Lines<impl BufRead>,
        tick: &dyn Fn(),
        parse: impl Fn(&[u8], Implied) -> Result<T, String>,
        mut accept: impl FnMut(u64, T) -> Result<(), String>,
    ) -> Result<(), Error> {
        let Self { name, format, count, wanted } = self;
        let (mut done, mut numbers) = (0, Vec::new());
        while done < *count {
            lines.advance(format_args!("the last of its {count} {name}, after {done}"))?;
            let fields = if done == 0 { &format.first } else { &format.later };
            let fields = &fields[..(count - done).min(fields.len() as u64) as usize];
            let places = done..done + fields.len() as u64;
            done = places.end;
            if lines.number.is_multiple_of(1 << 12) {
                tick();
            }
            if places.start < wanted.end && wanted.start < places.end {
                let fault = |cause| lines.fault(format_args!("among the {name}, {cause}"));
                cut(&lines.text, fields, &parse, &mut numbers).map_err(fault)?;
                let own = places.zip(numbers.drain(..)).filter(|(at, _)| wanted.contains(at));
                for (place, number) in own {
                    accept(place, number).map_err(fault)?;
                }
            }
        }
        Ok(())
    }
}

/// Fields may touch, so they are cut by width. But some writers, SciPy among them, do not keep
/// the widths they declare: a line with just one number a word is taken by its words.
fn cut<T>(
    line: &[u8],
    fields: &[Field],
    parse: impl Fn(&[u8], Implied) -> Result<T, String>,
    numbers: &mut Vec<T>,
) -> Result<(), String> {
    let mut words = words(line);
    numbers.clear();
    numbers.extend(fields.iter().map_while(|field| parse(words.next()?, field.implied).ok()));
    let widths: usize = fields.iter().map(|field| field.columns.len()).sum();
    let skips_columns = fields.last().is_some_and(|last| last.columns.end > widths);
    if numbers.len() == fields.len() && words.next().is_none() && !skips_columns {
        return Ok(());
    }
    numbers.clear();
    for Field { columns, implied } in fields {
        let text = &line[columns.start.min(line.len())..columns.end.min(line.len())];
        if text.trim_ascii().is_empty() {
            let (first, last) = (columns.start + 1, columns.end);
            return Err(format!("too few numbers: columns {first} to {last} are blank"));
        }
        numbers.push(parse(text.trim_ascii(), *implied)?);
    }
    Ok(())
}
