//! `spmv-bench sweep`: launches the study at several sizes. It never starts MPI itself.

mod state;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use profile_format::Plain;
use spmv_core::Backend;

use crate::flags;
use crate::launcher::{self, Ending, LaunchCommand, Parent, RankLayout};
use crate::{shell, study, terminal};
use state::{Attempt, Point, State, Status};

const EXAMPLES: &str = "\
Examples:
  spmv-bench sweep --ranks 1,2 --out results -- --dim 60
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
    /// Launches of each size. Each opens another backend first, which measures its cold set-up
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
    /// The study's flags
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

impl Args {
    /// The flags after `--`, parsed.
    pub(crate) fn study(&self) -> Result<study::Args, clap::Error> {
        #[derive(Parser)]
        #[command(no_binary_name = true, args_override_self = true)]
        struct Launch {
            #[command(flatten)]
            study: study::Args,
        }

        Launch::try_parse_from(&self.flags).map(|launch| launch.study)
    }
}

pub(crate) fn run(args: &Args, study: &study::Args) -> Result<()> {
    if Parent::find().is_some_and(Parent::has_others) {
        return Err(flags::usage("sweep starts the launcher itself, so run it without one"));
    }
    check(study)?;
    let limit = args.timeout + study.seconds.unwrap_or_default();
    let (points, state) = (points(args, study), State::load(&args.out)?);
    let mut failures = 0;
    for (number, point) in iter::zip(1.., &points) {
        let progress = format!("[{number}/{}] {}", points.len(), describe(point));
        let mut command = command(args, point, study.backends())?;
        // A log lies beside its results, and goes when they are deleted.
        if state.successes(point).any(|log| args.out.join(log).exists()) {
            eprintln!("{progress}: done before");
        } else if args.dry_run {
            terminal::print_alone(shell::command_line(&command))?;
        } else {
            let attempt = attempt(point, &mut command, &args.out, limit)?;
            let log = args.out.join(&attempt.log);
            match &attempt.cause {
                None => eprintln!("{progress}: done in {:.1} s", attempt.seconds),
                Some(cause) => eprintln!("{progress}: {cause}; see {}", Plain(log.display())),
            }
            failures += usize::from(attempt.status != Status::Ok);
            State::record(&args.out, attempt)?;
        }
    }
    if !args.dry_run && failures < points.len() {
        terminal::print_alone(terminal::verdicts_line(&args.out))?;
    }
    let all = points.len();
    ensure!(failures == 0, "{failures} of {all} launches failed; a rerun tries only those again");
    Ok(())
}

/// Refuses now what every launch would refuse.
fn check(study: &study::Args) -> Result<()> {
    if study.out.is_some() {
        return Err(flags::usage("--out is the sweep's own flag, so it goes before --"));
    }
    if study.matrix.matrix.is_none() && study.pattern.is_none() {
        study.matrix.generator()?;
    }
    study.times()?;
    Ok(())
}

/// Every size once before any is repeated, so that a job that runs out of time has them all.
fn points(args: &Args, study: &study::Args) -> Vec<Point> {
    let per_node = args.ranks_per_node.iter().copied().map(Some);
    let per_node = per_node.chain(args.ranks_per_node.is_empty().then_some(None));
    let mut sizes = Vec::new();
    for &ranks in &args.ranks {
        for size in per_node.clone().map(|per_node| (ranks, per_node.map(|it| it.min(ranks)))) {
            if !sizes.contains(&size) {
                sizes.push(size);
            }
        }
    }
    let variables = study_variables();
    let modified = study.matrix.matrix.as_ref().and_then(|file| file.metadata().ok());
    let modified = modified.map(|file| format!("{}.{:09}", file.mtime(), file.mtime_nsec()));
    let point = |launch, &(ranks, ranks_per_node)| Point {
        ranks,
        ranks_per_node,
        launch,
        flags: args.flags.clone(),
        variables: variables.clone(),
        matrix_modified: modified.clone(),
    };
    (1..=args.launches)
        .flat_map(|launch| sizes.iter().map(move |size| point(launch, size)))
        .collect()
}

/// Those that say what to study or to record, as `NAME=value`.
fn study_variables() -> Vec<String> {
    const NAMES: [&str; 12] = [
        "IDIM",
        "TIMES",
        "OMP_NUM_THREADS",
        "TRACE",
        "TRACE_FILTER",
        "TRACE_MEMORY",
        "SCOREP_ENABLE_PROFILING",
        "SCOREP_ENABLE_TRACING",
        "SCOREP_FILTERING_FILE",
        "SCOREP_TOTAL_MEMORY",
        "SCOREP_CUDA_ENABLE",
        "SCOREP_CUDA_BUFFER",
    ];
    NAMES.iter().filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?))).collect()
}

fn describe(point: &Point) -> String {
    let ranks = if point.ranks == 1 { "rank" } else { "ranks" };
    let per_node = point.ranks_per_node.map(|count| format!(", {count} a node"));
    format!("{} {ranks}{}, launch {}", point.ranks, per_node.unwrap_or_default(), point.launch)
}

fn command(args: &Args, point: &Point, mut backends: Vec<Backend>) -> Result<Command> {
    let launcher = args.launcher.clone().unwrap_or_else(LaunchCommand::usual);
    let layout = RankLayout { ranks: point.ranks, per_node: point.ranks_per_node };
    let mut command = launcher.command(layout, &point.variables)?;
    let mut flags = point.flags.iter();
    while let Some(flag) = flags.next() {
        match flag.as_str() {
            "--backends" => drop(flags.next()),
            flag if flag.starts_with("--backends=") => {}
            flag => drop(command.arg(flag)),
        }
    }
    let first = (point.launch - 1) as usize % backends.len();
    backends.rotate_left(first);
    let backends: Vec<_> = backends.into_iter().map(Backend::name).collect();
    command.arg("--backends").arg(backends.join(",")).arg("--out").arg(&args.out);
    Ok(command)
}

fn attempt(point: &Point, command: &mut Command, out: &Path, limit: Duration) -> Result<Attempt> {
    let (file, log) =
        new_log(point, out).with_context(|| format!("cannot write to {}", out.display()))?;
    let began = Instant::now();
    let (status, cause) = match launcher::run(command, &file, limit)? {
        Ending::Exited(status) if status.success() => (Status::Ok, None),
        Ending::Exited(status) => {
            let cause = launcher::cause_in(&String::from_utf8_lossy(&fs::read(out.join(&log))?));
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            (Status::Failed, Some(format!("failed ({status}){cause}")))
        }
        Ending::Hung => {
            (Status::Hung, Some(format!("hung, and was stopped after {} s", limit.as_secs_f64())))
        }
    };
    let (command, seconds) = (shell::command_line(command), began.elapsed().as_secs_f64());
    Ok(Attempt { point: point.clone(), status, cause, command, seconds, log })
}

/// A file that no earlier attempt has, and its path under `out`.
fn new_log(point: &Point, out: &Path) -> std::io::Result<(File, PathBuf)> {
    let folder = PathBuf::from(format!("{}ranks", point.ranks));
    fs::create_dir_all(out.join(&folder))?;
    let mut number = 1;
    loop {
        let log = folder.join(format!("launch-{number}.log"));
        match File::create_new(out.join(&log)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => return Ok((file?, log)),
        }
    }
}
