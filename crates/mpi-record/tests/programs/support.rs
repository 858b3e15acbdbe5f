//! Building the test programs, and launching them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use tempfile::TempDir;

use crate::launch::{Ended, Launch, workspace};

pub(crate) const MPI_RECORD: &str = env!("CARGO_BIN_EXE_mpi-record");

/// The chosen MPI's compiler, such as `mpifort.mpich` for `mpifort`.
pub(crate) fn compiler(name: &str) -> String {
    env::var("MPICC").map_or(name.to_owned(), |mpicc| mpicc.replace("mpicc", name))
}

/// Debian's programs are built for its Open MPI, which is the one in use unless `MPICC` is set.
pub(crate) fn has_debians_open_mpi() -> bool {
    let has_it = env::var_os("MPICC").is_none();
    if !has_it {
        eprintln!("skipped: only Open MPI, as Debian builds it, runs Debian's programs");
    }
    has_it
}

pub(crate) fn source(name: &str) -> PathBuf {
    workspace().join("tests/programs").join(name)
}

/// Builds `name` with `compiler`, once for all tests. In `arguments`, `@FILE` is a file of the
/// workspace.
pub(crate) fn build(name: &str, compiler: &str, arguments: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let mpi = crate::launch::mpiexec().replace('/', "_");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("programs").join(mpi);
        fs::create_dir_all(&folder).unwrap();
        let arguments = arguments.split_whitespace().map(|word| match word.strip_prefix('@') {
            Some(file) => workspace().join(file),
            None => word.into(),
        });
        let mut command = Command::new(compiler);
        let output = command.args(["-g", "-o", name]).args(arguments).current_dir(&folder).output();
        let output = output.unwrap_or_else(|error| panic!("{compiler}: {error}"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        folder.join(name)
    };
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(name.to_owned()).or_insert_with(compile).clone()
}

pub(crate) fn c_program(name: &str) -> PathBuf {
    build(name, &compiler("mpicc"), &format!("-pthread -I @include @tests/programs/{name}.c -ldl"))
}

/// A launch in `folder`. A program that it starts without `mpiexec` needs no daemon.
pub(crate) fn launch(folder: &TempDir) -> Launch {
    let launch = Launch::new().within(folder).env("OMPI_MCA_ess_singleton_isolated", "1");
    // Looking for the networks that this leaves out would take most of a test's time.
    launch.env("OMPI_MCA_pml", "ob1,monitoring").env("OMPI_MCA_osc", "^ucx")
}

/// `situations NAME` under `mpi-record`, as one rank without a launcher.
pub(crate) fn situation(launch: Launch, name: &str) -> Launch {
    launch.arg(MPI_RECORD).arg(c_program("situations")).arg(name)
}

/// The lines that `mpi-record` itself has printed.
pub(crate) fn messages(ended: &Ended) -> Vec<&str> {
    ended.stderr.lines().filter(|line| line.starts_with("mpi-record:")).collect()
}

#[track_caller]
pub(crate) fn assert_one_message(ended: &Ended, words: &str) {
    assert!(matches!(messages(ended)[..], [only] if only.contains(words)), "{}", ended.stderr);
}

/// Runs a launch that must succeed without a word from `mpi-record`.
#[track_caller]
pub(crate) fn run_quietly(launch: Launch) -> Ended {
    let ended = launch.run().succeeds();
    assert_eq!(messages(&ended), [""; 0]);
    ended
}
