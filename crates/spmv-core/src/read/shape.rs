//! What the header of a file declares, and the rules that its entries must keep.

use crate::error::Error;
use crate::matrix::entries::Entry;

/// Nineteen times the largest SuiteSparse matrix. It lets an [`Entry`] keep 32-bit indices.
pub(super) const MAX_DIMENSION: u64 = u32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) rows: u64,
    pub(super) cols: u64,
    /// The entries in the file, before mirroring.
    pub(super) stored: u64,
    pub(super) symmetry: Symmetry,
    /// The file's numbers for the first row and the first column.
    pub(super) base: [u64; 2],
}

impl Shape {
    /// With no symmetry, and indices that count from 0.
    pub(super) fn general(rows: u64, cols: u64, stored: u64) -> Result<Self, String> {
        Self { rows, cols, stored, symmetry: Symmetry::General, base: [0; 2] }.checked()
    }

    pub(super) fn checked(self) -> Result<Self, String> {
        let Self { rows, cols, .. } = self;
        if rows.max(cols) > MAX_DIMENSION {
            Err(format!(
                "{rows} x {cols} is too large: the limit is {MAX_DIMENSION} rows or columns"
            ))
        } else if self.symmetry != Symmetry::General && rows != cols {
            Err(format!("a symmetric or skew matrix must be square, but this is {rows} x {cols}"))
        } else {
            Ok(self)
        }
    }

    /// The entry at the file's indices, if the matrix can have it.
    #[inline]
    pub(super) fn entry(&self, row: u64, column: u64, value: f64) -> Option<Entry> {
        let (row, column) = (row.wrapping_sub(self.base[0]), column.wrapping_sub(self.base[1]));
        let breaks_skew = self.symmetry == Symmetry::Skew && row == column && value != 0.0;
        let entry = Entry { row: row as u32, column: column as u32, value };
        (row < self.rows && column < self.cols && !breaks_skew).then_some(entry)
    }

    /// Why [`entry`](Self::entry) refused these indices.
    pub(super) fn refusal(&self, row: u64, column: u64) -> String {
        let mut indices = [row, column].into_iter().zip(self.base);
        if let Some((index, base)) = indices.find(|(index, base)| index < base) {
            format!("index {index} in entry ({row}, {column}), but indices start at {base}")
        } else if row - self.base[0] >= self.rows || column - self.base[1] >= self.cols {
            format!(
                "entry ({row}, {column}) is out of range in a {} x {} matrix",
                self.rows, self.cols
            )
        } else {
            format!(
                "entry ({row}, {column}) is on the diagonal of a skew-symmetric matrix but not 0"
            )
        }
    }

    /// The refusal of a binary file that cannot hold this much.
    pub(super) fn truncated(&self) -> Error {
        let Self { rows, stored, .. } = self;
        Error::input(format!(
            "truncated: the file is too short for {rows} rows and {stored} entries"
        ))
    }

    /// What an entry is multiplied by to give its mirror image, if it has one.
    pub(super) fn mirror(&self) -> Option<f64> {
        match self.symmetry {
            Symmetry::General => None,
            Symmetry::Symmetric => Some(1.0),
            Symmetry::Skew => Some(-1.0),
        }
    }
}
