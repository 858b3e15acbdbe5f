//! `spmv-bench formats`: what each format costs to make and to keep, and how fast it is.

mod args;
mod measure;
mod psblas_input;
mod table;

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use profile_format::conditions::Conditions;
use profile_format::formats::Comparison;
use profile_format::study::Status;
use spmv_core::{CpuFormat, GpuFormat, GpuOptions};

use crate::engine::{self, Engine};
use crate::placement::Binding;
use crate::results::{self, Results};
use crate::world::World;
use crate::{cpu_wait, environment, input, terminal, watchdog};
pub(crate) use args::Args;

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", args)?;
    let args = &with_input_file(world, args.clone())?;
    let settings = results::recording_settings(world)?;
    let root = args.out.as_deref().or(settings.results_dir());
    world.expect_alike("TRACE_DIR", &root.is_some())?;
    let results = root.map(|root| Results::create(world, root, None)).transpose()?;
    let binding = Binding::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let devices = engines_by_device(world, &binding, args)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;

    let mut comparison =
        Comparison { matrix: summary, environment: environment::describe(), ..Default::default() };
    let mut conditions = Conditions::default();
    for engines in &devices {
        comparison.placement = engines[0].survey(world, &binding);
        let bandwidth = comparison.placement.memory_bandwidth;
        let (trials, cpu_wait) =
            measure::formats(world, &binding, &matrix, engines, bandwidth, args)?;
        comparison.formats.extend(trials);
        let waits = conditions.cpu_wait.into_iter().chain(cpu_wait);
        conditions.cpu_wait = waits.max_by(|a, b| a.share().total_cmp(&b.share()));
    }
    watchdog::preparing("while saving the results");
    let is_busy = cpu_wait::warn_if_busy(world, conditions.cpu_wait);
    let saved = world.agree(results.as_ref().map_or(Ok(()), |results| {
        results.save(&Comparison {
            origin: results.origin.clone(),
            conditions,
            ..comparison.clone()
        })
    }));

    // The times are printed even if they could not be saved.
    let report = table::Report::new(world, &comparison, is_busy);
    let hardware: Vec<_> = devices.iter().map(|engines| engines[0].describe()).collect();
    terminal::print(
        world,
        if args.json { serde_json::to_string(&report)? } else { report.text(&hardware) },
    )?;
    saved?;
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
    watchdog::preparing("while reading the input file");
    // Launchers give standard input to rank 0 alone.
    let text = world.agree(path.filter(|_| world.is_root()).map(psblas_input::read).transpose())?;
    let text = world.broadcast(0, &text.unwrap_or_default());
    if args.input.is_none() && text.trim().is_empty() {
        return Ok(args);
    }
    let given = psblas_input::parse(&text)?;
    // Ranks on other nodes might find another file.
    let matrix = given.matrix(args.input.as_deref().and_then(Path::parent));
    args.matrix.matrix = Some(world.broadcast(0, &matrix.to_string_lossy()).into());
    args.matrix.partition = given.partition;
    if let Some((cpu, gpu)) = given.formats {
        if args.device.gpu.is_none() && args.format.gpu.is_none() {
            terminal::warn(world, format_args!("add --gpu=TRUE to time {} as well", gpu.format));
            args.device.gpu = Some(false);
        }
        args.format.cpu.get_or_insert(cpu);
        args.format.gpu.get_or_insert(gpu);
    }
    Ok(args)
}

/// Collective. The formats to compare, device by device.
fn engines_by_device(world: &World, binding: &Binding, args: &Args) -> Result<Vec<Vec<Engine>>> {
    let (mut devices, on_gpu) = (Vec::new(), args.format.wants_gpu(&args.device));
    if !on_gpu || args.format.cpu.is_some() {
        let cpu = binding.cpu(world)?;
        let named = engine::chosen(world, args.format.cpu);
        let formats = named.as_ref().map_or(CpuFormat::ALL, std::slice::from_ref);
        devices.push(formats.iter().map(|&format| Engine::Cpu(cpu.clone(), format)).collect());
    }
    if on_gpu {
        let gpu = binding.gpu(world)?;
        let engine = |&format| {
            let mut options = GpuOptions::default();
            options.format = format;
            Engine::Gpu(gpu.clone(), options)
        };
        let named = engine::chosen(world, args.format.gpu);
        let formats = named.as_ref().map_or(GpuFormat::ALL, std::slice::from_ref);
        devices.push(formats.iter().map(engine).collect());
    }
    Ok(devices)
}
