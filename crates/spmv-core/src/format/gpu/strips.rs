//! For columns scattered over an x that outgrows the L2 cache: strips of columns, one after
//! another, each with a piece of x that stays in the cache.

use super::{Balanced, Operands, Stored};
use crate::csr::Csr;
use crate::device::cuda::Stream;
use crate::{Gpu, Result};

/// The cache is two halves that each keep their own copy, and the matrix streams through it too.
const CACHE_OVER_STRIP: usize = 4;
/// Each strip reads and writes all of y, which a row must have this many entries in it to pay for.
const ENTRIES_A_STRIP: usize = 3;
const SAMPLED_ROWS: usize = 1024;

pub(super) struct Strips(Vec<Balanced>);

/// How many strips to cut. One, unless x is long and rows really range over it.
pub(super) fn count(csr: &Csr, cache_bytes: usize) -> usize {
    let cached_columns = (cache_bytes / CACHE_OVER_STRIP / size_of::<f64>()).max(1);
    let (mut far, mut all) = (0, 0);
    for row in (1..csr.rows()).step_by(csr.rows() / SAMPLED_ROWS + 1) {
        let (before, columns) = (csr.row(row - 1).0, csr.row(row).0);
        // An entry is cheap if the row before has just fetched its cache line.
        let is_far = |column: &&u32| {
            before.binary_search_by_key(&(**column / 16), |near| near / 16).is_err()
        };
        far += columns
            .iter()
            .filter(is_far)
            .filter(|&&column| row.abs_diff(column as usize) > cached_columns / 8)
            .count();
        all += columns.len();
    }
    let affordable = csr.entries() / csr.rows().max(1) / ENTRIES_A_STRIP;
    if 2 * far > all { csr.cols.div_ceil(cached_columns).min(affordable).max(1) } else { 1 }
}

impl Strips {
    pub(super) fn new(gpu: &Gpu, csr: &Csr, count: usize) -> Result<Self> {
        let width = csr.cols.div_ceil(count);
        let mut next = csr.starts[..csr.rows()].to_vec();
        let strip = |number: usize| {
            let mut strip = Csr::new(csr.cols);
            for (next, &end) in next.iter_mut().zip(&csr.starts[1..]) {
                let within = csr.columns[*next..end]
                    .partition_point(|&column| (column as usize) < (number + 1) * width);
                strip.push_row(
                    (*next..*next + within).map(|entry| (csr.columns[entry], csr.values[entry])),
                );
                *next += within;
            }
            Balanced::new(gpu, &strip)
        };
        (0..count).map(strip).collect::<Result<_>>().map(Self)
    }
}

impl Stored for Strips {
    unsafe fn multiply(&self, stream: &Stream, mut operands: Operands) -> Result<()> {
        for strip in &self.0 {
            // SAFETY: the caller's.
            unsafe { strip.multiply(stream, operands) }?;
            operands = operands.adding();
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(Balanced::bytes).sum()
    }
}
