//! Starts programs under `mpiexec`, one launch at a time and with a time limit.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use tempfile::TempDir;

const LIMIT_S: &str = "300";
/// `timeout`'s exit code when the limit is reached.
const TIMED_OUT: i32 = 124;

pub(crate) fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The launcher of the MPI that the tests were built with.
pub(crate) fn mpiexec() -> String {
    env::var("MPIEXEC").unwrap_or_else(|_| "mpiexec".to_owned())
}

/// A command line in the making.
pub(crate) struct Launch {
    command: Command,
}

/// How a launch ended.
pub(crate) struct Ended {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Launch {
    pub(crate) fn new() -> Self {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=5", LIMIT_S]).stdin(Stdio::null());
        let ours = |name: &str| {
            ["TRACE", "SCOREP_", "IDIM", "TIMES", "OMP_NUM"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        for (name, _) in env::vars().filter(|(name, _)| ours(name)) {
            command.env_remove(name);
        }
        for setting in [
            "ALLOW_RUN_AS_ROOT",
            "ALLOW_RUN_AS_ROOT_CONFIRM",
            "MCA_rmaps_base_oversubscribe",
            "MCA_mpi_yield_when_idle",
        ] {
            command.env(format!("OMPI_{setting}"), "1");
        }
        // Open MPI would spend most of a launch looking for networks that tests do not have.
        command.env("OMPI_MCA_pml", "ob1");
        command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
        Self { command }
    }

    /// What follows runs under the launcher.
    pub(crate) fn ranks(self, ranks: usize) -> Self {
        self.words(&mpiexec()).arg("-n").arg(ranks.to_string())
    }

    pub(crate) fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub(crate) fn words(mut self, arguments: &str) -> Self {
        self.command.args(arguments.split_whitespace());
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn within(mut self, folder: &TempDir) -> Self {
        self.command.current_dir(folder);
        self
    }

    /// Fails the test if the launch hangs.
    pub(crate) fn run(mut self) -> Ended {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let output = self.command.output().expect("`timeout` starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ended = Ended {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        };
        assert_ne!(ended.code, Some(TIMED_OUT), "{:?} hung:\n{}", self.command, ended.stderr);
        ended
    }
}

impl Ended {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        let stdout = self.succeeds().stdout;
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error} in {stdout}"))
    }
}

/// `analyzer` with these arguments. It belongs to another package, so it may not have been built.
pub(crate) fn analyzer(arguments: &str) -> Option<Launch> {
    let program = env::current_exe().ok()?.parent()?.with_file_name("analyzer");
    if !program.exists() {
        eprintln!("skipped: the analyzer is not built; scripts/test builds it first");
        return None;
    }
    Some(Launch::new().arg(program).words(arguments))
}

pub(crate) fn scratch() -> TempDir {
    tempfile::tempdir().expect("there is room for temporary files")
}

/// Every file of this kind under `folder`, by path.
pub(crate) fn documents<D: profile_format::Document>(folder: impl AsRef<Path>) -> Vec<D> {
    let mut paths: Vec<_> =
        folder.as_ref().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let found = |path: PathBuf| match path.is_dir() {
        true => documents(path),
        false => D::is_named(&path).then(|| D::load(&path).unwrap()).into_iter().collect(),
    };
    paths.into_iter().flat_map(found).collect()
}
