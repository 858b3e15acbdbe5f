//! `spmv-bench sweep`: launches the study in every combination of some settings.

use std::iter;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::value_parser;
use serde::{Deserialize, Serialize};

use crate::batch::{self, Attempt, Inputs, Job, Journal, ListFlags, Status, Variant, or_unset};
use crate::launcher::{LaunchCommand, RankLayout};
use crate::{flags, shell, terminal};

const EXAMPLES: &str = "\
Examples:
  spmv-bench sweep --ranks 1,2 --out results -- --dim 60
  spmv-bench sweep --ranks 4,8 --threads 1,2 --partition block,graph --cpu_fmt AUTO,CSR \\
      --launches 6 --out results -- --matrix Geo_1438.mtx
  spmv-bench sweep --ranks 2,4,8 --ranks-per-node 1 --launches 7 --out results \\
      --launcher 'srun --gpus-per-node=4 --gpu-bind=none' -- --matrix Geo_1438.mtx --gpu=TRUE";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The rank counts
    #[arg(long, required = true, value_name = "N,N", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    ranks: Vec<u32>,
    /// Try each rank count with each of these [default: as the launcher places them]
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
    ranks_per_node: Vec<u32>,
    /// Launches of each combination. Each opens another backend first, which measures its cold set-up
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    launches: u32,
    /// The launcher, with any flags of its own [default: flux run or srun in their jobs, else MPI's own]
    #[arg(long, value_name = "COMMAND", env = "MPIEXEC")]
    launcher: Option<LaunchCommand>,
    /// A launch that takes this long, besides any soak, is stopped and recorded as hung
    #[arg(long, value_name = "SECONDS", default_value = "3600", value_parser = flags::seconds)]
    timeout: Duration,
    /// Print the commands that are still to run, and run none
    #[arg(long)]
    dry_run: bool,
    /// Where results, logs and sweep.json go. A rerun skips the launches that succeeded there
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The study's flags, with one value each
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    lists: ListFlags,
}

/// One launch of a sweep. Other flags, variables or matrices make other points, which may share a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Point {
    ranks: u32,
    ranks_per_node: Option<u32>,
    /// Counts the repetitions, from 1.
    launch: u32,
    #[serde(flatten)]
    inputs: Inputs,
}

impl batch::Point for Point {
    const KIND: &str = "sweep";

    fn ranks(&self) -> u32 {
        self.ranks
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let launcher = batch::launcher(args.launcher.as_ref(), "sweep")?;
    let jobs = jobs(args)?;
    let earlier = Journal::<Point>::kept(&args.out)?;
    // Every variant once before any is repeated, so that a job that runs out of time has them all.
    let launches = (1..=args.launches).flat_map(|launch| iter::repeat(launch).zip(&jobs));
    let (all, mut failures) = (args.launches as usize * jobs.len(), 0);
    for (number, (launch, (variant, job))) in iter::zip(1.., launches) {
        let progress = format!("[{number}/{all}] {variant}, launch {launch}");
        let RankLayout { ranks, per_node } = variant.layout;
        let point = Point { ranks, ranks_per_node: per_node, launch, inputs: job.inputs.clone() };
        let backends = job.backends_in_turn(launch as usize - 1);
        let mut command = job.command(&launcher, variant.layout, &backends)?;
        command.arg("--out").arg(&args.out);
        if earlier.iter().any(|it| it.status == Status::Ok && it.point == point) {
            eprintln!("{progress}: done before");
        } else if args.dry_run {
            terminal::print_alone(shell::command_line(&command))?;
        } else {
            let limit = args.timeout + job.study.seconds.unwrap_or_default();
            let attempt = Attempt::run(point, command, &args.out, limit)?;
            match attempt.trouble(&args.out) {
                None => eprintln!("{progress}: done in {:.1} s", attempt.seconds),
                Some(trouble) => eprintln!("{progress}: {trouble}"),
            }
            failures += usize::from(attempt.status != Status::Ok);
        }
    }
    if !args.dry_run && failures < all {
        terminal::print_alone(terminal::verdicts_line(&args.out))?;
    }
    ensure!(failures == 0, "{failures} of {all} launches failed; a rerun tries only those again");
    Ok(())
}

fn jobs(args: &Args) -> Result<Vec<(Variant, Job)>> {
    let shared = Job::new(args.flags.clone())?.study;
    if shared.out.is_some() {
        return Err(flags::usage("--out is the sweep's own flag, so it goes before --"));
    }
    let mut layouts = Vec::new();
    for &ranks in &args.ranks {
        for per_node in or_unset(&args.ranks_per_node) {
            let layout = RankLayout { ranks, per_node: per_node.map(|count| count.min(ranks)) };
            layouts.extend(or_unset(&args.lists.threads).map(|threads| (layout, threads)));
        }
    }
    let formats = args.lists.formats(shared.device.gpu);
    let variants = Variant::all(&layouts, &args.lists.partition, &formats, &args.lists.staging);
    let job =
        |variant: Variant| Ok((variant, Job::new([&args.flags[..], &variant.flags()].concat())?));
    variants.into_iter().map(job).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"{"haloscope": "sweep", "version": 1, "data": {"attempts": [{
        "ranks": 2, "ranks_per_node": null, "launch": 1, "flags": ["--dim=4"], "variables": [],
        "status": "ok", "cause": null, "command": "", "seconds": 1.5, "log": "2ranks/launch-1.log"}]}}"#;

    #[test]
    fn version_1_is_read_and_a_later_one_refused() {
        let attempt = Journal::<Point>::from_json(VERSION_1.as_bytes()).unwrap().attempts.remove(0);
        assert!(attempt.status == Status::Ok && attempt.point.inputs.flags == ["--dim=4"]);
        let later = VERSION_1.replace(r#""version": 1"#, r#""version": 2"#);
        assert!(Journal::<Point>::from_json(later.as_bytes()).is_err());
    }
}
