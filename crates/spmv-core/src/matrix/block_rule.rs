//! How a matrix's source finds the block partition, so that one rank can find it for any others.

use super::partition::{Distribution, RowHistogram, block_start};
use crate::csr::Csr;
use crate::error::Result;

pub(crate) enum BlockRule {
    /// By a histogram of the entries.
    Histogram,
    /// Likewise, but a file listed some entries twice, and they count before they are summed. These
    /// are the starts that this rank's compressed rows had then.
    HistogramWithRepeats(Vec<usize>),
    /// By bisection of the row starts.
    Bisection,
}

impl BlockRule {
    /// For `ranks`, of a matrix that one rank holds as a `whole`.
    pub(crate) fn distribution(&self, whole: &Csr, ranks: usize) -> Result<Distribution> {
        let (rows, entries) = (whole.rows() as u64, whole.entries() as u64);
        let by_histogram = |starts: &[usize]| {
            let mut histogram = RowHistogram::new(rows, ranks);
            for (row, span) in (0..).zip(starts.windows(2)) {
                histogram.add(row, (span[1] - span[0]) as u64);
            }
            histogram.row_starts(ranks)
        };
        let entries_before = |row: u64| Ok(whole.starts[row as usize] as u64);
        let bisect = |rank| block_start(rows, entries, (rank, ranks), entries_before);
        let row_starts = match self {
            Self::Histogram => by_histogram(&whole.starts),
            Self::HistogramWithRepeats(starts) => by_histogram(starts),
            Self::Bisection => (0..=ranks).map(bisect).collect::<Result<_>>()?,
        };
        Distribution::for_rows(row_starts, whole.cols as u64)
    }
}
