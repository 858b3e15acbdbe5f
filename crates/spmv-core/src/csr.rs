//! Compressed sparse rows: what every format is converted from, and the oracle for all of them.

use std::ops::Range;

/// A local block. Within a row, columns ascend and none repeats.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Csr {
    /// Below 2³¹, so that an index is also a valid `i32`. The same holds for the rows.
    pub(crate) cols: usize,
    /// Row `i` holds the entries `starts[i]..starts[i + 1]`.
    pub(crate) starts: Vec<usize>,
    pub(crate) columns: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Csr {
    /// A block with no rows yet.
    pub(crate) fn new(cols: usize) -> Self {
        Self { cols, starts: vec![0], columns: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, f64)>) {
        for (column, value) in entries {
            self.columns.push(column);
            self.values.push(value);
        }
        self.starts.push(self.values.len());
    }

    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn entries(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.columns[span.clone()], &self.values[span])
    }

    pub(crate) fn row_len(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }

    /// Where the entries of some consecutive rows are.
    pub(crate) fn span(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start]..self.starts[rows.end]
    }

    /// With empty rows put in, so that row `i` becomes row `rows[i]`. Those ascend.
    pub(crate) fn spread(&self, rows: &[u32]) -> Self {
        let mut starts = vec![0];
        for (&row, span) in rows.iter().zip(self.starts.windows(2)) {
            starts.resize(row as usize + 1, span[0]);
            starts.push(span[1]);
        }
        Self { starts, columns: self.columns.clone(), values: self.values.clone(), ..*self }
    }

    /// The transpose, and the place in it of each entry.
    pub(crate) fn transposed(&self) -> (Self, Vec<usize>) {
        let mut starts = vec![0; self.cols + 1];
        self.columns.iter().for_each(|&column| starts[column as usize + 1] += 1);
        (0..self.cols).for_each(|column| starts[column + 1] += starts[column]);
        let (mut next, mut places) = (starts.clone(), Vec::with_capacity(self.entries()));
        let (mut columns, mut values) = (vec![0; self.entries()], vec![0.0; self.entries()]);
        for row in 0..self.rows() {
            for entry in self.span(row..row + 1) {
                let place = &mut next[self.columns[entry] as usize];
                (columns[*place], values[*place]) = (row as u32, self.values[entry]);
                places.push(*place);
                *place += 1;
            }
        }
        (Self { cols: self.rows(), starts, columns, values }, places)
    }

    /// The terms `a_ij x_j` of one row, in order.
    #[cfg(test)]
    pub(crate) fn terms(&self, row: usize, x: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        let (columns, values) = self.row(row);
        columns.iter().zip(values).map(move |(&column, value)| value * x(column as usize))
    }
}
