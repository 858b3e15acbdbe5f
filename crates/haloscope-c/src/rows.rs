//! A rank's rows in CSR arrays, as C or Fortran counts them.

use std::fmt;

use mpi::topology::SimpleCommunicator;
use spmv_core::Matrix;

use crate::array::Array;
use crate::failure::{Code, Failure, Result, agree};

/// An offset or a column of the caller's type, who counts from `BASE`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Index<T, const BASE: i64>(T);

impl<T: Into<i64>, const BASE: i64> Index<T, BASE> {
    fn counted_from_0(self) -> i64 {
        self.0.into().saturating_sub(BASE)
    }
}

impl<T: Into<i64>, const BASE: i64> TryFrom<Index<T, BASE>> for u64 {
    type Error = std::num::TryFromIntError;

    fn try_from(index: Index<T, BASE>) -> std::result::Result<Self, Self::Error> {
        index.counted_from_0().try_into()
    }
}

impl<T: Into<i64>, const BASE: i64> TryFrom<Index<T, BASE>> for usize {
    type Error = std::num::TryFromIntError;

    fn try_from(index: Index<T, BASE>) -> std::result::Result<Self, Self::Error> {
        index.counted_from_0().try_into()
    }
}

impl<T: Copy + Into<i64>, const BASE: i64> fmt::Display for Index<T, BASE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counted_from_0().fmt(f)
    }
}

pub(crate) struct Rows<T, const BASE: i64> {
    pub(crate) local_rows: i64,
    pub(crate) local_cols: i64,
    pub(crate) offsets: Array<Index<T, BASE>>,
    pub(crate) columns: Array<Index<T, BASE>>,
    pub(crate) values: Array<f64>,
}

impl<T: Copy + Into<i64>, const BASE: i64> Rows<T, BASE> {
    /// The matrix, and how many values this rank gave, repeated columns included. Collective.
    pub(crate) fn assemble(&self, ranks: &SimpleCommunicator) -> Result<(Matrix, usize)> {
        let arrays = self.sizes().and_then(|(rows, cols, entries)| {
            let offsets = self.offsets.first(rows + 1)?;
            Ok((cols, offsets, self.columns.first(entries)?, self.values.first(entries)?))
        });
        let (cols, offsets, columns, values) = agree(ranks, arrays)?;
        let matrix = Matrix::from_csr(ranks, cols, offsets, columns, values).map_err(|error| {
            let mut failure = Failure::from(error);
            if BASE != 0 {
                failure.message += "; this message counts rows, columns and offsets from 0";
            }
            failure
        })?;
        Ok((matrix, values.len()))
    }

    /// The rows, columns and entries. The offsets are all checked here, because the last of them
    /// says how much of the other arrays may be read.
    fn sizes(&self) -> Result<(usize, usize, usize)> {
        let refuse = |message: String| Err(Code::ARGUMENT.because(message));
        let (rows, cols) = (self.local_rows, self.local_cols);
        if ![rows, cols].iter().all(|size| (0..=i32::MAX.into()).contains(size)) {
            return refuse(format!(
                "a rank cannot own {rows} rows and {cols} columns; each goes from 0 to {}",
                i32::MAX
            ));
        }
        let offsets = self.offsets.first(rows as usize + 1)?;
        let given = |at: usize| -> i64 { offsets[at].0.into() };
        if given(0) != BASE {
            return refuse(format!("row_offsets starts with {}, and not with {BASE}", given(0)));
        }
        if let Some(row) = (0..rows as usize).find(|&row| given(row + 1) < given(row)) {
            let (from, to, row) = (given(row), given(row + 1), row as i64 + BASE);
            return refuse(format!("row_offsets falls from {from} to {to} at local row {row}"));
        }
        Ok((rows as usize, cols as usize, (given(rows as usize) - BASE) as usize))
    }
}
