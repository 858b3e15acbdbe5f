//! Runs a launch from outside MPI, with a time limit.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};
use profile_format::Plain;

/// How long a launcher gets to clear its ranks away before it is killed.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);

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
        return Some(Plain(ours).to_string());
    }
    // Labelled lines are the study's heading, and Open MPI frames its messages with dashes.
    let is_telling = |line: &&str| {
        line.contains(char::is_alphabetic)
            && !line.starts_with("Haloscope ")
            && line.get(15..17) != Some(": ")
    };
    let lines: Vec<_> = output.lines().filter(is_telling).map(str::trim).take(MOST_LINES).collect();
    (!lines.is_empty()).then(|| Plain(lines.join(" ")).to_string())
}
