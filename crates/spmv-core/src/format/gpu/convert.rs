//! Converts a block to the format asked for, and chooses one for `AUTO`.

use super::adaptive_csr::AdaptiveCsr;
use super::cusparse::{Baseline, CusparseMatrix};
use super::ell::EllOnGpu;
use super::hdia::HdiaOnGpu;
use super::hyb::{self, Hyb};
use super::kernels::Kernels;
use super::layout::{GpuLayout, WARP};
use super::names::GpuFormat;
use super::strips::{self, Strips};
use super::unpadded_ell::UnpaddedEll;
use crate::csr::Csr;
use crate::error::Result;
use crate::format::ell::SlicedEll;
use crate::format::hack::{HACK, pieces};
use crate::format::hdia::Hdia;
use crate::resources::{Resources, STORED_ENTRY_BYTES};

type Described = (Box<dyn GpuLayout>, String);

fn described(stored: impl GpuLayout + 'static, description: impl Into<String>) -> Described {
    (Box::new(stored), description.into())
}

/// Converts and uploads a block, and says in a sentence how it is stored.
pub(crate) fn convert(
    kernels: &Kernels,
    csr: &Csr,
    format: GpuFormat,
    host: Resources,
) -> Result<Described> {
    // Every format but CSR is laid out on the host first.
    let admit = |bytes| host.admit_conversion(format.name(), bytes);
    if matches!(format, GpuFormat::Auto | GpuFormat::Hybg | GpuFormat::CusparseSell) {
        admit(STORED_ENTRY_BYTES * csr.entries() as f64)?;
    }
    let sliced = |height, description| {
        admit(SlicedEll::check(&csr.view(), height, format.name(), "HYBG or CSRG")?)?;
        Ok(described(EllOnGpu::new(kernels, csr, height)?, description))
    };
    let cusparse =
        |algorithm| Ok(described(CusparseMatrix::new(kernels, csr, algorithm)?, "cuSPARSE's own"));
    match format {
        GpuFormat::Auto => choose(kernels, csr),
        GpuFormat::Csrg => {
            Ok(described(AdaptiveCsr::new(kernels, csr)?, "rows shared evenly among warps"))
        }
        GpuFormat::Elg => sliced(SlicedEll::ell_height(csr.rows()), "rows padded to the longest"),
        GpuFormat::Hlg => sliced(HACK, "hacks of 32 rows, each padded to its longest"),
        GpuFormat::Hybg => {
            let width = hyb::width(csr);
            let description = format!("ELL of width {width}, and CSR for the rest");
            Ok(described(Hyb::new(kernels, csr, width)?, description))
        }
        GpuFormat::Hdiag => {
            admit(Hdia::check(&csr.view(), format.name(), "HLG or CSRG")?)?;
            Ok(described(
                HdiaOnGpu::new(kernels, csr)?,
                "hacks of 32 rows, each stored as its diagonals",
            ))
        }
        GpuFormat::CusparseCsr1 => cusparse(Baseline::Csr1),
        GpuFormat::CusparseCsr2 => cusparse(Baseline::Csr2),
        GpuFormat::CusparseSell => cusparse(Baseline::Sell),
    }
}

/// A thread a row moves the fewest bytes, provided that x stays in the cache and that the lanes and
/// the device stay busy.
fn choose(kernels: &Kernels, csr: &Csr) -> Result<Described> {
    let tuning = &kernels.tuning;
    let strips = strips::count(csr, kernels.context.identity().cache_bytes as usize, tuning);
    if strips > 1 {
        let description =
            format!("{strips} strips of CSRG, because columns are scattered over a long x");
        return Ok(described(Strips::new(kernels, csr, strips)?, description));
    }
    let widths = pieces(0..csr.rows(), WARP)
        .map(|slice| slice.map(|row| csr.row_len(row)).max().unwrap_or(0));
    let (steps, longest) =
        widths.fold((0, 0), |(steps, longest), width| (steps + width, width.max(longest)));
    let obstacle = if 100 * csr.entries() < tuning.least_busy_lanes_percent * WARP * steps {
        "rows are so uneven that most lanes would idle".to_owned()
    } else if longest > tuning.short_row.max(csr.entries() / tuning.entries_a_step) {
        format!("one thread would take too long over a row of {longest} entries")
    } else {
        let ell = UnpaddedEll::new(csr, tuning);
        let description = format!("{}, because rows are even", ell.describe());
        return Ok(described(ell.upload(kernels, csr.rows())?, description));
    };
    Ok(described(AdaptiveCsr::new(kernels, csr)?, format!("CSRG, because {obstacle}")))
}
