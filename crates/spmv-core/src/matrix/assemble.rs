//! From entries on any rank to compressed rows on their owners.

use std::ops::{Add, Range};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::block::LocalBlock;
use super::block_rule::BlockRule;
use super::entries::{Entries, Entry};
use super::partition::{Distribution, RowHistogram};
use crate::comm::Comm;
use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::resources::{Resources, on_threads, release_freed_memory, zeros};
use crate::router::Router;

/// Fewer entries than this are not worth a thread.
const THREAD_ENTRIES: usize = 1 << 16;

/// The block partition of the entries that all ranks hold. Collective.
pub(crate) fn balance(
    comm: &Comm,
    (rows, cols): (u64, u64),
    entries: &Entries,
) -> Result<Distribution> {
    if comm.size() == 1 {
        return Distribution::for_rows(vec![0, rows], cols);
    }
    let mut histogram = RowHistogram::new(rows, comm.size());
    entries.inside(0..rows, |run| run.iter().for_each(|entry| histogram.add(entry.row.into(), 1)));
    histogram.distribution(comm, cols)
}

/// This rank's block of the entries that all ranks hold, with repeats summed, and the rule by which
/// [`balance`] splits them. Collective.
pub(crate) fn assemble_block(
    comm: &Comm,
    distribution: &Distribution,
    entries: Entries,
) -> Result<(LocalBlock, BlockRule)> {
    let (mut rows, has_repeats) = sorted_rows(comm, distribution, &entries)?;
    drop(entries);
    release_freed_memory();
    let mut rule = BlockRule::Histogram;
    let block = || {
        if has_repeats {
            rule = BlockRule::HistogramWithRepeats(rows.starts.clone());
            merge_repeats(&mut rows, distribution.row_starts[comm.rank()], f64::add)?;
        }
        LocalBlock::split(rows, distribution.columns_of(comm.rank()))
    };
    Ok((comm.agree(block())?, rule))
}

/// This rank's rows, with global columns and with repeats joined by `merge`. Collective.
pub(crate) fn assemble(
    comm: &Comm,
    distribution: &Distribution,
    entries: &Entries,
    merge: fn(f64, f64) -> f64,
) -> Result<Csr> {
    let (mut rows, has_repeats) = sorted_rows(comm, distribution, entries)?;
    let first_row = distribution.row_starts[comm.rank()];
    comm.agree(if has_repeats { merge_repeats(&mut rows, first_row, merge) } else { Ok(()) })?;
    Ok(rows)
}

/// This rank's rows, with global columns, and whether any repeats a column. Collective.
///
/// The entries travel twice, to be counted and to be placed, which spares a second copy of them.
fn sorted_rows(comm: &Comm, distribution: &Distribution, entries: &Entries) -> Result<(Csr, bool)> {
    let own = distribution.rows_of(comm.rank());
    let threads = Resources::of(comm).cores.min(1 + entries.stored().count() / THREAD_ENTRIES);
    let from_others = |receive: &mut dyn FnMut(&[Entry])| {
        let mut router = Router::new(comm, receive);
        let mut send = |entry: &Entry| router.send(distribution.owner(entry.row.into()), *entry);
        entries.outside(own.clone(), |run| run.iter().for_each(&mut send));
        router.finish();
    };

    let mut starts: Vec<usize> = comm.agree(zeros((own.end - own.start) as usize + 1))?;
    let cursors = &mut starts[1..];
    from_others(&mut |run| count(run, own.start, cursors));
    let band_rows = cursors.len().div_ceil(threads).max(1);
    let bands = (own.start..).step_by(band_rows).zip(cursors.chunks_mut(band_rows));
    in_parallel(bands, threads, |(first, counts)| {
        entries.inside(first..first + counts.len() as u64, |run| count(run, first, counts));
    });
    let mut total = 0;
    for cursor in cursors.iter_mut() {
        (*cursor, total) = (total, total + *cursor);
    }

    let (mut columns, mut values) = (comm.agree(zeros(total))?, comm.agree(zeros(total))?);
    let mut whole = Band {
        first_row: own.start,
        offset: 0,
        cursors,
        columns: &mut columns,
        values: &mut values,
    };
    let cuts = whole.cuts(threads);
    from_others(&mut |run| whole.place(run));
    let repeats = AtomicBool::new(false);
    in_parallel(whole.split(&cuts), threads, |mut band| {
        entries.inside(band.rows(), |run| band.place(run));
        repeats.fetch_or(band.sort_rows(), Ordering::Relaxed);
    });

    Ok((Csr { cols: distribution.cols() as usize, starts, columns, values }, repeats.into_inner()))
}

fn count(entries: &[Entry], first_row: u64, counts: &mut [usize]) {
    for entry in entries {
        counts[(u64::from(entry.row) - first_row) as usize] += 1;
    }
}

fn in_parallel<T>(
    jobs: impl IntoIterator<Item = T, IntoIter: Send>,
    threads: usize,
    work: impl Fn(T) + Sync,
) {
    let jobs = Mutex::new(jobs.into_iter());
    let next = || jobs.lock().expect("no thread panics").next();
    on_threads(threads, || std::iter::from_fn(next).for_each(&work));
}

#[inline(always)]
fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

/// A run of compressed rows that is being filled.
struct Band<'a> {
    first_row: u64,
    /// Where `columns` and `values` start among all the rank's.
    offset: usize,
    /// Where each row's next entry goes, and so in the end where the row ends.
    cursors: &'a mut [usize],
    columns: &'a mut [u32],
    values: &'a mut [f64],
}

impl Band<'_> {
    fn rows(&self) -> Range<u64> {
        self.first_row..self.first_row + self.cursors.len() as u64
    }

    /// The row and the entry at which each of `parts` even parts starts, while the band is empty.
    fn cuts(&self, parts: usize) -> Vec<(usize, usize)> {
        let total = self.values.len();
        let row = |part| self.cursors.partition_point(|&start| start < total / parts * part);
        (0..parts).map(row).map(|row| (row, *self.cursors.get(row).unwrap_or(&total))).collect()
    }

    fn split(mut self, cuts: &[(usize, usize)]) -> Vec<Self> {
        let take_last = |&(row, offset): &(usize, usize)| {
            Some(Band {
                first_row: self.first_row + row as u64,
                offset,
                cursors: self.cursors.split_off_mut(row..)?,
                columns: self.columns.split_off_mut(offset..)?,
                values: self.values.split_off_mut(offset..)?,
            })
        };
        cuts.iter()
            .rev()
            .map(take_last)
            .collect::<Option<_>>()
            .expect("cuts ascend within the band")
    }

    fn place(&mut self, entries: &[Entry]) {
        const AHEAD: usize = 16;
        let local = |entry: &Entry| (u64::from(entry.row) - self.first_row) as usize;
        for (index, entry) in entries.iter().enumerate() {
            // In a shuffled file every store misses the cache.
            if let Some(later) = entries.get(index + AHEAD) {
                let at = self.cursors[local(later)] - self.offset;
                prefetch(self.columns.as_ptr().wrapping_add(at));
                prefetch(self.values.as_ptr().wrapping_add(at));
            }
            let cursor = &mut self.cursors[local(entry)];
            let at = *cursor - self.offset;
            (self.columns[at], self.values[at]) = (entry.column, entry.value);
            *cursor += 1;
        }
    }

    /// Sorts each row of a full band by column, and says whether any column repeats.
    fn sort_rows(&mut self) -> bool {
        let ascend = |columns: &[u32]| columns.is_sorted_by(|a, b| a < b);
        let (mut start, mut repeats, mut row) = (0, false, Vec::new());
        for end in self.cursors.iter().map(|end| end - self.offset) {
            let (columns, values) = (&mut self.columns[start..end], &mut self.values[start..end]);
            if !ascend(columns) {
                row.clear();
                row.extend(columns.iter().copied().zip(values.iter().copied()));
                row.sort_unstable_by_key(|entry| entry.0);
                for (at, &entry) in row.iter().enumerate() {
                    (columns[at], values[at]) = entry;
                }
                repeats |= !ascend(columns);
            }
            start = end;
        }
        repeats
    }
}

/// Applies [`tidy_row`] to every row, in place.
fn merge_repeats(rows: &mut Csr, first_row: u64, merge: fn(f64, f64) -> f64) -> Result<()> {
    let Csr { starts, columns, values, .. } = rows;
    let (mut from, mut to, mut row) = (0, 0, Vec::new());
    for (i, end) in (first_row + 1..).zip(&mut starts[1..]) {
        row.clear();
        row.extend((from..*end).map(|at| (columns[at], values[at])));
        tidy_row(&mut row, merge);
        for &(column, value) in &row {
            if !value.is_finite() {
                let cause = format!("the repeats of entry ({i}, {}) sum to infinity", column + 1);
                return Err(Error::input(cause));
            }
            (columns[to], values[to]) = (column, value);
            to += 1;
        }
        from = std::mem::replace(end, to);
    }
    columns.truncate(to);
    values.truncate(to);
    Ok(())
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
    use super::*;

    #[test]
    fn repeats_sum_alike_in_any_order() {
        let values = vec![1e17, 1.0, -1e17, 2.0, -1e17, 1e17, 1.0, 5.0];
        let columns = vec![1, 1, 1, 0, 1, 1, 1, 1];
        let mut rows = Csr { cols: 2, starts: vec![0, 4, 4, 7, 8], columns, values };
        merge_repeats(&mut rows, 0, f64::add).unwrap();
        assert_eq!((rows.starts, rows.columns), (vec![0, 2, 2, 3, 4], vec![0, 1, 1, 1]));
        assert_eq!(rows.values, [2.0, 0.0, 0.0, 5.0]);
    }

    #[test]
    fn repeats_that_overflow_are_refused() {
        let mut rows =
            Csr { cols: 2, starts: vec![0, 2], columns: vec![1; 2], values: vec![1e308; 2] };
        let message = merge_repeats(&mut rows, 4, f64::add).unwrap_err().to_string();
        assert_eq!(message, "the repeats of entry (5, 2) sum to infinity");
    }
}
