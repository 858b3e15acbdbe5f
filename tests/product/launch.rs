//! Starts programs under `mpiexec`, one launch at a time and with a time limit.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const SPMV_BENCH: &str = env!("CARGO_BIN_EXE_spmv-bench");
const LIMIT_S: &str = "300";
/// `timeout`'s exit code when the limit is reached.
const TIMED_OUT: i32 = 124;
/// Set for the copies of this program that play the ranks of a test.
const EXPECTED_RANKS: &str = "HALOSCOPE_TEST_RANKS";

pub(crate) fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The launcher of the MPI that the tests were built with.
pub(crate) fn mpiexec() -> String {
    env::var("MPIEXEC").unwrap_or_else(|_| "mpiexec".to_owned())
}

pub(crate) fn is_open_mpi() -> bool {
    mpi::environment::library_version().is_ok_and(|version| version.starts_with("Open MPI"))
}

/// The compiler's command for `tests/cluster/NAME.c`, but for its output.
pub(crate) fn shared_library(name: &str) -> Launch {
    let compiler = Launch::new().arg(env::var("MPICC").unwrap_or("mpicc".to_owned()));
    compiler
        .arg(workspace().join(format!("tests/cluster/{name}.c")))
        .words("-Wall -shared -fPIC -lm")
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
        command.env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe");
        Self { command }
    }

    /// `spmv-bench` with these blank-separated arguments, on this many ranks.
    pub(crate) fn bench(ranks: usize, arguments: &str) -> Self {
        Self::new().ranks(ranks).arg(SPMV_BENCH).words(arguments)
    }

    /// What follows runs on the double of the CUDA driver.
    pub(crate) fn emulated_gpu(self) -> Self {
        self.arg(workspace().join("scripts/with-emulated-gpu"))
    }

    /// What follows meets this fault, as `tests/cluster/faults.c` spells it.
    pub(crate) fn faulty(self, fault: &str) -> Self {
        self.preloading("faults").arg(format!("FAULT={fault}"))
    }

    /// What follows, after any more variables, has `tests/cluster/NAME.c` preloaded.
    pub(crate) fn preloading(self, name: &str) -> Self {
        let library = format!("{}/lib{name}.so", env!("CARGO_TARGET_TMPDIR"));
        static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if !built.contains(&library) {
            shared_library(name).arg("-o").arg(&library).run().succeeds();
            built.push(library.clone());
        }
        let before = env::var("LD_PRELOAD").unwrap_or_default();
        self.arg("env").arg(format!("LD_PRELOAD={library}:{before}"))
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

    /// Runs the calling test again on `ranks` ranks, where [`as_rank`] takes over.
    pub(crate) fn this_test(self, test: &str, ranks: usize) -> Ended {
        let program = env::current_exe().expect("the tests have a path");
        let test = test.split_once("::").expect("the path starts with the crate").1;
        let launch = self.env(EXPECTED_RANKS, ranks.to_string()).ranks(ranks);
        launch.arg(program).words("--exact --nocapture --quiet").arg(test).run()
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

    /// Expects this exit code, and the cause in exactly one message.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, cause: &str) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        assert!(self.stderr.contains(cause), "no '{cause}' in: {}", self.stderr);
        assert_eq!(self.stderr.matches("error:").count(), 1, "{}", self.stderr);
        assert!(!self.stderr.contains("panicked"), "{}", self.stderr);
    }

    /// Another MPI's launcher starts worlds of one rank, which would pass anything.
    #[track_caller]
    pub(crate) fn all_ranks_pass(self, ranks: usize) {
        let stdout = self.succeeds().stdout;
        for rank in 0..ranks {
            assert!(stdout.contains(&format!("rank {rank} of {ranks} passed")), "{stdout}");
        }
    }
}

/// In a copy of the tests that [`Launch::this_test`] started, runs `body` and says so.
pub(crate) fn as_rank(body: impl FnOnce(&SimpleCommunicator)) -> bool {
    if env::var_os(EXPECTED_RANKS).is_none() {
        return false;
    }
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).expect("MPI starts");
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        SimpleCommunicator::world().abort(1);
    }));
    let world = universe.world();
    body(&world);
    println!("rank {} of {} passed", world.rank(), world.size());
    true
}

/// A test whose body runs on every rank, once for each rank count.
macro_rules! on_ranks {
    ($name:ident, $counts:expr, $launch:expr, $body:expr) => {
        #[test]
        fn $name() {
            if !$crate::launch::as_rank($body) {
                let test = concat!(module_path!(), "::", stringify!($name));
                $counts.for_each(|ranks| $launch.this_test(test, ranks).all_ranks_pass(ranks));
            }
        }
    };
}

pub(crate) use on_ranks;

/// `analyzer` with these arguments. It belongs to another package, so it may not have been built.
pub(crate) fn analyzer(arguments: &str) -> Option<Launch> {
    let program = Path::new(SPMV_BENCH).with_file_name("analyzer");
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
