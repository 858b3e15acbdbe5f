//! Entries in any order, on whichever rank came by them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// An entry with global indices from 0. They are 32-bit to keep the peak of a read low.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub(crate) row: u32,
    pub(crate) column: u32,
    pub(crate) value: f64,
}

/// Entries with the rows and columns that they span. Files are mostly sorted, so a search for
/// some rows can pass over most batches.
#[derive(Default)]
pub(crate) struct Batch {
    entries: Vec<Entry>,
    rows: Range<u64>,
    columns: Range<u64>,
}

impl Batch {
    pub(crate) fn new(entries: Vec<Entry>) -> Self {
        let (mut low, mut high) = ([u32::MAX; 2], [0; 2]);
        for &Entry { row, column, .. } in &entries {
            low = [low[0].min(row), low[1].min(column)];
            high = [high[0].max(row), high[1].max(column)];
        }
        let [rows, columns] = [0, 1].map(|axis| u64::from(low[axis])..u64::from(high[axis]) + 1);
        Self { entries, rows, columns }
    }

    pub(crate) fn into_entries(self) -> Vec<Entry> {
        self.entries
    }
}

/// One rank's entries.
pub(crate) struct Entries {
    pub(crate) batches: Vec<Batch>,
    /// If given, each entry off the diagonal implies its mirror image, times this.
    pub(crate) mirror: Option<f64>,
}

impl Entries {
    pub(crate) fn new(entries: Vec<Entry>, mirror: Option<f64>) -> Self {
        Self { batches: vec![Batch::new(entries)], mirror }
    }

    /// Without the mirror images.
    pub(crate) fn stored(&self) -> impl Iterator<Item = &Entry> {
        self.batches.iter().flat_map(|batch| &batch.entries)
    }

    /// Shows `visit` the entries, mirror images too, that are in `rows`, a run at a time.
    pub(crate) fn inside(&self, rows: Range<u64>, visit: impl FnMut(&[Entry])) {
        self.select(rows, true, visit);
    }

    /// The same for the other rows.
    pub(crate) fn outside(&self, rows: Range<u64>, visit: impl FnMut(&[Entry])) {
        self.select(rows, false, visit);
    }

    fn select(&self, rows: Range<u64>, inside: bool, mut visit: impl FnMut(&[Entry])) {
        let length = rows.end - rows.start;
        let wanted = |row: u32| (u64::from(row).wrapping_sub(rows.start) < length) == inside;
        // Whether all of a span is wanted, and whether none is.
        let extent = |span: &Range<u64>| {
            let within = rows.start <= span.start && span.end <= rows.end;
            let apart = span.end <= rows.start || rows.end <= span.start;
            if inside { (within, apart) } else { (apart, within) }
        };
        for Batch { entries, rows, columns } in &self.batches {
            match extent(rows) {
                (true, _) => visit(entries),
                (_, true) => {}
                _ => filter_map_runs(entries, |entry| (entry, wanted(entry.row)), &mut visit),
            }
            if let (Some(factor), (_, false)) = (self.mirror, extent(columns)) {
                let image = |Entry { row, column, value }| {
                    let image = Entry { row: column, column: row, value: factor * value };
                    (image, (row != column) & wanted(column))
                };
                filter_map_runs(entries, image, &mut visit);
            }
        }
    }
}

/// Shows `visit` what `select` makes and keeps. A branch on each entry would be mispredicted in
/// a shuffled file, and stop the cache misses of `visit` from overlapping.
fn filter_map_runs(
    entries: &[Entry],
    select: impl Fn(Entry) -> (Entry, bool),
    mut visit: impl FnMut(&[Entry]),
) {
    let mut kept = [Entry::default(); 1024];
    for run in entries.chunks(kept.len()) {
        let mut count = 0;
        for &entry in run {
            let keep;
            (kept[count], keep) = select(entry);
            count += usize::from(keep);
        }
        visit(&kept[..count]);
    }
}
