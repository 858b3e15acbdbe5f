//! Compressed sparse rows: what every format is converted from, and the oracle for all of them.

use std::ops::{Deref, Range};

/// A local block. Within a row, columns ascend and none repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Csr<Starts = Vec<usize>, Columns = Vec<u32>, Values = Vec<f64>> {
    /// Below 2³¹, so that an index is also a valid `i32`. The same holds for the rows.
    pub cols: usize,
    /// Row `i` holds the entries `starts[i]..starts[i + 1]`.
    pub starts: Starts,
    /// The column of each entry.
    pub columns: Columns,
    /// The value of each entry.
    pub values: Values,
}

/// A block in arrays that someone else owns, such as PETSc.
pub type CsrView<'a> = Csr<&'a [usize], &'a [u32], &'a [f64]>;

/// Anything that has the ascending columns and the values of each row.
pub(crate) trait SparseRows {
    fn entries_of(&self, row: usize) -> (&[u32], &[f64]);
}

impl SparseRows for CsrView<'_> {
    #[inline]
    fn entries_of(&self, row: usize) -> (&[u32], &[f64]) {
        self.row(row)
    }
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

    pub(crate) fn view(&self) -> CsrView<'_> {
        Csr { cols: self.cols, starts: &self.starts, columns: &self.columns, values: &self.values }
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
}

impl<Starts, Columns, Values> Csr<Starts, Columns, Values>
where
    Starts: Deref<Target = [usize]>,
    Columns: Deref<Target = [u32]>,
    Values: Deref<Target = [f64]>,
{
    pub(crate) fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn entries(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(crate) fn row(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.starts[row]..self.starts[row + 1];
        (&self.columns[span.clone()], &self.values[span])
    }

    #[inline]
    pub(crate) fn row_len(&self, row: usize) -> usize {
        self.starts[row + 1] - self.starts[row]
    }

    /// Where the entries of some consecutive rows are.
    #[inline]
    pub(crate) fn span(&self, rows: Range<usize>) -> Range<usize> {
        self.starts[rows.start]..self.starts[rows.end]
    }

    /// Whether the arrays are as this type says. The kernels rely on that, and do not check.
    pub(crate) fn is_well_formed(&self) -> bool {
        self.starts.first() == Some(&0)
            && self.starts.last() == Some(&self.columns.len())
            && self.columns.len() == self.values.len()
            && self.starts.is_sorted()
            && self.cols.max(self.rows()) <= i32::MAX as usize
            && (0..self.rows()).all(|row| ascend_within(self.row(row).0, 0..self.cols))
    }

    /// Cuts `rows` into groups of at most `tallest` that have the same columns, as the unknowns
    /// of a finite-element node do.
    pub(crate) fn alike_rows(
        &self,
        mut rows: Range<usize>,
        tallest: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let top = rows.next()?;
            let columns = self.row(top).0;
            while rows.start < rows.end.min(top + tallest) {
                let next = self.row(rows.start).0;
                // Comparing one column first spares a stencil's rows the call to memcmp.
                if next.last() != columns.last() || next != columns {
                    break;
                }
                rows.start += 1;
            }
            Some(top..rows.start)
        })
    }

    /// The transpose. `placed` is told where each entry went, in the entries' order.
    pub(crate) fn transposed(&self, mut placed: impl FnMut(usize)) -> Csr {
        let mut starts = vec![0; self.cols + 1];
        for &column in self.columns.iter() {
            starts[column as usize + 1] += 1;
        }
        for column in 0..self.cols {
            starts[column + 1] += starts[column];
        }
        let mut next = starts.clone();
        let (mut columns, mut values) = (vec![0; self.entries()], vec![0.0; self.entries()]);
        for row in 0..self.rows() {
            for entry in self.span(row..row + 1) {
                let place = &mut next[self.columns[entry] as usize];
                (columns[*place], values[*place]) = (row as u32, self.values[entry]);
                placed(*place);
                *place += 1;
            }
        }
        Csr { cols: self.rows(), starts, columns, values }
    }

    /// The terms `a_ij x_j` of one row, in order.
    #[cfg(test)]
    pub(crate) fn terms(&self, row: usize, x: impl Fn(usize) -> f64) -> impl Iterator<Item = f64> {
        let (columns, values) = self.row(row);
        columns.iter().zip(values).map(move |(&column, value)| value * x(column as usize))
    }
}

/// Whether the columns rise strictly, and all lie in `range`.
#[inline]
pub(crate) fn ascend_within(columns: &[u32], range: Range<usize>) -> bool {
    let (Some(&first), Some(&last)) = (columns.first(), columns.last()) else { return true };
    let mut ascend = true;
    for (left, right) in columns.iter().zip(&columns[1..]) {
        ascend &= left < right;
    }
    ascend && range.start <= first as usize && (last as usize) < range.end
}

/// How many of the ascending columns are less than `limit`.
#[inline]
pub(crate) fn count_below(columns: &[u32], limit: usize) -> usize {
    match (columns.first(), columns.last()) {
        (Some(&first), _) if first as usize >= limit => 0,
        (_, Some(&last)) if (last as usize) < limit => columns.len(),
        _ => columns.partition_point(|&column| (column as usize) < limit),
    }
}
