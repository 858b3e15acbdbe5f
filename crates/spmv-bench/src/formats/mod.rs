//! `spmv-bench formats`: what each format costs to make and to keep, and how fast it is.

mod args;
mod measure;
mod psblas_input;
mod table;

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use profile_format::formats::Comparison;
use profile_format::study::Status;
use spmv_core::{CpuFormat, GpuFormat, GpuOptions};

use crate::engine::Engine;
use crate::placement::Binding;
use crate::results::{self, Results};
use crate::world::World;
use crate::{environment, input, terminal};
pub(crate) use args::Args;

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", args)?;
    let args = &with_input_file(world, args.clone())?;
    let settings = results::recording_settings(world)?;
    let root = args.out.as_deref().or(settings.results_dir());
    world.expect_alike("TRACE_DIR", &root.is_some())?;
    let results = root.map(|root| Results::create(world, root)).transpose()?;
    let binding = Binding::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let devices = engines_by_device(world, &binding, args)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;

    let mut comparison =
        Comparison { matrix: summary, environment: environment::describe(), ..Default::default() };
    for engines in &devices {
        comparison.placement = engines[0].survey(world, &binding);
        let bandwidth = comparison.placement.memory_bandwidth;
        comparison.formats.extend(measure::formats(world, &matrix, engines, bandwidth, args)?);
    }
    if let Some(results) = &results {
        comparison.origin = results.origin.clone();
        world.agree(results.save(&comparison))?;
    }

    let report = table::Report::new(world, &comparison);
    let hardware: Vec<_> = devices.iter().map(|engines| engines[0].describe()).collect();
    terminal::print(
        world,
        if args.json { serde_json::to_string(&report)? } else { report.text(&hardware) },
    )?;
    match comparison.formats.iter().find(|format| format.status == Status::Failed) {
        Some(failed) => bail!("{}: {}", failed.name, failed.detail),
        None => Ok(()),
    }
}

/// Collective. Takes the matrix, the formats and the partition from PSBLAS's file, if there is one.
fn with_input_file(world: &World, mut args: Args) -> Result<Args> {
    let has_matrix = args.matrix.matrix.is_some() || args.matrix.generator().is_ok();
    let path = match args.input.as_deref() {
        Some(path) => Some(path),
        None if has_matrix || io::stdin().is_terminal() => None,
        None => Some(Path::new("/dev/stdin")),
    };
    // Launchers give standard input to rank 0 alone.
    let text = world.agree(path.filter(|_| world.is_root()).map(psblas_input::read).transpose())?;
    let text = world.broadcast(0, &text.unwrap_or_default());
    if args.input.is_none() && text.trim().is_empty() {
        return Ok(args);
    }
    let given = psblas_input::parse(&text)?;
    if args.device.gpu.is_none() && args.format.gpu.is_none() {
        terminal::warn(world, format_args!("add --gpu=TRUE to time {} as well", given.gpu));
        args.device.gpu = Some(false);
    }
    (args.matrix.matrix, args.matrix.partition) = (Some(given.matrix), given.partition);
    args.format.cpu.get_or_insert(given.cpu);
    args.format.gpu.get_or_insert(given.gpu);
    Ok(args)
}

/// Collective. The formats to compare, device by device.
fn engines_by_device(world: &World, binding: &Binding, args: &Args) -> Result<Vec<Vec<Engine>>> {
    let (mut devices, on_gpu) = (Vec::new(), args.format.wants_gpu(&args.device));
    if !on_gpu || args.format.cpu.is_some() {
        let cpu = binding.cpu(world)?;
        let formats = args.format.cpu.as_ref().map_or(CpuFormat::ALL, std::slice::from_ref);
        devices.push(formats.iter().map(|&format| Engine::Cpu(cpu.clone(), format)).collect());
    }
    if on_gpu {
        let gpu = binding.gpu(world)?;
        let engine = |&format| {
            let mut options = GpuOptions::default();
            options.format = format;
            Engine::Gpu(gpu.clone(), options)
        };
        let formats = args.format.gpu.as_ref().map_or(GpuFormat::ALL, std::slice::from_ref);
        devices.push(formats.iter().map(engine).collect());
    }
    Ok(devices)
}
