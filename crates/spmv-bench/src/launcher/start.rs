//! Starting a launch from outside MPI, with a time limit.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};
use std::{env, io, iter, thread};

use anyhow::{Context, Result};

use crate::environment;

/// How long a launcher gets to clear its ranks away before it is killed.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

/// A launcher with the user's own flags for it.
#[derive(Clone, Debug)]
pub(crate) struct LaunchCommand {
    program: String,
    flags: Vec<String>,
}

/// How many ranks, and where.
#[derive(Clone, Copy)]
pub(crate) struct RankLayout {
    pub(crate) ranks: u32,
    pub(crate) per_node: Option<u32>,
}

impl FromStr for LaunchCommand {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut words = shlex::split(text).ok_or("a quote is not closed")?.into_iter();
        Ok(Self { program: words.next().ok_or("it names no program")?, flags: words.collect() })
    }
}

impl LaunchCommand {
    /// `srun` in a Slurm job, else [MPI's own](Self::of_mpi).
    pub(crate) fn usual() -> Self {
        match (env::var_os("SLURM_JOB_ID"), env::var_os("SLURM_STEP_ID")) {
            (None, _) => Self::of_mpi(),
            (Some(_), None) => Self::named("srun"),
            // The shell of `srun --pty` holds the job's CPUs, and a plain step would wait for them.
            (Some(_), Some(_)) => Self::named("srun").with_flag("--overlap"),
        }
    }

    /// Where several MPIs are installed, `mpirun` may be any one's.
    pub(crate) fn of_mpi() -> Self {
        let own = if environment::is_open_mpi() { "mpirun" } else { "mpiexec.hydra" };
        let path = env::var_os("PATH").unwrap_or_default();
        let is_installed = env::split_paths(&path).any(|folder| folder.join(own).is_file());
        Self::named(if is_installed { own } else { "mpiexec" })
    }

    pub(crate) fn named(program: &str) -> Self {
        Self { program: program.to_owned(), flags: Vec::new() }
    }

    pub(crate) fn with_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    pub(crate) fn is_srun(&self) -> bool {
        let name = |word| Path::new(word).file_name().is_some_and(|name| name == "srun");
        iter::once(&self.program).chain(&self.flags).any(name)
    }

    /// The command that starts this program on the ranks of `layout`, with these variables.
    pub(crate) fn command(&self, layout: RankLayout, variables: &[String]) -> Result<Command> {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).arg("-n").arg(layout.ranks.to_string());
        match layout.per_node.map(|per_node| per_node.min(layout.ranks)) {
            None => &mut command,
            Some(per_node) if self.is_srun() => command
                .arg(format!("--nodes={}", layout.ranks.div_ceil(per_node)))
                .arg(format!("--ntasks-per-node={per_node}")),
            Some(per_node) if environment::is_open_mpi() => {
                command.arg("--map-by").arg(format!("ppr:{per_node}:node"))
            }
            Some(per_node) => command.arg("-ppn").arg(per_node.to_string()),
        };
        // Open MPI passes no variables to other nodes, and each launcher has its own flag for it.
        if !variables.is_empty() {
            command.arg("env").args(variables);
        }
        command.arg(env::current_exe().context("cannot find this program's own file")?);
        Ok(command)
    }
}

/// The command as a shell would take it.
pub(crate) fn quoted(command: &Command) -> String {
    // shlex would also quote for `=` and `,`, which most flags have.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_=,.:/".contains(c);
    let quote = |word: &OsStr| match word.to_string_lossy() {
        word if !word.is_empty() && word.chars().all(is_plain) => word.into_owned(),
        word => shlex::try_quote(&word).unwrap_or_default().into_owned(),
    };
    let words = iter::once(command.get_program()).chain(command.get_args());
    words.map(quote).collect::<Vec<_>>().join(" ")
}

/// How a launch ended.
pub(crate) enum Ending {
    Exited(ExitStatus),
    Hung,
}

/// Runs `command` with its output in `log`, and stops it after `limit`.
pub(crate) fn run(command: &mut Command, log: &File, limit: Duration) -> Result<Ending> {
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    // A group of its own can be stopped whole, wrappers and all. It then misses Ctrl-C, so it is
    // told when we end.
    // SAFETY: `prctl` is a plain system call, which is safe between fork and exec.
    unsafe {
        command.process_group(0).pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        })
    };
    let program = command.get_program().to_owned();
    let cannot =
        || format!("cannot start {}; name the launcher with --launcher", program.display());
    let mut child = command.spawn().with_context(cannot)?;
    if let Some(status) = wait(&mut child, limit)? {
        return Ok(Ending::Exited(status));
    }
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        // SAFETY: the child has not been waited for, so its id still names its group.
        unsafe { libc::killpg(child.id() as libc::pid_t, signal) };
        if wait(&mut child, TIME_TO_LEAVE)?.is_some() {
            break;
        }
    }
    Ok(Ending::Hung)
}

fn wait(child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        match child.try_wait()? {
            None if began.elapsed() < limit => thread::sleep(Duration::from_millis(20)),
            status => return Ok(status),
        }
    }
}

/// What a failed launch said: our own message, else the start of whatever else it printed.
pub(crate) fn cause_in(output: &str) -> Option<String> {
    const MOST_LINES: usize = 3;
    if let Some(ours) = output.lines().find_map(|line| line.strip_prefix("error: ")) {
        return Some(ours.to_owned());
    }
    // Labelled lines are the study's heading, and Open MPI frames its messages with dashes.
    let is_telling = |line: &&str| {
        line.contains(char::is_alphabetic)
            && !line.starts_with("Haloscope ")
            && line.get(15..17) != Some(": ")
    };
    let lines: Vec<_> = output.lines().filter(is_telling).map(str::trim).take(MOST_LINES).collect();
    (!lines.is_empty()).then(|| lines.join(" ").replace(char::is_control, " "))
}
