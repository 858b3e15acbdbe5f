//! For columns scattered over an x that outgrows the L2 cache: strips of columns, one after
//! another, each with a piece of x that stays in the cache.

use super::adaptive_csr::AdaptiveCsr;
use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands};
use super::tuning::GpuTuning;
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Stream};
use crate::error::Result;

const SAMPLED_ROWS: usize = 1024;

pub(super) struct Strips(Vec<AdaptiveCsr>);

/// How many strips to cut. One, unless x is long and rows really range over it.
pub(super) fn count(csr: &Csr, cache_bytes: usize, tuning: &GpuTuning) -> usize {
    let cached_columns = (cache_bytes / tuning.cache_over_strip / size_of::<f64>()).max(1);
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
    let affordable = csr.entries() / csr.rows().max(1) / tuning.entries_a_strip;
    if 2 * far > all { csr.cols.div_ceil(cached_columns).min(affordable).max(1) } else { 1 }
}

impl Strips {
    pub(super) fn new(kernels: &Kernels, csr: &Csr, count: usize) -> Result<Self> {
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
            AdaptiveCsr::new(kernels, &strip)
        };
        (0..count).map(strip).collect::<Result<_>>().map(Self)
    }
}

impl GpuLayout for Strips {
    unsafe fn multiply(&self, stream: &Stream, mut operands: GpuOperands) -> Result<()> {
        for strip in &self.0 {
            // SAFETY: the caller's.
            unsafe { strip.multiply(stream, operands) }?;
            operands = operands.adding();
        }
        Ok(())
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        self.0.iter_mut().flat_map(AdaptiveCsr::values_mut).collect()
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(AdaptiveCsr::bytes).sum()
    }
}
