//! A matrix's rows, with random values, for both sides of the comparison.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;
use std::path::Path;

use mpi::traits::Communicator;
use spmv_core::{Matrix, Partition};

use crate::Outcome;

/// Compressed rows, with ascending columns below `cols`.
pub(crate) struct Rows {
    pub(crate) cols: usize,
    pub(crate) starts: Vec<i32>,
    pub(crate) columns: Vec<i32>,
    pub(crate) values: Vec<f64>,
}

/// Between -1 and 1, and the same for the same key.
pub(crate) fn random(key: impl Hash) -> f64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key) as i64 as f64 / i64::MAX as f64
}

impl Rows {
    /// From a file or a `KIND:N`. The new values are symmetric just where the old ones were.
    pub(crate) fn load(world: &impl Communicator, source: &str) -> Outcome<Self> {
        let matrix = if Path::new(source).exists() {
            Matrix::read(world, Path::new(source), Partition::Block)?
        } else {
            Matrix::generate(world, &source.parse()?, Partition::Block)?
        };
        let mut rows = Self::of(&matrix)?;
        for row in 0..rows.count() {
            for entry in rows.span(row) {
                let (column, value) = (rows.columns[entry] as usize, &mut rows.values[entry]);
                *value = random((row.min(column), row.max(column), value.to_bits()));
            }
        }
        Ok(rows)
    }

    /// By way of the binary file, which ends with the three arrays.
    fn of(matrix: &Matrix) -> Outcome<Self> {
        let entries = i32::try_from(matrix.entries())? as usize;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("matrix");
        matrix.save_binary(&path)?;
        let file = std::fs::read(path)?;
        let (rest, values) = file.split_at(file.len() - 8 * entries);
        let (rest, columns) = rest.split_at(rest.len() - 4 * entries);
        let starts = &rest[rest.len() - 8 * (matrix.local_rows() + 1)..];
        Ok(Self {
            cols: matrix.local_cols(),
            starts: starts.as_chunks().0.iter().map(|&s| u64::from_le_bytes(s) as i32).collect(),
            columns: columns.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect(),
            values: values.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect(),
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.starts[row] as usize..self.starts[row + 1] as usize
    }

    /// The entries whose row and column `keep` takes.
    pub(crate) fn part(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let mut part =
            Self { cols: self.cols, starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for row in 0..self.count() {
            for entry in self.span(row).filter(|&entry| keep(row, self.columns[entry] as usize)) {
                part.columns.push(self.columns[entry]);
                part.values.push(self.values[entry]);
            }
            part.starts.push(part.columns.len() as i32);
        }
        part
    }

    /// As block rows whose blocks are stored by columns, if it is made of dense blocks of that size.
    pub(crate) fn in_blocks(&self, size: usize) -> Option<Self> {
        let mut blocks = Self {
            cols: self.cols / size,
            starts: vec![0],
            columns: Vec::new(),
            values: Vec::new(),
        };
        for top in (0..self.count()).step_by(size) {
            let columns = &self.columns[self.span(top)];
            let is_alike = |row| row < self.count() && self.columns[self.span(row)] == *columns;
            if !(top..top + size).all(is_alike) || !columns.len().is_multiple_of(size) {
                return None;
            }
            blocks.columns.extend(columns.iter().step_by(size).map(|column| column / size as i32));
            for place in 0..columns.len() {
                blocks
                    .values
                    .extend((top..top + size).map(|row| self.values[self.span(row).start + place]));
            }
            blocks.starts.push(blocks.columns.len() as i32);
        }
        Some(blocks)
    }

    pub(crate) fn to_matrix(&self, world: &impl Communicator) -> Outcome<Matrix> {
        Ok(Matrix::from_csr(world, self.cols, &self.starts, &self.columns, &self.values)?)
    }
}
