//! The configurations that a search chooses among.

use anyhow::{Result, ensure};
use spmv_core::{CpuFormat, Gpu, GpuFormat, Partition, Staging};

use super::allocation::Allocation;
use super::args::Args;
use crate::batch::{DeviceFormat, Variant};
use crate::terminal::counted;
use crate::{flags, study};

/// The likeliest winners come first, for a budget that does not reach them all.
const CPU_FORMATS: [CpuFormat; CpuFormat::ALL.len()] = {
    use CpuFormat::*;
    [Auto, Csr, Hll, Hdia, Ell, Coo]
};

/// The first is the defaults, as far as the flags allow them.
pub(super) fn all(args: &Args, study: &study::Args) -> Result<Vec<Variant>> {
    let (lists, allocation) = (&args.lists, Allocation::find(args.cores, args.nodes));
    let on_gpu = study.device.gpu.unwrap_or(!lists.gpu_fmt.is_empty());
    if !on_gpu && !lists.staging.is_empty() {
        return Err(flags::usage("--staging needs --gpu=TRUE"));
    }
    let (mut layouts, formats) = if on_gpu {
        let layouts = allocation.gpu_layouts(&args.ranks, Gpu::visible()?.len() as u32);
        let ours = GpuFormat::ALL.iter().filter(|format| !format.is_cusparse());
        (
            Vec::from_iter(layouts.into_iter().map(|layout| (layout, Some(1)))),
            Vec::from_iter(ours.copied().map(DeviceFormat::Gpu)),
        )
    } else {
        let layouts = allocation.layouts(&args.ranks, &lists.threads).into_iter();
        (
            layouts.map(|(layout, threads)| (layout, Some(threads))).collect(),
            CPU_FORMATS.map(DeviceFormat::Cpu).to_vec(),
        )
    };
    if layouts.is_empty() {
        let cores = counted(allocation.cores, "core");
        return Err(flags::usage(format!("those ranks and threads do not fit on {cores}")));
    }
    let mut partitions = narrowed(&[Partition::Block, Partition::Graph], &lists.partition);
    if let Some(pattern) = &study.matrix.partition_file {
        let file = |ranks| study.matrix.partition_file_for(ranks).filter(|file| file.exists());
        if args.ranks.is_empty() && file(1).as_ref() == Some(pattern) {
            let advice = "a partition file is for one rank count, so give that with --ranks";
            return Err(flags::usage(advice));
        }
        partitions.clear();
        layouts.retain(|(layout, _)| file(layout.ranks).is_some());
        ensure!(!layouts.is_empty(), "{}: no such file for any rank count", pattern.display());
    }
    Ok(Variant::all(
        &layouts,
        &partitions,
        &narrowed(&formats, &lists.formats(Some(on_gpu))),
        &narrowed(Staging::ALL, &lists.staging),
    ))
}

/// The `listed` values, or else all. The default, which leads `all`, stays first.
fn narrowed<T: Copy + PartialEq>(all: &[T], listed: &[T]) -> Vec<T> {
    let mut values = if listed.is_empty() { all } else { listed }.to_vec();
    values.sort_by_key(|value| *value != all[0]);
    values
}
