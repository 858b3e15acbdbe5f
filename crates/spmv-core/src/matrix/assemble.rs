//! From entries in any order, on any rank, to compressed rows on their owners.

use bytemuck::{Pod, Zeroable};

use super::partition::{Layout, RowHistogram};
use crate::Result;
use crate::comm::Comm;
use crate::csr::Csr;
use crate::resources::zeros;

/// An entry with global indices from 0. They are 32-bit to keep the peak of a read low.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub(crate) row: u32,
    pub(crate) column: u32,
    pub(crate) value: f64,
}

/// The block partition of the entries that all ranks hold. Collective.
pub(crate) fn balance(
    comm: &Comm,
    (rows, cols): (u64, u64),
    entries: impl Iterator<Item = Entry>,
) -> Result<Layout> {
    if comm.size() == 1 {
        return Layout::for_rows(vec![0, rows], cols);
    }
    let mut histogram = RowHistogram::new(rows, comm.size());
    entries.for_each(|entry| histogram.add(entry.row.into(), 1));
    histogram.layout(comm, cols)
}

/// This rank's rows, with global columns and with repeated entries joined by `merge`. Collective.
///
/// The entries travel twice, to be counted and to be placed, which spares a second copy of them.
pub(crate) fn assemble<I: Iterator<Item = Entry>>(
    comm: &Comm,
    layout: &Layout,
    entries: impl Fn() -> I,
    merge: fn(f64, f64) -> f64,
) -> Result<Csr> {
    let own = layout.rows_of(comm.rank());
    let owner = |entry: &Entry| layout.owner(entry.row.into());
    let local = |entry: Entry| (u64::from(entry.row) - own.start) as usize;

    // Row i is counted at i + 2 and filled through i + 1, which leaves its start at i.
    let mut starts: Vec<usize> = comm.agree(zeros((own.end - own.start) as usize + 2))?;
    comm.route(entries(), owner, |entry| starts[local(entry) + 2] += 1);
    let mut count = 0;
    for start in &mut starts {
        count += *start;
        *start = count;
    }
    let mut columns = comm.agree(zeros(count))?;
    let mut values = comm.agree(zeros(count))?;
    comm.route(entries(), owner, |entry| {
        let next = &mut starts[local(entry) + 1];
        (columns[*next], values[*next]) = (entry.column, entry.value);
        *next += 1;
    });
    starts.pop();

    let mut rows = Csr { cols: layout.cols() as usize, starts, columns, values };
    tidy_rows(&mut rows, merge);
    Ok(rows)
}

/// Applies [`tidy_row`] to every row, in place.
fn tidy_rows(rows: &mut Csr, merge: fn(f64, f64) -> f64) {
    let Csr { starts, columns, values, .. } = rows;
    let (mut from, mut to, mut entries) = (0, 0, Vec::new());
    for end in &mut starts[1..] {
        let span = from..*end;
        if from == to && columns[span.clone()].is_sorted_by(|a, b| a < b) {
            to = *end;
        } else {
            entries.clear();
            entries.extend(span.map(|at| (columns[at], values[at])));
            tidy_row(&mut entries, merge);
            for &entry in &entries {
                (columns[to], values[to]) = entry;
                to += 1;
            }
        }
        from = std::mem::replace(end, to);
    }
    columns.truncate(to);
    values.truncate(to);
}

/// Sorts by column and joins repeats. They are joined in order of value, so that rounding does
/// not depend on which rank had which.
pub(crate) fn tidy_row<C: Ord>(entries: &mut Vec<(C, f64)>, merge: fn(f64, f64) -> f64) {
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.total_cmp(&b.1)));
    entries.dedup_by(|repeat, kept| {
        let same = repeat.0 == kept.0;
        if same {
            kept.1 = merge(kept.1, repeat.1);
        }
        same
    });
}

#[cfg(test)]
mod tests {
    use std::ops::Add;

    use super::*;

    #[test]
    fn repeats_sum_alike_in_any_order() {
        let values = vec![1e17, 1.0, -1e17, 2.0, -1e17, 1e17, 1.0, 5.0];
        let columns = vec![1, 1, 1, 0, 1, 1, 1, 1];
        let mut rows = Csr { cols: 2, starts: vec![0, 4, 4, 7, 8], columns, values };
        tidy_rows(&mut rows, f64::add);
        assert_eq!((rows.starts, rows.columns), (vec![0, 2, 2, 3, 4], vec![0, 1, 1, 1]));
        assert_eq!(rows.values, [2.0, 0.0, 0.0, 5.0]);
    }
}
