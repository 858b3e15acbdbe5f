//! The tables of a recorded program's functions, of its libraries' regions, and of its GPUs.

use paired_stats::ratio;

use super::regions::by_rank;
use crate::analysis::RunAnalysis;
use crate::display::{count, figure, percent, rank, seconds, whole};
use crate::model::{FunctionTime, RegionTime};
use crate::render::page::{Cell, Table};
use crate::wording::function_name;

const MOST_ROWS: usize = 200;
/// A chart by rank takes room in the page.
const CHARTED: usize = 50;

pub(super) fn functions(run: &RunAnalysis) -> Option<Table> {
    let sampled = run.measured.sampled.as_ref()?;
    let share = |function: &FunctionTime| {
        let margin = percent(function.uncertainty_s / sampled.total_s);
        Cell::number(function.share, |share| format!("{} ± {margin}", percent(share)))
    };
    Table::of_first(MOST_ROWS, "The functions that cost most", sampled.functions.iter().enumerate())
        .cells("function", |(place, function)| Cell {
            by_rank: (place < CHARTED && function.by_rank.len() > 1).then(|| by_rank(&function.by_rank)),
            ..Cell::text(function_name(&function.name))
        })
        .figures("of the run", |(_, function)| share(function))
        .with_bars()
        .numbers("exclusive", seconds, |(_, function)| function.exclusive_s)
        .numbers("inclusive", seconds, |(_, function)| function.inclusive_s)
        .numbers("max", seconds, |(_, function)| function.max_s.filter(|_| function.by_rank.len() > 1))
        .if_any()
        .numbers("on rank", rank, |(_, function)| function.max_rank.filter(|_| function.by_rank.len() > 1).map(f64::from))
        .if_any()
        .brief(6)
        .finish(&format!(
            "The mean rank's time outside MPI, from {}, with a 95% interval. A function without a symbol \
             counts as its nearest named caller in the same library, or else under the library's name.",
            count(sampled.samples, "sample")
        ))
}

/// Those of PETSc, hypre, NVTX, Kokkos, function hooks and the program's own marks.
pub(super) fn own_regions(run: &RunAnalysis) -> Option<Table> {
    let profile = run.measured.profile.as_ref()?;
    let mut regions = Vec::from_iter(
        profile
            .host_regions()
            .filter(|region| !region.name.starts_with("MPI_") && !region.is_start_up()),
    );
    regions.sort_by(|a, b| b.exclusive_s.total_cmp(&a.exclusive_s));
    let a_rank = |all: f64| all / profile.profiles as f64;
    Table::of_first(MOST_ROWS, "The regions that cost most", regions)
        .text("region", |region| &region.name)
        .numbers("visits", whole, |region| a_rank(region.visits as f64))
        .numbers("exclusive", seconds, |region| a_rank(region.exclusive_s))
        .with_bars()
        .numbers("inclusive", seconds, |region| a_rank(region.inclusive_s))
        .numbers("GFLOP/s", figure, gflops)
        .if_any()
        .brief(5)
        .finish("The mean rank's, as timed at each entry and exit. They hold the same seconds as the functions do.")
}

/// A rank's rate.
fn gflops(region: &RegionTime) -> Option<f64> {
    ratio(1e-9 * region.flops as f64, region.inclusive_s).filter(|_| region.flops > 0)
}

pub(super) fn gpu(run: &RunAnalysis) -> Option<Table> {
    let gpu = run.measured.profile.as_ref()?.gpu.filter(|_| !run.measured.emulated)?;
    let rows = [
        ("busy", gpu.busy_s),
        ("in kernels", gpu.kernels_s),
        ("in copies", gpu.copies_s),
        ("idle", gpu.idle_s),
        ("MPI's exchanges under way", gpu.exchanges_s),
        ("those, hidden by a kernel", gpu.hidden_s),
    ];
    Table::of("The mean rank's GPU", rows)
        .text("what", |(name, _)| name)
        .numbers("time", seconds, |(_, time_s)| time_s)
        .numbers("of the run", percent, |(_, time_s)| ratio(time_s, gpu.busy_s + gpu.idle_s))
        .with_bars()
        .finish("Work that overlaps counts once in each row.")
}
