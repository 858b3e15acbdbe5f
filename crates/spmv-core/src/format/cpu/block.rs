//! A block of the matrix, converted and shared out among the threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::auto::{self, Thresholds};
use super::coo::Coo;
use super::csr::CsrRows;
use super::hdia::HdiaRows;
use super::isa::Isa;
use super::layout::Operands;
use super::names::CpuFormat;
use super::progress::Progress;
use super::segment::Segment;
use crate::csr::Csr;
use crate::error::Result;
use crate::format::ell::SlicedEll;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::Hdia;
use crate::pool::ThreadPool;

/// A rank's owned block in one format.
pub(crate) struct CpuMatrix {
    parts: ThreadSegments,
    description: String,
}

impl CpuMatrix {
    /// About the most memory that converting takes. Refuses a format whose padding would explode.
    pub(crate) fn bytes_needed(csr: &Csr, format: CpuFormat) -> Result<f64> {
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
    pub(crate) fn new(csr: &Csr, format: CpuFormat, pool: &ThreadPool) -> Self {
        Self::tuned(csr, format, pool, Tuning::default())
    }

    pub(super) fn tuned(csr: &Csr, format: CpuFormat, pool: &ThreadPool, tuning: Tuning) -> Self {
        let parts = ThreadSegments::new(csr, pool, tuning, |rows| {
            let all = rows.clone();
            vec![match format {
                CpuFormat::Auto => return auto::convert(csr, rows, tuning.auto),
                CpuFormat::Coo => Segment::new(Coo::new(csr, all), csr, rows),
                CpuFormat::Csr => Segment::new(CsrRows::new(csr, all), csr, rows),
                CpuFormat::Ell => Segment::new(
                    SlicedEll::new(csr, all, SlicedEll::ell_height(rows.len())),
                    csr,
                    rows,
                ),
                CpuFormat::Hll => Segment::new(SlicedEll::new(csr, all, HACK), csr, rows),
                CpuFormat::Hdia => Segment::new(HdiaRows::from(Hdia::new(csr, all)), csr, rows),
            }]
        });
        let description = format!("{}; {} kernels", parts.summary(csr), tuning.isa.name());
        Self { parts, description }
    }

    /// `y = αAx + βy`, on the pool that converted the matrix. The calling thread calls `poll`
    /// every few tens of microseconds.
    pub(crate) fn multiply(
        &self,
        pool: &ThreadPool,
        (alpha, x, beta): (f64, &[f64], f64),
        y: &mut [f64],
        poll: &dyn Fn(),
    ) {
        self.parts.multiply(pool, (alpha, x, beta), y, poll);
    }

    /// What a product reads of the matrix.
    pub(crate) fn bytes(&self) -> usize {
        self.parts.bytes()
    }

    pub(crate) fn describe(&self) -> &str {
        &self.description
    }
}

/// A rank's ghost block, always in AUTO.
pub(crate) struct GhostMatrix(ThreadSegments);

impl GhostMatrix {
    /// Row `i` of `csr` belongs to the local row `rows[i]`; those ascend.
    pub(crate) fn new(csr: &Csr, rows: &[u32], pool: &ThreadPool) -> Self {
        // With its empty rows put back it is a matrix like any other, and AUTO stores none of them.
        let mut starts = vec![0];
        for (&row, span) in rows.iter().zip(csr.starts.windows(2)) {
            starts.resize(row as usize + 1, span[0]);
            starts.push(span[1]);
        }
        let (csr, tuning) = (Csr { starts, ..csr.clone() }, Tuning::default());
        Self(ThreadSegments::new(&csr, pool, tuning, |rows| auto::convert(&csr, rows, tuning.auto)))
    }

    /// `y += αA ghosts`
    pub(crate) fn accumulate(&self, pool: &ThreadPool, alpha: f64, ghosts: &[f64], y: &mut [f64]) {
        self.0.multiply(pool, (alpha, ghosts, 1.0), y, &|| ());
    }

    /// What a product reads of the matrix.
    pub(crate) fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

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

/// The segments of each thread.
struct ThreadSegments {
    isa: Isa,
    /// Thread `i` has the rows `cuts[i]..cuts[i + 1]`.
    cuts: Vec<usize>,
    segments: Vec<Vec<Segment>>,
}

impl ThreadSegments {
    fn new(
        csr: &Csr,
        pool: &ThreadPool,
        tuning: Tuning,
        convert: impl Fn(Range<usize>) -> Vec<Segment> + Sync,
    ) -> Self {
        let cuts = balanced_cuts(csr, pool.threads(), tuning.least_work);
        let segments = pool.map(cuts.len() - 1, |part| convert(cuts[part]..cuts[part + 1]));
        Self { isa: tuning.isa, cuts, segments }
    }

    fn multiply(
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

    fn bytes(&self) -> usize {
        self.segments.iter().flatten().map(|segment| segment.bytes).sum()
    }

    /// The layouts in use, with their shares if there are several.
    fn summary(&self, csr: &Csr) -> String {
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
fn balanced_cuts(csr: &Csr, threads: usize, least_work: usize) -> Vec<usize> {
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
