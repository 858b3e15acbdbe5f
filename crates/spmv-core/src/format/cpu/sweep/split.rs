//! A square matrix, or its LU factors, seen as two triangles and a diagonal.

use std::ops::Range;

use crate::csr::{CsrView, SparseRows, ascend_within, count_below};
use crate::error::{Error, Result};

/// The strictly lower and upper triangles of a block, and the diagonal between them.
pub struct Split<'a> {
    pub(super) columns: &'a [u32],
    pub(super) values: &'a [f64],
    starts: &'a [usize],
    /// The diagonal entry of each row.
    pivots: Vec<usize>,
    /// L has a unit diagonal that is not stored, and U's is stored as its reciprocals.
    pub(super) is_factored: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Lower,
    Upper,
}

/// One triangle, as a matrix of its own.
pub(super) struct Triangle<'a>(pub(super) &'a Split<'a>, pub(super) Side);

impl<'a> Split<'a> {
    /// For SOR on a square matrix that has all its diagonal entries.
    pub fn of_matrix(csr: &CsrView<'a>) -> Result<Self> {
        if csr.rows() != csr.cols {
            return Err(Error::unsupported("it is not square"));
        }
        let (mut pivots, mut place) = (Vec::with_capacity(csr.rows()), 0);
        for row in 0..csr.rows() {
            let columns = csr.row(row).0;
            // The diagonal mostly has the same place in one row as in the row before.
            if columns.get(place) != Some(&(row as u32)) {
                place = count_below(columns, row);
            }
            if columns.get(place) != Some(&(row as u32)) {
                return Err(Error::unsupported("it lacks a diagonal entry"));
            }
            pivots.push(csr.starts[row] + place);
        }
        Ok(Self {
            columns: csr.columns,
            values: csr.values,
            starts: csr.starts,
            pivots,
            is_factored: false,
        })
    }

    /// For solves with LU factors in PETSc's arrangement. Row `i` of L has the entries
    /// `starts[i]..starts[i + 1]`. U's rows follow from the last to the first: row `i` begins after
    /// `pivots[i + 1]`, and ends with the reciprocal of its diagonal entry at `pivots[i]`.
    pub fn of_factors(
        starts: &'a [usize],
        pivots: Vec<usize>,
        columns: &'a [u32],
        values: &'a [f64],
    ) -> Result<Self> {
        let fits =
            !starts.is_empty() && starts.len() == pivots.len() && columns.len() == values.len();
        let split = Self { columns, values, starts, pivots, is_factored: true };
        let is_ordered = |row| {
            let (lower, upper) = (split.span(Side::Lower, row), split.span(Side::Upper, row));
            lower.start <= lower.end
                && lower.end <= values.len()
                && upper.start <= upper.end
                && upper.end < values.len()
        };
        if !fits || !(0..split.rows()).all(is_ordered) {
            return Err(Error::unsupported("its factors are stored in an unknown way"));
        }
        Ok(split)
    }

    pub(super) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    /// The entries of one row in one triangle.
    #[inline]
    pub(super) fn span(&self, side: Side, row: usize) -> Range<usize> {
        match (side, self.is_factored) {
            (Side::Lower, false) => self.starts[row]..self.pivots[row],
            (Side::Upper, false) => self.pivots[row] + 1..self.starts[row + 1],
            (Side::Lower, true) => self.starts[row]..self.starts[row + 1],
            // Where L is empty, the place before U's first entry is −1.
            (Side::Upper, true) => self.pivots[row + 1].wrapping_add(1)..self.pivots[row],
        }
    }

    #[inline]
    pub(super) fn columns_of(&self, side: Side, row: usize) -> &'a [u32] {
        &self.columns[self.span(side, row)]
    }

    /// As stored, so a reciprocal in factors.
    #[inline]
    pub(super) fn diagonal(&self, row: usize) -> f64 {
        self.values[self.pivots[row]]
    }

    /// Whether each triangle's columns ascend, on its own side of the diagonal. The kernels rely
    /// on that, and do not check.
    pub(super) fn is_well_formed(&self) -> bool {
        (0..self.rows()).all(|row| {
            ascend_within(self.columns_of(Side::Lower, row), 0..row)
                && ascend_within(self.columns_of(Side::Upper, row), row + 1..self.rows())
        })
    }
}

impl SparseRows for Triangle<'_> {
    #[inline]
    fn entries_of(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.0.span(self.1, row);
        (&self.0.columns[span.clone()], &self.0.values[span])
    }
}
