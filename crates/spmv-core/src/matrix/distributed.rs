//! A matrix spread over ranks by rows.

use std::fmt;
use std::rc::Rc;

use crate::comm::Comm;
use crate::hash::{fold_product, hash_pair};

use super::block::LocalBlock;
use super::partition::Distribution;
use super::provenance::Provenance;
use super::value_order::ValueOrder;

/// This rank's rows of a distributed matrix.
///
/// Make one with [`read`](Self::read), [`generate`](Self::generate), [`from_csr`](Self::from_csr)
/// or [`from_rows`](Self::from_rows). Each is collective, and returns the same error on every rank.
/// A rank owns the entries of y that match its rows, and a run of the entries of x. It may own
/// none of either.
pub struct Matrix {
    pub(crate) comm: Rc<Comm>,
    pub(crate) block: LocalBlock,
    /// Rank `r` owns the entries `column_starts[r]..column_starts[r + 1]` of x.
    pub(crate) column_starts: Vec<u64>,
    /// The same for y.
    pub(crate) row_starts: Vec<u64>,
    pub(super) renumbering: Option<Renumbering>,
    pub(crate) provenance: Provenance,
    pub(super) entries: u64,
    pub(super) checksum: u64,
    pub(super) value_order: ValueOrder,
}

/// The numbers that a matrix had in its source, before a partition reordered it.
pub(super) struct Renumbering {
    pub(super) rows: Vec<u32>,
    /// Of this rank's own columns.
    pub(super) owned: Vec<u32>,
    pub(super) ghosts: Vec<u32>,
}

/// One entry of y, from [`Matrix::reference_product`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ReferenceRow {
    /// The sum of the terms `a_ij x_j`.
    pub value: f64,
    /// The sum of their absolute values, which scales the rounding error of any order of summing.
    pub magnitude: f64,
}

impl Matrix {
    /// A matrix in its source's numbering. Collective.
    pub(crate) fn new(comm: Rc<Comm>, distribution: Distribution, block: LocalBlock) -> Self {
        let mut matrix = Self {
            comm,
            block,
            column_starts: distribution.column_starts,
            row_starts: distribution.row_starts,
            renumbering: None,
            provenance: Provenance::default(),
            entries: 0,
            checksum: 0,
            value_order: ValueOrder::Sorted,
        };
        matrix.entries = matrix.comm.sum_each(&[matrix.local_entries() as u64])[0];
        matrix.checksum = matrix.hash_entries();
        matrix
    }

    /// The checksum of the values as they are now. Collective.
    pub(crate) fn hash_entries(&self) -> u64 {
        // A sum does not depend on the order of its terms. Its halves cannot overflow in MPI.
        let own = self.row_ids().enumerate().fold(0, |sum: u64, (local, row)| {
            let keys = [1, 2].map(|draw| hash_pair(row, draw));
            let term = |(column, value): (u64, f64)| {
                fold_product(keys[0] ^ column, keys[1] ^ value.to_bits())
            };
            self.source_row(local).map(term).fold(sum, u64::wrapping_add)
        });
        let halves = self.comm.sum_each(&[own >> 32, own << 32 >> 32]);
        hash_pair(hash_pair(self.rows(), self.cols()), (halves[0] << 32).wrapping_add(halves[1]))
    }

    /// The rows of the whole matrix.
    pub fn rows(&self) -> u64 {
        self.row_starts[self.comm.size()]
    }

    /// The columns of the whole matrix.
    pub fn cols(&self) -> u64 {
        self.column_starts[self.comm.size()]
    }

    /// The entries of the whole matrix, after mirroring and summing duplicates. Stored zeros count.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// A hash of the shape and the entries, the same under any partition and number of ranks.
    /// It is of the values that the matrix was made with.
    pub fn checksum(&self) -> u64 {
        self.checksum
    }

    /// The length of this rank's part of y.
    pub fn local_rows(&self) -> usize {
        self.block.owned.rows()
    }

    /// The length of this rank's part of x.
    pub fn local_cols(&self) -> usize {
        self.block.owned.cols
    }

    /// The entries in this rank's rows.
    pub fn local_entries(&self) -> usize {
        self.block.owned.entries() + self.block.ghost.entries()
    }

    /// The row of the source, counted from 0, that each of this rank's entries of y stands for.
    pub fn row_ids(&self) -> impl ExactSizeIterator<Item = u64> {
        (0..self.local_rows()).map(self.source_ids(&self.row_starts, |old| &old.rows))
    }

    /// The column of the source, counted from 0, that each of this rank's entries of x stands for.
    pub fn column_ids(&self) -> impl ExactSizeIterator<Item = u64> {
        (0..self.local_cols()).map(self.source_ids(&self.column_starts, |old| &old.owned))
    }

    /// This rank's rows of `Ax` by plain sequential loops, to check a faster product against.
    ///
    /// `x` gives the entry for any column of the source, counted from 0, so nothing is sent.
    pub fn reference_product(&self, x: impl Fn(u64) -> f64) -> Vec<ReferenceRow> {
        let row = |row| {
            self.source_row(row).fold(ReferenceRow::default(), |sum, (column, value)| {
                let term = value * x(column);
                ReferenceRow { value: sum.value + term, magnitude: sum.magnitude + term.abs() }
            })
        };
        (0..self.local_rows()).map(row).collect()
    }

    /// Whether a partition has reordered the rows.
    pub(crate) fn is_renumbered(&self) -> bool {
        self.renumbering.is_some()
    }

    /// Turns a local index into the source's, for the vector that is split at `starts`.
    fn source_ids(
        &self,
        starts: &[u64],
        ids: fn(&Renumbering) -> &[u32],
    ) -> impl Fn(usize) -> u64 + Copy {
        let first = starts[self.comm.rank()];
        let ids = self.renumbering.as_ref().map(ids);
        move |local| ids.map_or(first + local as u64, |ids| ids[local].into())
    }

    /// A local row's source columns and values. They ascend unless the matrix was renumbered.
    pub(crate) fn source_row(&self, row: usize) -> impl Iterator<Item = (u64, f64)> {
        let LocalBlock { owned, ghost, ghost_rows, ghost_columns } = &self.block;
        let owned_id = self.source_ids(&self.column_starts, |old| &old.owned);
        let renumbering = self.renumbering.as_ref();
        let ghost_id =
            move |at: usize| renumbering.map_or(ghost_columns[at], |old| old.ghosts[at].into());
        let (columns, values) = match ghost_rows.binary_search(&(row as u32)) {
            Ok(at) => ghost.row(at),
            Err(_) => (&[][..], &[][..]),
        };
        let first_owned = self.column_starts[self.comm.rank()];
        let before = columns.partition_point(|&at| ghost_columns[at as usize] < first_owned);
        let ghosts = columns.iter().zip(values).map(move |(&at, &v)| (ghost_id(at as usize), v));
        let (columns, values) = owned.row(row);
        let owned = columns.iter().zip(values).map(move |(&at, &v)| (owned_id(at as usize), v));
        ghosts.clone().take(before).chain(owned).chain(ghosts.skip(before))
    }

    /// This rank's entries as source row, source column and value.
    pub(crate) fn source_entries(&self) -> impl Iterator<Item = (u64, u64, f64)> {
        self.row_ids().enumerate().flat_map(|(local, row)| {
            self.source_row(local).map(move |(column, value)| (row, column, value))
        })
    }
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matrix")
            .field("rows", &self.rows())
            .field("cols", &self.cols())
            .field("entries", &self.entries)
            .field("local_rows", &self.local_rows())
            .finish_non_exhaustive()
    }
}
