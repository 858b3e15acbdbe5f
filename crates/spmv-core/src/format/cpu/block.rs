//! A block of the matrix, converted and shared out among the threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::auto::{self, Thresholds};
use super::coo::Coo;
use super::csr::CsrRows;
use super::hdia::HdiaRows;
use super::isa::Isa;
use super::layout::Operands;
use super::names::CpuFormat;
use super::progress::Progress;
use super::segment::Segment;
use crate::csr::CsrView;
use crate::error::Result;
use crate::format::ell::SlicedEll;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::Hdia;
use crate::pool::ThreadPool;

/// What depends on the machine. Tests vary it to reach every path with small matrices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    pub(super) isa: Isa,
    /// The entries and rows that make it worth waking a thread.
    pub(super) least_work: usize,
    pub(super) auto: Thresholds,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { isa: Isa::best(), least_work: 16_000, auto: Thresholds::default() }
    }
}

/// A block in one format. Every call takes the pool that converted it.
pub(crate) struct CpuMatrix {
    isa: Isa,
    /// Thread `i` has the rows `cuts[i]..cuts[i + 1]`.
    cuts: Vec<usize>,
    segments: Vec<Vec<Segment>>,
    description: String,
}

impl CpuMatrix {
    /// About the most memory that converting takes. Refuses a format whose padding would explode.
    pub(crate) fn bytes_needed(csr: &CsrView, format: CpuFormat) -> Result<f64> {
        let (name, entries) = (format.name(), csr.entries() as f64);
        let for_entries = match format {
            CpuFormat::Ell => {
                let hacks_fit = SlicedEll::check(csr, HACK, name, "").is_ok();
                let better = if hacks_fit { "HLL or AUTO" } else { "CSR or AUTO" };
                SlicedEll::check(csr, SlicedEll::ell_height(csr.rows()), name, better)?
            }
            CpuFormat::Hll => SlicedEll::check(csr, HACK, name, "CSR or AUTO")?,
            CpuFormat::Hdia => Hdia::check(csr, name, "CSR or AUTO")?,
            CpuFormat::Coo => 16.0 * entries,
            CpuFormat::Auto | CpuFormat::Csr => 12.0 * entries,
        };
        Ok(for_entries + 8.0 * csr.rows() as f64)
    }

    /// [`bytes_needed`](Self::bytes_needed) says beforehand whether this is wise.
    pub(crate) fn new(csr: &CsrView, format: CpuFormat, pool: &ThreadPool) -> Self {
        Self::tuned(csr, format, pool, Tuning::default())
    }

    pub(super) fn tuned(
        csr: &CsrView,
        format: CpuFormat,
        pool: &ThreadPool,
        tuning: Tuning,
    ) -> Self {
        let cuts = balanced_cuts(csr, pool.threads(), tuning.least_work);
        let segments = pool.map(cuts.len() - 1, |part| {
            let rows = cuts[part]..cuts[part + 1];
            let all = rows.clone();
            vec![match format {
                CpuFormat::Auto => return auto::convert(csr, rows, tuning.auto),
                CpuFormat::Coo => Segment::new(Coo::new(csr, all), csr, rows),
                CpuFormat::Csr => Segment::new(CsrRows::new(csr, all), csr, rows),
                CpuFormat::Ell => {
                    let height = SlicedEll::ell_height(rows.len());
                    Segment::new(SlicedEll::new(csr, all, height), csr, rows)
                }
                CpuFormat::Hll => Segment::new(SlicedEll::new(csr, all, HACK), csr, rows),
                CpuFormat::Hdia => Segment::new(HdiaRows::new(csr, all), csr, rows),
            }]
        });
        let mut matrix = Self { isa: tuning.isa, cuts, segments, description: String::new() };
        matrix.description = format!("{}; {} kernels", matrix.summary(csr), tuning.isa.name());
        matrix
    }

    /// Takes new values for the same pattern. False means that half-stored values are no longer
    /// symmetric, and that the block has to be converted anew.
    pub(crate) fn refill(&mut self, csr: &CsrView, pool: &ThreadPool) -> bool {
        let fits = AtomicBool::new(true);
        pool.each(self.segments.iter_mut(), |segments| {
            if !segments.iter_mut().all(|segment| segment.refill(csr)) {
                fits.store(false, Relaxed);
            }
        });
        fits.into_inner()
    }

    /// Frees the layouts, so that those of a new conversion can have their memory.
    pub(crate) fn clear(&mut self) {
        self.segments.iter_mut().for_each(Vec::clear);
    }

    /// `y = αAx + βy`. The calling thread calls `poll` now and then.
    pub(crate) fn multiply(
        &self,
        pool: &ThreadPool,
        (alpha, x, beta): (f64, &[f64], f64),
        y: &mut [f64],
        poll: &dyn Fn(),
    ) {
        pool.split_polling(y, &self.cuts, poll, |part, y, poll| {
            let operands = Operands { alpha, x, beta, progress: &Progress::new(poll) };
            let _region = (part > 0).then(|| {
                tracing::info_span!(target: "kernel", "worker", role = "compute").entered()
            });
            for segment in &self.segments[part] {
                let y = &mut y[segment.rows.start - self.cuts[part]..][..segment.rows.len()];
                segment.multiply(self.isa, operands, y);
            }
        });
    }

    pub(crate) fn describe(&self) -> &str {
        &self.description
    }

    /// What a product reads of the matrix.
    pub(crate) fn bytes(&self) -> usize {
        self.segments.iter().flatten().map(|segment| segment.bytes).sum()
    }

    /// The layouts in use, with their shares if there are several.
    fn summary(&self, csr: &CsrView) -> String {
        let mut entries = BTreeMap::<&str, usize>::new();
        for segment in self.segments.iter().flatten() {
            *entries.entry(segment.summary).or_default() += csr.span(segment.rows.clone()).len();
        }
        let mut layouts: Vec<_> = entries.into_iter().filter(|&(_, count)| count > 0).collect();
        layouts.sort_by_key(|&(_, count)| Reverse(count));
        let share = |&(layout, count): &(&str, usize)| {
            format!(
                "{:.1}% of the entries in {layout}",
                100.0 * count as f64 / csr.entries() as f64
            )
        };
        match layouts[..] {
            [] => "no entries".to_owned(),
            [(only, _)] => only.to_owned(),
            _ => layouts.iter().map(share).collect::<Vec<_>>().join("; "),
        }
    }
}

/// Cuts the rows, between hacks, into at most `threads` parts of equal work.
fn balanced_cuts(csr: &CsrView, threads: usize, least_work: usize) -> Vec<usize> {
    // A row costs about as much as an entry, unless it is empty.
    let work = |hack: Range<usize>| {
        let entries = csr.span(hack.clone()).len();
        entries + entries.min(hack.len())
    };
    let total: usize = pieces(0..csr.rows(), HACK).map(work).sum();
    let parts = (total / least_work).clamp(1, threads);
    let (mut cuts, mut done) = (vec![0], 0);
    for hack in pieces(0..csr.rows(), HACK) {
        if cuts.len() < parts && done * parts >= total * cuts.len() {
            cuts.push(hack.start);
        }
        done += work(hack);
    }
    cuts.push(csr.rows());
    cuts
}
