//! A matrix spread over ranks by rows.

use std::rc::Rc;

use crate::comm::Comm;
use crate::csr::Csr;

/// This rank's rows of a distributed matrix.
pub struct Matrix {
    pub(crate) comm: Rc<Comm>,
    pub(crate) block: LocalBlock,
    /// Rank `r` owns the entries `column_starts[r]..column_starts[r + 1]` of x.
    pub(crate) column_starts: Vec<u64>,
}

/// A rank's rows, split by who owns the column.
pub(crate) struct LocalBlock {
    /// The entries in this rank's own columns, which it numbers from 0.
    pub(crate) owned: Csr,
    /// The other entries, only of the rows that have any. Its columns index `ghost_columns`.
    pub(crate) ghost: Csr,
    /// The local row of each row of `ghost`, ascending.
    pub(crate) ghost_rows: Vec<u32>,
    /// The global column of each ghost, ascending and therefore sorted by owner.
    pub(crate) ghost_columns: Vec<u64>,
}
