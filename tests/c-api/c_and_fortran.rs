//! The header, the Fortran module and the library behind them.

use std::path::PathBuf;
use std::sync::LazyLock;

use spmv_core::{Backend, CpuFormat};

use crate::launch::{Launch, workspace};
use crate::prefix::{PREFIX, as_a_user, compile, mpicc};

static PRODUCTS: LazyLock<PathBuf> = LazyLock::new(|| c_program(&mpicc(), "products"));

fn c_program(compiler: &str, name: &str) -> PathBuf {
    compile(compiler, &format!("tests/c-api/{name}.c"), "haloscope")
}

pub(crate) fn with_emulated_gpu() -> Launch {
    as_a_user().arg(workspace().join("scripts/with-emulated-gpu"))
}

#[test]
fn every_format_and_backend_multiplies_and_updates_from_any_thread() {
    let formats = CpuFormat::ALL.iter().map(|format| format!("format={format},threads=2"));
    let backends = Backend::ALL.iter().map(|backend| format!("backend={backend}"));
    let others = ["".to_owned(), "backend=MPI_PUT overlap=false window=create".to_owned()];
    let options: Vec<_> = formats.chain(backends).chain(others).collect();
    for ranks in [1, 3] {
        let launch = options.iter().fold(as_a_user().ranks(ranks).arg(&*PRODUCTS), Launch::arg);
        let printed = launch.run().finishes_on(ranks).stdout;
        let line = |options: &str| printed.lines().find(|line| line.starts_with(options)).unwrap();
        assert!(line("format=COO").contains("70 rows and 210 entries"), "{printed}");
        assert_ne!(
            line("format=COO").split_once(':').unwrap().1,
            line("format=CSR").split_once(':').unwrap().1
        );
        assert_eq!(line("backend=SHARED").ends_with("halo by SHARED"), ranks > 1, "{printed}");
    }
}

#[test]
fn a_gpu_takes_vectors_from_the_host_or_its_own_memory() {
    let options = "device=cuda,format=HLG,staging=pipelined,chunk_bytes=64";
    with_emulated_gpu().ranks(2).arg(&*PRODUCTS).arg(options).run().finishes_on(2);
    with_emulated_gpu().ranks(2).arg(c_program(&mpicc(), "device_vectors")).run().finishes_on(2);
}

#[test]
fn a_fortran_program_keeps_its_gpu() {
    let double = with_emulated_gpu().words("printenv EMULATED_GPU_FOLDER").run().stdout;
    let driver = format!("-Wl,--no-as-needed -L{} -l:libcuda.so.1", double.trim());
    let compiler = format!("{} {driver}", mpicc().replace("mpicc", "mpifort"));
    let program = compile(&compiler, "tests/c-api/device.f90", "haloscope");
    with_emulated_gpu().ranks(1).arg(program).run().finishes_on(1);
}

#[test]
fn each_mistake_gives_a_code_and_a_message_and_nothing_else() {
    let ended = as_a_user().ranks(2).arg(c_program(&mpicc(), "mistakes")).run().finishes_on(2);
    assert!(!ended.stderr.contains("panicked"), "{}", ended.stderr);
}

#[test]
fn a_program_of_another_mpi_is_told_so() {
    let is_mpich = mpi::environment::library_version().unwrap().starts_with("MPICH");
    let other = if is_mpich { "mpicc.openmpi" } else { "mpicc.mpich" };
    if Launch::new().arg(other).arg("--version").run().code != Some(0) {
        return eprintln!("skipped: {other} is not installed");
    }
    let said = as_a_user().arg(c_program(other, "other_mpi")).run().succeeds().stdout;
    assert!(said.contains("libhaloscope was built for another MPI"), "{said}");
}

#[test]
fn the_header_is_strict_c99_and_c_plus_plus() {
    for language in ["-x c -std=c99", "-x c++ -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX"] {
        let compiler = Launch::new().arg(mpicc()).words(language);
        let strict = compiler.words("-pedantic -Wall -Wextra -Werror -fsyntax-only");
        strict.arg(PREFIX.path.join("include/haloscope.h")).run().succeeds();
    }
}

#[test]
fn fortran_counts_from_1_and_has_its_array_sizes_checked() {
    assert!(!PREFIX.remarks.contains("Fortran"), "{}", PREFIX.remarks);
    let program =
        compile(&mpicc().replace("mpicc", "mpifort"), "tests/c-api/ring.f90", "haloscope");
    as_a_user().ranks(2).arg(program).run().finishes_on(2);
}
