//! Harwell-Boeing and Rutherford-Boeing: column pointers, then row indices, then values.
//!
//! Every rank walks the whole file, but parses and keeps only its run of the entries.

mod fortran;
mod header;
mod section;

use std::io::{self, BufRead};
use std::ops::Range;

use super::errors::{quoted, unreadable};
use super::lines::Lines;
use super::number::{self, Implied};
use crate::error::Error;
use crate::matrix::entries::Entry;
use crate::resources::reserve;
pub(super) use header::{HbHeader, is_harwell_boeing};
use section::Section;

/// A column, counted from 1, and the place of the first entry after it.
type ColumnEnd = (u64, u64);

impl HbHeader {
    /// The entries at the places `own`, from `lines` that stand before the column pointers.
    pub(super) fn scan(
        &self,
        lines: &mut Lines<impl BufRead>,
        own: Range<u64>,
        tick: &dyn Fn(),
    ) -> Result<Vec<Entry>, Error> {
        let section =
            |name, format| Section { name, format, count: self.shape.stored, wanted: own.clone() };
        let column_ends = self.column_ends(lines, &own, tick)?;

        let (mut entries, mut columns) = (Vec::new(), &column_ends[..]);
        let pattern_value = if self.values.is_some() { 0.0 } else { 1.0 };
        section("row indices", &self.indices).read(lines, tick, index, |place, row| {
            if columns[0].1 <= place {
                columns = &columns[1..];
            }
            reserve(&mut entries, 1).map_err(|error| error.to_string())?;
            entries.push(self.entry(row, columns[0].0, pattern_value)?);
            Ok(())
        })?;

        if let Some(format) = &self.values {
            section("values", format).read(lines, tick, number::real, |place, value| {
                let entry = &mut entries[(place - own.start) as usize];
                *entry =
                    self.entry(u64::from(entry.row) + 1, u64::from(entry.column) + 1, value)?;
                Ok(())
            })?;
        }
        // Right-hand sides may follow, and then gzip's check of all that came before.
        io::copy(&mut lines.reader, &mut io::sink()).map_err(unreadable)?;
        entries.shrink_to_fit();
        Ok(entries)
    }

    /// The line with the row index of the entry at `place`.
    pub(super) fn line_of(
        &self,
        lines: &mut Lines<impl BufRead>,
        place: u64,
    ) -> Result<u64, Error> {
        self.column_ends(lines, &(0..0), &|| ())?;
        let format = &self.indices;
        let section = Section { name: "row indices", format, count: place + 1, wanted: 0..0 };
        section.read(lines, &|| (), index, |_, _| Ok(()))?;
        Ok(lines.number)
    }

    fn entry(&self, row: u64, column: u64, value: f64) -> Result<Entry, String> {
        self.shape.entry(row, column, value).ok_or_else(|| self.shape.refusal(row, column))
    }

    /// Checks all the pointers, and keeps the columns with an entry among `own`.
    fn column_ends(
        &self,
        lines: &mut Lines<impl BufRead>,
        own: &Range<u64>,
        tick: &dyn Fn(),
    ) -> Result<Vec<ColumnEnd>, Error> {
        let (count, declared) = (self.shape.cols + 1, self.shape.stored);
        let (mut ends, mut previous) = (Vec::new(), 0);
        let section =
            Section { name: "column pointers", format: &self.pointers, count, wanted: 0..count };
        section.read(lines, tick, index, |column, pointer| {
            let end = pointer.checked_sub(1).ok_or("index 0 is given, but indices start at 1")?;
            if column == 0 && end != 0 {
                return Err(format!("the first is {pointer}, not 1"));
            }
            if end < previous {
                return Err(format!("{pointer} follows {}, but they cannot fall", previous + 1));
            }
            if previous.max(own.start) < end.min(own.end) {
                ends.push((column, end));
            }
            previous = end;
            Ok(())
        })?;
        if previous != declared {
            let how = if previous < declared { "few" } else { "many" };
            return Err(lines.fault(format_args!(
                "too {how} entries: the column pointers give {previous}, but {declared} are declared"
            )));
        }
        Ok(ends)
    }
}

fn index(word: &[u8], _: Implied) -> Result<u64, String> {
    number::whole(word).ok_or_else(|| format!("{} is not a whole number from 1", quoted(word)))
}
