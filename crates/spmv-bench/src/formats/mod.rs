//! `spmv-bench formats`: what each format costs to make and to keep, and how fast it is.

mod measure;
mod psblas_input;
mod table;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::value_parser;
use profile_format::formats::Comparison;
use profile_format::study::Status;
use spmv_core::{CpuFormat, GpuFormat, GpuOptions};

use crate::engine::Engine;
use crate::flags::{DeviceFlags, FormatFlags, MatrixFlags};
use crate::placement::Seat;
use crate::results::{self, Results};
use crate::world::World;
use crate::{environment, input, terminal};

const EXAMPLES: &str = "\
Examples:
  spmv-bench formats --matrix bcsstk16.mtx.gz
  spmv-bench formats --generate fem3:80 --gpu=TRUE --out results
  spmv-bench formats < dfs.inp";

#[derive(clap::Args, Clone, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The five-line input file of PSBLAS's d_file_spmv [default: standard input, if no matrix is named]
    #[arg(value_name = "INPUT", conflicts_with_all = ["matrix", "dim", "generate"])]
    input: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    /// Products in a timed block [default: about 10 ms of them]
    #[arg(long, visible_alias = "iters", env = "TIMES", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    times: Option<u32>,
    /// Rounds, each of which times every format once
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=100_000))]
    rounds: u32,
    /// Conversions to time for each format
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=1000))]
    conversions: u32,
    /// Keep the numbers for `analyzer report`, in a new folder under DIR/<N>ranks/ [default: TRACE_DIR]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    matrix: MatrixFlags,
    #[command(flatten)]
    device: DeviceFlags,
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    world.expect_alike("their flags or TIMES", args)?;
    let args = &with_input_file(world, args.clone())?;
    let settings = results::recording_settings(world)?;
    let root = args.out.as_deref().or(settings.results_dir());
    world.expect_alike("TRACE_DIR", &root.is_some())?;
    let results = root.map(|root| Results::create(world, root)).transpose()?;
    let seat = Seat::find(world, &args.device, args.format.wants_gpu(&args.device))?;
    let devices = candidates(world, &seat, args)?;
    let (matrix, summary) = input::load(world, &args.matrix)?;

    let mut comparison =
        Comparison { matrix: summary, environment: environment::describe(), ..Default::default() };
    for engines in &devices {
        comparison.placement = engines[0].survey(world, &seat);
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
fn candidates(world: &World, seat: &Seat, args: &Args) -> Result<Vec<Vec<Engine>>> {
    let (mut devices, on_gpu) = (Vec::new(), args.format.wants_gpu(&args.device));
    if !on_gpu || args.format.cpu.is_some() {
        let cpu = seat.cpu(world)?;
        let formats = args.format.cpu.as_ref().map_or(CpuFormat::ALL, std::slice::from_ref);
        devices.push(formats.iter().map(|&format| Engine::Cpu(cpu.clone(), format)).collect());
    }
    if on_gpu {
        let gpu = seat.gpu(world)?;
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
