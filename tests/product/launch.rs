//! Starts `spmv-bench`, or these tests themselves, on several ranks.

#[path = "../support/launch.rs"]
mod support;

use std::env;
use std::sync::{Mutex, PoisonError};

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
pub(crate) use support::*;

pub(crate) const SPMV_BENCH: &str = env!("CARGO_BIN_EXE_spmv-bench");
/// Set for the copies of this program that play the ranks of a test.
const EXPECTED_RANKS: &str = "HALOSCOPE_TEST_RANKS";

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

impl Launch {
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

    /// Runs the calling test again on `ranks` ranks, where [`as_rank`] takes over.
    pub(crate) fn this_test(self, test: &str, ranks: usize) -> Ended {
        let program = env::current_exe().expect("the tests have a path");
        let test = test.split_once("::").expect("the path starts with the crate").1;
        let launch = self.env(EXPECTED_RANKS, ranks.to_string()).ranks(ranks);
        launch.arg(program).words("--exact --nocapture --quiet").arg(test).run()
    }
}

impl Ended {
    /// Expects this exit code, and the cause in exactly one message.
    #[track_caller]
    pub(crate) fn fails(self, code: i32, cause: &str) {
        // After a time-out MPICH's launcher kills the ranks that are left, and now and then gives
        // that signal's number as its own code.
        let is_killed = self.code == Some(libc::SIGKILL)
            && self.stderr.contains("timed out after")
            && mpiexec().contains("mpich");
        assert!(self.code == Some(code) || is_killed, "code {:?}: {}", self.code, self.stderr);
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
