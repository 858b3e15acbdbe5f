//! What cannot be recorded gets one message, and runs as it would have.

use std::fs;

use profile_format::DEFAULT_RESULTS_DIR;

use crate::launch::scratch;
use crate::support::{MPI_RECORD, assert_one_message, build, launch, situation};

#[test]
fn a_program_for_an_unknown_mpi_or_a_static_one() {
    let source = "@tests/programs/other_mpi.c";
    build("libother.so", "cc", &format!("-shared -fPIC -DLIBRARY {source}"));
    for (name, flags, message) in [
        ("other", "-L. -lother -Wl,-rpath,$ORIGIN", "built for another MPI, Other MPI 1.0"),
        ("static", "-DLIBRARY -static", "is linked statically"),
        ("static_mpi", "-DLIBRARY", "MPI is linked into it statically"),
    ] {
        let (folder, program) =
            (scratch(), build(name, "cc", &format!("-DPROGRAM {source} {flags}")));
        let ended = launch(&folder).arg(MPI_RECORD).arg(program).run();
        assert_eq!((ended.code, &*ended.stdout), (Some(4), "sent 54321\n"));
        assert_one_message(&ended, message);
        assert!(!folder.path().join(DEFAULT_RESULTS_DIR).exists());
    }
}

#[test]
fn a_program_for_another_mpi_than_its_launcher() {
    let folder = scratch();
    let (name, compiler) = match crate::launch::mpiexec().contains("mpich") {
        true => ("for_open_mpi", "mpicc.openmpi"),
        false => ("for_mpich", "mpicc.mpich"),
    };
    let program = build(name, compiler, "-I @include @tests/programs/situations.c");
    let ended = launch(&folder).ranks(2).arg(MPI_RECORD).arg(program).arg("plain").run();
    assert_one_message(&ended.succeeds(), "built for another MPI than its launcher");
}

#[test]
fn a_program_that_makes_no_mpi_call() {
    for command in [&["true"][..], &["sh", "-c", "ls; ls; exit 0"]] {
        let folder = scratch();
        let launch = launch(&folder).ranks(3).arg(MPI_RECORD);
        let ended = command.iter().fold(launch, |launch, word| launch.arg(word)).run().succeeds();
        assert_one_message(&ended, "no MPI call was recorded");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn results_that_cannot_be_written() {
    let folder = scratch();
    fs::write(folder.path().join(DEFAULT_RESULTS_DIR), "a file").unwrap();
    let ended = situation(launch(&folder).env("TRACE", "trace"), "children").run().succeeds();
    assert_one_message(&ended, "The program runs unrecorded");
    assert_eq!(ended.stdout, "child\n");
}

#[test]
fn wrong_usage_starts_nothing() {
    let folder = scratch();
    let missing = launch(&folder).arg(MPI_RECORD).arg("no-such-program").run();
    assert_one_message(&missing, "cannot run no-such-program");
    let misspelled =
        launch(&folder).env("TRACE", "timeline").arg(MPI_RECORD).words("echo ran").run();
    assert_one_message(&misspelled, "TRACE");
    let bare = launch(&folder).arg(MPI_RECORD).run();
    assert!(bare.stderr.contains("Usage: mpi-record") && misspelled.stdout.is_empty());
    assert_eq!([missing.code, misspelled.code, bare.code], [127, 2, 2].map(Some));
}
