//! AMGX's additions to Matrix Market: a line of options, and numbers after the last entry.

use super::errors::quoted;
use super::lines::{data_words, words};
use super::listing::Position;
use super::number::{self, Implied};
use super::shape::{Shape, Symmetry};
use super::share::Share;
use super::source::Source;
use crate::error::{Error, Result};
use crate::matrix::entries::Entry;
use crate::matrix::partition::even_share;
use crate::resources::reserve;

/// What follows `%%AMGX`, or `%%NVAMG` as AMGX itself writes it.
#[derive(Debug, Default)]
pub(super) struct AmgxOptions {
    pub(super) counts_from_0: bool,
    /// The diagonal blocks follow the other entries, by rows and without indices.
    has_diagonal: bool,
    /// Then come a right-hand side and a solution, each perhaps after a line with its length.
    has_vectors: [bool; 2],
    /// A block's rows and columns. One number stands for both.
    block: Vec<u64>,
}

impl AmgxOptions {
    /// Takes up a line of the header, in lower case and without its `%` marks, if it is AMGX's.
    pub(super) fn extend(options: &mut Option<Self>, line: &[u8]) {
        let mut words = words(line);
        // A comment may start with the same word, but has a blank before it.
        if !matches!(words.next(), Some(first @ (b"amgx" | b"nvamg")) if line.starts_with(first)) {
            return;
        }
        let options = options.get_or_insert_default();
        for word in words {
            match word {
                b"base0" => options.counts_from_0 = true,
                b"diagonal" => options.has_diagonal = true,
                b"rhs" => options.has_vectors[0] = true,
                b"solution" => options.has_vectors[1] = true,
                _ => options.block.extend(number::whole(word)),
            }
        }
    }

    pub(super) fn has_tail(&self) -> bool {
        self.has_diagonal || self.has_vectors.contains(&true)
    }

    /// This rank's share of the diagonal, from the lines at `start`. The vectors are passed over.
    pub(super) fn read_tail(
        &self,
        source: &Source,
        start: Position,
        shape: Shape,
        share: Share,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if !self.has_diagonal && share.rank > 0 {
            return Ok(entries);
        }
        source.expect_entries(shape.stored.saturating_add(4 * shape.rows));
        let side = if self.has_diagonal { self.block_side(shape)? } else { 0 };
        let count = shape.rows * side;
        let own = even_share(count, share.rank, share.ranks);
        let (mut lines, mut seen) = (start.lines_after(source)?, 0);
        while lines.try_advance()? {
            if seen >= count && data_words(&lines.text).nth(1).is_some() {
                let found = quoted(&lines.text);
                let cause = format!("expected one number of a vector, but found {found}");
                return Err(lines.fault(cause));
            }
            for word in data_words(&lines.text) {
                if own.contains(&seen) {
                    let value =
                        number::real(word, Implied::default()).map_err(|why| lines.fault(why))?;
                    let row = seen / side;
                    let column = row - row % side + seen % side;
                    reserve(&mut entries, 1)?;
                    entries.push(Entry { row: row as u32, column: column as u32, value });
                }
                seen += 1;
            }
        }
        // Only the count shows that no vector was taken for the diagonal.
        let vectors = self.has_vectors.iter().filter(|&&has| has).count() as u64;
        let expected = [0, 1].map(|length| count.saturating_add(vectors * (shape.rows + length)));
        if self.has_diagonal && !expected.contains(&seen) {
            let how = if seen < expected[0] { "truncated" } else { "too many entries" };
            return Err(lines.fault(format_args!(
                "{how}: the diagonal and any vectors need {} numbers, but {seen} follow the entries",
                expected[0]
            )));
        }
        Ok(entries)
    }

    fn block_side(&self, shape: Shape) -> Result<u64> {
        let side = self.block.first().copied().unwrap_or(1);
        let is_square = shape.rows == shape.cols && self.block.iter().all(|&other| other == side);
        let fits = (1..=shape.rows.max(1)).contains(&side) && shape.rows.is_multiple_of(side);
        // Mirroring would double what lies beside the diagonal within a block.
        let is_mirrored = match shape.symmetry {
            Symmetry::General => false,
            Symmetry::Symmetric => side > 1,
            Symmetry::Skew => true,
        };
        match is_square && fits && !is_mirrored {
            true => Ok(side),
            false => Err(Error::input(
                "AMGX's `diagonal` needs a square matrix of square blocks that divide it, and \
                 `general` in the banner unless the diagonal is its own mirror image",
            )),
        }
    }
}
