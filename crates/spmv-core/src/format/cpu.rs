//! A block of the matrix, converted and shared out among the threads.

use std::ops::Range;

use super::compressed::Compressed;
use super::coordinates::Coordinates;
use super::layout::{Layout, Product};
use super::simd::Isa;
use super::{CpuFormat, HACK, Hdia, Sliced};
use crate::csr::Csr;
use crate::error::Result;
use crate::pool::ThreadPool;

/// A rank's owned block in one format.
pub(crate) struct CpuMatrix {
    parts: Parts,
    description: String,
}

impl CpuMatrix {
    pub(crate) fn new(csr: &Csr, format: CpuFormat, pool: &ThreadPool) -> Result<Self> {
        Self::tuned(csr, format, pool, Tuning::default())
    }

    pub(super) fn tuned(
        csr: &Csr,
        format: CpuFormat,
        pool: &ThreadPool,
        tuning: Tuning,
    ) -> Result<Self> {
        let name = format.name();
        match format {
            CpuFormat::Ell => {
                Sliced::check(csr, Sliced::ell_height(csr.rows()), name, "HLL or AUTO")?
            }
            CpuFormat::Hll => Sliced::check(csr, HACK, name, "CSR or AUTO")?,
            CpuFormat::Hdia => Hdia::check(csr, name, "CSR or AUTO")?,
            CpuFormat::Auto | CpuFormat::Coo | CpuFormat::Csr => {}
        }
        let parts = Parts::new(csr, pool, tuning, |rows| {
            let all = rows.clone();
            let layout: Box<dyn Layout> = match format {
                CpuFormat::Coo => Box::new(Coordinates::new(csr, all)),
                CpuFormat::Auto | CpuFormat::Csr => Box::new(Compressed::new(csr, all)),
                CpuFormat::Ell => Box::new(Sliced::new(csr, all, Sliced::ell_height(rows.len()))),
                CpuFormat::Hll => Box::new(Sliced::new(csr, all, HACK)),
                CpuFormat::Hdia => Box::new(Hdia::new(csr, all)),
            };
            vec![Segment { rows, layout }]
        });
        let description = format!("{name}, with {} kernels.", tuning.isa.name());
        Ok(Self { parts, description })
    }

    /// `y = αAx + βy`, on the pool that converted the matrix.
    pub(crate) fn multiply(
        &mut self,
        pool: &ThreadPool,
        alpha: f64,
        x: &[f64],
        beta: f64,
        y: &mut [f64],
    ) {
        self.parts.multiply(pool, Product { alpha, x, beta }, y);
    }

    /// What a product reads of the matrix.
    pub(crate) fn bytes(&self) -> usize {
        self.parts.bytes()
    }

    pub(crate) fn describe(&self) -> &str {
        &self.description
    }
}

/// A rank's ghost block.
pub(crate) struct GhostMatrix(Csr, Vec<u32>);

impl GhostMatrix {
    /// Row `i` of `csr` belongs to the local row `rows[i]`; those ascend.
    pub(crate) fn new(csr: &Csr, rows: &[u32], _pool: &ThreadPool) -> Self {
        Self(csr.clone(), rows.to_vec())
    }

    /// `y += αA ghosts`
    pub(crate) fn accumulate(&self, _pool: &ThreadPool, alpha: f64, ghosts: &[f64], y: &mut [f64]) {
        for (index, &row) in self.1.iter().enumerate() {
            y[row as usize] += alpha * self.0.terms(index, |column| ghosts[column]).sum::<f64>();
        }
    }

    /// What a product reads of the matrix.
    pub(crate) fn bytes(&self) -> usize {
        12 * (self.0.entries() + self.1.len())
    }
}

/// What depends on the machine. Tests vary it to reach every path with small matrices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub(super) isa: Isa,
    /// The entries and rows that make it worth waking a thread.
    pub(super) least_work: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { isa: Isa::best(), least_work: 10_000 }
    }
}

/// Consecutive rows in one layout. Its product writes only to those rows of y.
pub(super) struct Segment {
    pub(super) rows: Range<usize>,
    pub(super) layout: Box<dyn Layout>,
}

/// The segments of each thread.
struct Parts {
    isa: Isa,
    cols: usize,
    /// Thread `i` has the rows `cuts[i]..cuts[i + 1]`.
    cuts: Vec<usize>,
    segments: Vec<Vec<Segment>>,
}

impl Parts {
    fn new(
        csr: &Csr,
        pool: &ThreadPool,
        tuning: Tuning,
        convert: impl Fn(Range<usize>) -> Vec<Segment> + Sync,
    ) -> Self {
        let cuts = balanced_cuts(csr, pool.threads(), tuning.least_work);
        let segments = pool.map(cuts.len() - 1, |part| convert(cuts[part]..cuts[part + 1]));
        Self { isa: tuning.isa, cols: csr.cols, cuts, segments }
    }

    fn multiply(&self, pool: &ThreadPool, product: Product, y: &mut [f64]) {
        assert!(product.x.len() >= self.cols, "x is shorter than a row");
        pool.split(y, &self.cuts, |part, y| {
            let _region = (part > 0).then(|| {
                tracing::info_span!(target: "kernel", "worker", role = "compute").entered()
            });
            for Segment { rows, layout } in &self.segments[part] {
                let y = &mut y[rows.start - self.cuts[part]..][..rows.len()];
                // SAFETY: x is long enough, and y is cut to the layout's rows.
                unsafe { layout.run(self.isa, product, y) };
            }
        });
    }

    fn bytes(&self) -> usize {
        self.segments.iter().flatten().map(|segment| segment.layout.size()).sum()
    }
}

/// Cuts the rows, between hacks, into at most `threads` parts with equal entries plus rows.
fn balanced_cuts(csr: &Csr, threads: usize, least_work: usize) -> Vec<usize> {
    let work = csr.entries() + csr.rows();
    let parts = (work / least_work).clamp(1, threads);
    let mut cuts = vec![0];
    for row in (HACK..csr.rows()).step_by(HACK) {
        if (csr.starts[row] + row) * parts >= work * cuts.len() {
            cuts.push(row);
        }
    }
    cuts.push(csr.rows());
    cuts
}
