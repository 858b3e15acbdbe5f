//! The flags of `spmv-bench tune`.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command, FromArgMatches, value_parser};
use profile_format::DEFAULT_RESULTS_DIR;

use crate::batch::ListFlags;
use crate::launcher::LaunchCommand;
use crate::{flags, study};

const EXAMPLES: &str = "\
A setting is searched over all its values unless a flag lists some.

Examples:
  spmv-bench tune --matrix bcsstk16.mtx
  spmv-bench tune --matrix Geo_1438.bin --cores 64 --budget 600 --products 500 --out results
  spmv-bench tune --matrix Geo_1438.bin --gpu=TRUE --staging host,pipelined --budget 600";

#[derive(clap::Args, Debug)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The time to spend, with that of earlier calls for the same search and folder
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = flags::seconds)]
    pub(super) budget: Duration,
    /// The most cores to use, over all nodes [default: all of the job's, else this host's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_CORES))]
    pub(super) cores: Option<u32>,
    /// The nodes that the launcher can use [default: those of the Slurm or PBS job, else 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=MOST_NODES))]
    pub(super) nodes: Option<u32>,
    /// Choose for a solve of N products, with partitioning, conversion and set-up
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub(super) products: Option<u64>,
    /// The launcher, with any flags of its own [default: flux run or srun in their jobs, else MPI's own]
    #[arg(long, value_name = "COMMAND", env = "MPIEXEC")]
    pub(super) launcher: Option<LaunchCommand>,
    /// A launch that takes this long is stopped as hung [default: a fifth of the budget, or more if
    /// others took long]
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    pub(super) timeout: Option<Duration>,
    /// Where results, logs and tune.json go. A rerun goes on from there
    #[arg(long, value_name = "DIR", default_value = DEFAULT_RESULTS_DIR)]
    pub(super) out: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    pub(super) json: bool,
    /// Rank counts
    #[arg(long, value_name = "N,N", value_delimiter = ',', help_heading = "Values to try",
          value_parser = value_parser!(u32).range(1..))]
    pub(super) ranks: Vec<u32>,
    #[command(flatten)]
    pub(super) lists: ListFlags,
    #[command(flatten)]
    pub(super) study: StudyFlags,
}

const MOST_CORES: i64 = 1 << 24;
const MOST_NODES: i64 = 1 << 16;

/// Those of the study's flags that go to every launch, each as one word.
#[derive(Debug)]
pub(super) struct StudyFlags(pub(super) Vec<String>);

impl StudyFlags {
    fn declared() -> Vec<Arg> {
        /// What `tune` sets itself, and what makes no sense in a search.
        const OTHERS: [&str; 16] = [
            "threads",
            "partition",
            "cpu",
            "gpu_fmt",
            "staging",
            "out",
            "timeout",
            "rounds",
            "seed",
            "calibrate",
            "launch",
            "screening",
            "cpu_map",
            "seconds",
            "pattern",
            "exchange",
        ];
        let study = <study::Args as clap::Args>::augment_args(Command::new("study"));
        study
            .get_arguments()
            .filter(|it| !OTHERS.contains(&it.get_id().as_str()))
            .cloned()
            .collect()
    }
}

impl clap::Args for StudyFlags {
    fn augment_args(command: Command) -> Command {
        let under_heading = |flag: Arg| match flag.get_help_heading() {
            Some(_) => flag,
            None => flag.help_heading("Study"),
        };
        command.args(Self::declared().into_iter().map(under_heading))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for StudyFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut words = Vec::new();
        for flag in Self::declared() {
            let (id, name) = (flag.get_id().as_str(), flag.get_long().unwrap_or_default());
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let values = matches.get_raw(id).into_iter().flatten().map(|value| value.to_str());
            let values = Option::<Vec<_>>::from_iter(values)
                .ok_or_else(|| clap::Error::new(ErrorKind::InvalidUtf8))?;
            words.push(match flag.get_action().takes_values() {
                true => format!("--{name}={}", values.join(",")),
                false => format!("--{name}"),
            });
        }
        Ok(Self(words))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
