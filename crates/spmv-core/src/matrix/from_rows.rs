//! A matrix from the rows that a solver has assembled.

use std::fmt::Display;
use std::ops::{Add, Range};
use std::rc::Rc;

use mpi::traits::Communicator;

use super::assemble::tidy_row;
use super::block::{BlockBuilder, LocalBlock};
use super::distributed::Matrix;
use super::partition::Distribution;
use super::value_order::{Scatter, ValueOrder};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::resources::reserve;

impl Matrix {
    /// Makes a matrix of the rows that each rank gives, in rank order. Collective.
    ///
    /// A row is its `(column, value)` pairs in any order, with global columns counted from 0.
    /// Repeated columns are summed. This rank owns `local_cols` entries of x, which follow those
    /// of the rank before it; for a square matrix that is usually its number of rows.
    ///
    /// # Errors
    ///
    /// On every rank, if any gives a column past the last, or owns 2³¹ rows or columns.
    ///
    /// # Example
    ///
    /// ```
    /// use mpi::traits::Communicator;
    /// use spmv_core::Matrix;
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let world = mpi.world();
    /// // Differences on a ring, with 100 points a rank.
    /// let (first, points) = (100 * world.rank() as u64, 100 * world.size() as u64);
    /// let rows = (first..first + 100).map(|i| [(i, -1.0), ((i + 1) % points, 1.0)]);
    /// let matrix = Matrix::from_rows(&world, 100, rows)?;
    /// assert_eq!(matrix.entries(), 2 * points);
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    pub fn from_rows(
        ranks: &impl Communicator,
        local_cols: usize,
        rows: impl IntoIterator<Item = impl IntoIterator<Item = (u64, f64)>>,
    ) -> Result<Self> {
        let rows = rows.into_iter().map(|row| Ok(row.into_iter().map(Ok)));
        Self::assembled(ranks, local_cols, Ok(0), rows)
    }

    /// The same from CSR arrays of any integer types, which are only read. Collective.
    ///
    /// Row `i` has the entries from `row_offsets[i]` up to `row_offsets[i + 1]`, and the offsets run
    /// from 0 to the number of entries. Columns are global, counted from 0, and in any order.
    ///
    /// # Errors
    ///
    /// On every rank, if the arrays of any do not fit together, and as for
    /// [`from_rows`](Self::from_rows).
    pub fn from_csr<Offset, Column>(
        ranks: &impl Communicator,
        local_cols: usize,
        row_offsets: &[Offset],
        columns: &[Column],
        values: &[f64],
    ) -> Result<Self>
    where
        Offset: Copy + Display + TryInto<usize>,
        Column: Copy + Display + TryInto<u64>,
    {
        let rows = row_offsets.windows(2).enumerate().map(|(row, ends)| {
            let span = ends[0].try_into().ok().zip(ends[1].try_into().ok());
            let (columns, values) = span
                .and_then(|(start, end)| columns.get(start..end).zip(values.get(start..end)))
                .ok_or_else(|| {
                    Error::input(format!(
                        "local row {row} runs from offset {} to {}, of {} entries",
                        ends[0],
                        ends[1],
                        values.len()
                    ))
                })?;
            Ok(columns.iter().zip(values).map(move |(&column, &value)| match column.try_into() {
                Ok(column) => Ok((column, value)),
                Err(_) => Err(Error::input(format!("local row {row} has column {column}"))),
            }))
        });
        Self::assembled(ranks, local_cols, count_entries(row_offsets, columns, values), rows)
    }

    /// Collective. `entries` is how many to make room for, or why the rows are not worth reading.
    fn assembled(
        ranks: &impl Communicator,
        local_cols: usize,
        entries: Result<usize>,
        rows: impl Iterator<Item = Result<impl Iterator<Item = Result<(u64, f64)>>>>,
    ) -> Result<Self> {
        let comm = Rc::new(Comm::duplicate(ranks));
        let column_starts = comm.starts(local_cols as u64);
        let own_columns = column_starts[comm.rank()]..column_starts[comm.rank() + 1];
        let built =
            entries.and_then(|count| build(own_columns, column_starts[comm.size()], count, rows));
        let (block, value_order) = comm.agree(built)?;
        let distribution =
            Distribution::new(comm.starts(block.owned.rows() as u64), column_starts)?;
        Ok(Self { value_order, ..Self::new(comm, distribution, block) })
    }
}

/// The entries of CSR arrays, if their lengths and their first and last offset agree.
fn count_entries<Offset: Copy + Display + TryInto<usize>, Column>(
    row_offsets: &[Offset],
    columns: &[Column],
    values: &[f64],
) -> Result<usize> {
    let (count, is) = (values.len(), |offset: Offset, at| offset.try_into().ok() == Some(at));
    Err(Error::input(match row_offsets.first().zip(row_offsets.last()) {
        _ if columns.len() != count => {
            format!("{} columns came with {count} values", columns.len())
        }
        None => "there are no row offsets; even a rank without rows has the offset 0".to_owned(),
        Some((&first, &last)) if is(first, 0) && is(last, count) => return Ok(count),
        Some((first, last)) => {
            format!("the row offsets run from {first} to {last}, and not from 0 to {count}")
        }
    }))
}

fn build(
    own_columns: Range<u64>,
    cols: u64,
    expected_entries: usize,
    rows: impl Iterator<Item = Result<impl Iterator<Item = Result<(u64, f64)>>>>,
) -> Result<(LocalBlock, ValueOrder)> {
    let mut builder = BlockBuilder::new(own_columns.clone(), 0, expected_entries)?;
    let (mut given, mut tidied, mut stored) = (Vec::new(), Vec::new(), 0);
    // Each given entry's place in sorted order, from the first row that is not sorted.
    let mut places: Option<Vec<usize>> = None;
    for (index, row) in rows.enumerate() {
        given.clear();
        for entry in row? {
            given.push(entry?);
        }
        let mut entries = &given;
        if !given.is_sorted_by(|left, right| left.0 < right.0) {
            tidied.clone_from(&given);
            tidy_row(&mut tidied, f64::add);
            entries = &tidied;
            places.get_or_insert_with(|| (0..stored).collect());
        }
        if let Some((column, _)) = entries.last().filter(|last| last.0 >= cols) {
            return Err(Error::input(format!(
                "local row {index} has column {column}, but the ranks own {cols} columns in all, \
                 counted from 0"
            )));
        }
        if let Some(places) = &mut places {
            reserve(places, given.len())?;
            let place = |column| stored + entries.partition_point(|entry| entry.0 < column);
            places.extend(given.iter().map(|entry| place(entry.0)));
        }
        builder.push_row(entries)?;
        stored += entries.len();
    }
    let block = builder.finish()?;
    let order = places.map_or(ValueOrder::Sorted, |mut places| {
        let sorted = Scatter::sorted(&block, own_columns.start).places;
        places.iter_mut().for_each(|place| *place = sorted[*place]);
        ValueOrder::Scattered(Scatter { has_repeats: places.len() > stored, places })
    });
    Ok((block, order))
}
