use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use profile_format::Document;
use profile_format::profile::{CallPath, Profile};
use profile_format::timeline::{Event, Timeline};
use tempfile::TempDir;
use tracing_regions::Recording;
use tracing_subscriber::layer::SubscriberExt;

pub(crate) const PROFILE: (&str, &str) = ("TRACE", "profile");
pub(crate) const TRACE: (&str, &str) = ("TRACE", "trace");
/// The two ways in, for [`start`].
pub(crate) const DOORS: [(&str, &str); 2] = [("DOOR", "init"), ("DOOR", "layer")];

/// A working directory, in which the calling test can start itself again as `program`.
pub(crate) struct Job(TempDir);

pub(crate) struct Ended {
    pub(crate) status: ExitStatus,
    pub(crate) stderr: String,
}

impl Job {
    pub(crate) fn new(program: impl FnOnce()) -> Self {
        if env::var_os("IS_PROGRAM").is_some() {
            program();
            std::process::exit(0);
        }
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes `regions.filt` and returns the variable that names it.
    pub(crate) fn filter(&self, rules: &str) -> (&'static str, &'static str) {
        let text = format!("SCOREP_REGION_NAMES_BEGIN\n{rules}\nSCOREP_REGION_NAMES_END\n");
        fs::write(self.path().join("regions.filt"), text).unwrap();
        ("TRACE_FILTER", "regions.filt")
    }

    /// The command, after the words of `launcher`.
    pub(crate) fn command(&self, launcher: &[&str], variables: &[(&str, &str)]) -> Command {
        let mut command = Command::new("env");
        command.args(launcher).arg(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        command.env_clear().envs(env::vars_os().filter(|(name, _)| name == "PATH"));
        command.env("IS_PROGRAM", "1").envs(variables.iter().copied()).current_dir(self.path());
        command
    }

    pub(crate) fn attempt(&self, variables: &[(&str, &str)]) -> Ended {
        let output = self.command(&[], variables).output().unwrap();
        Ended { status: output.status, stderr: String::from_utf8(output.stderr).unwrap() }
    }

    /// Runs it to a good end, and returns its standard error.
    pub(crate) fn run(&self, variables: &[(&str, &str)]) -> String {
        let Ended { status, stderr } = self.attempt(variables);
        assert!(status.success(), "{status}: {stderr}");
        stderr
    }

    pub(crate) fn files(&self, suffix: &str) -> Vec<PathBuf> {
        let mut found = vec![self.path().to_owned()];
        while let Some(place) = found.iter().position(|path| path.is_dir()) {
            let entries = fs::read_dir(found.swap_remove(place)).unwrap();
            found.extend(entries.map(|entry| entry.unwrap().path()));
        }
        found.retain(|path| path.to_str().unwrap().ends_with(suffix));
        found.sort();
        found
    }

    pub(crate) fn profiles(&self) -> Vec<Profile> {
        self.files(".profile.json").iter().map(|path| Profile::load(path).unwrap()).collect()
    }

    /// The latest launch's.
    pub(crate) fn profile(&self) -> Profile {
        self.profiles().pop().unwrap()
    }

    /// The latest launch's.
    pub(crate) fn timeline(&self) -> (Timeline, Vec<Event>) {
        let timeline = Timeline::open(&self.files(".timeline").pop().unwrap()).unwrap();
        let events = timeline.events().unwrap().map(Result::unwrap).collect();
        (timeline, events)
    }
}

impl Ended {
    pub(crate) fn signal(&self) -> Option<i32> {
        self.status.signal()
    }
}

/// Starts recording through the door that the test chose.
pub(crate) fn start() -> Recording {
    if env::var("DOOR").as_deref() != Ok("layer") {
        return tracing_regions::init().unwrap_or_else(|error| panic!("{error}"));
    }
    let (layer, recording) = tracing_regions::layer().unwrap();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer)).unwrap();
    recording
}

/// Enters the region `t::<name>`.
macro_rules! region {
    ($($span:tt)*) => { tracing::info_span!(target: "t", $($span)*).entered() };
}
pub(crate) use region;

/// Each call path of a location as `outer/inner@phase`.
pub(crate) fn paths(profile: &Profile, location: usize) -> Vec<(String, CallPath)> {
    let (mut chains, mut named) = (Vec::<String>::new(), Vec::new());
    for path in &profile.locations[location].paths {
        let above =
            path.parent.map_or(String::new(), |parent| format!("{}/", chains[parent as usize]));
        let chain = above + profile.regions[path.region as usize].name.trim_start_matches("t::");
        let phase = path.phase.map(|phase| format!("@{}", profile.phases[phase as usize]));
        named.push((chain.clone() + &phase.unwrap_or_default(), path.clone()));
        chains.push(chain);
    }
    named
}

/// Each call path of a location as `outer/inner@phase visits`.
pub(crate) fn visits(profile: &Profile, location: usize) -> Vec<String> {
    paths(profile, location).iter().map(|(name, path)| format!("{name} {}", path.visits)).collect()
}

pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Makes 2^(depth + 1) − 2 call paths.
pub(crate) fn branch(depth: u32) {
    if depth > 0 {
        tracing::info_span!(target: "t", "left").in_scope(|| branch(depth - 1));
        tracing::info_span!(target: "t", "right").in_scope(|| branch(depth - 1));
    }
}
