//! `spmv-bench plan`: the halo at rank counts that are not launched.

mod table;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::value_parser;
use profile_format::plan::{Plan, PlannedHalo};
use profile_format::{Document, Origin};
use spmv_core::{HaloPlan, Matrix};

use crate::flags::{self, LimitFlags, MatrixFlags};
use crate::terminal::{self, labelled};
use crate::world::World;
use crate::{environment, input, placement, results, shell, watchdog};
use table::Report;

/// Above the ranks of any job so far.
const MOST_RANKS: i64 = 1 << 22;

const EXAMPLES: &str = "\
Examples:
  spmv-bench plan --matrix Geo_1438.mtx --ranks 64,512 --ranks-per-node 64
  spmv-bench plan --dim 200 --partition graph --ranks 64,128,256,512 --out results

With studies of the same matrix in results, `analyzer report results` forecasts the planned sizes.";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The rank counts
    #[arg(long, required = true, value_name = "N,N", value_delimiter = ',',
          value_parser = value_parser!(u32).range(1..=MOST_RANKS))]
    ranks: Vec<u32>,
    /// How many consecutive ranks share a node [default: this machine's cores; in a forecast, as
    /// in the measured runs]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    ranks_per_node: Option<u32>,
    /// Save the plan in a new folder under DIR/plans/, for the report to forecast from
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    matrix: MatrixFlags,
    #[command(flatten)]
    pub(crate) limit: LimitFlags,
}

pub(crate) fn run(world: &World, args: &Args) -> Result<()> {
    if world.size() > 1 {
        return Err(flags::usage("plan needs only one process; run it without a launcher"));
    }
    // Finding out now that the folder cannot be made is better than after a long partitioning.
    let folder = args.out.as_deref().map(plans_folder).transpose()?;
    let mut plan = Plan::default();
    let (launch, host) = (results::new_launch_name(), environment::host());
    plan.origin = Origin { launch, rank: 0, ranks: 1, host };
    let (matrix, summary) = input::load_unassigned(world, &args.matrix)?;
    (plan.matrix, plan.ranks_per_node) = (summary, args.ranks_per_node);
    matrix.warnings().for_each(|warning| terminal::warn(world, warning));
    for &ranks in &args.ranks {
        watchdog::preparing(format!("while planning {ranks} ranks"));
        let halo = halo(world, &matrix, &args.matrix, ranks);
        plan.halos.push(halo.with_context(|| format!("cannot plan {ranks} ranks"))?);
    }

    watchdog::preparing("while saving the plan");
    let saved = folder.map_or(Ok(()), |folder| save(&plan, &folder));
    let ranks_per_node = args.ranks_per_node.unwrap_or_else(placement::node_cores);
    let report = Report::new(&plan, ranks_per_node);
    let placed = match args.ranks_per_node {
        Some(_) => ranks_per_node.to_string(),
        None => format!("{ranks_per_node}, as this machine has cores; see --ranks-per-node"),
    };
    let forecasts = match args.out.as_ref().filter(|_| saved.is_ok()) {
        Some(root) => format!("analyzer report {}", shell::word(root)),
        None => "save the plan beside a study's results, with --out DIR".to_owned(),
    };
    let lines = [labelled("ranks a node", placed), labelled("forecasts", forecasts)];
    // The table is printed even if the plan could not be saved.
    let text = if args.json { serde_json::to_string(&report)? } else { report.text(lines) };
    terminal::print(world, text).and(saved)
}

fn halo(world: &World, matrix: &Matrix, flags: &MatrixFlags, ranks: u32) -> Result<PlannedHalo> {
    let HaloPlan { partition, warning, entries, receives } = match flags.partition_file_for(ranks) {
        Some(path) => HaloPlan::of_partition_file(matrix, &path, ranks as usize)?,
        None => HaloPlan::new(matrix, flags.partition, ranks as usize)?,
    };
    warning.inspect(|warning| terminal::warn(world, format_args!("at {ranks} ranks, {warning}")));
    let mut halo = PlannedHalo::default();
    (halo.partition, halo.entries, halo.receives) = (partition, entries, receives);
    Ok(halo)
}

fn plans_folder(root: &Path) -> Result<PathBuf> {
    let folder = root.join("plans");
    fs::create_dir_all(&folder).with_context(|| cannot_write(&folder))?;
    Ok(folder)
}

fn save(plan: &Plan, plans: &Path) -> Result<()> {
    let folder = plans.join(&plan.origin.launch);
    fs::create_dir(&folder).with_context(|| cannot_write(plans))?;
    plan.save(&folder).map(drop).with_context(|| cannot_write(plans))
}

fn cannot_write(folder: &Path) -> String {
    format!("cannot write the plan to {}", folder.display())
}
