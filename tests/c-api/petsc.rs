//! The PETSc plug-in, in programs that are not linked with anything of ours.

use std::env;
use std::path::{Path, PathBuf};

use crate::launch::Launch;
use crate::prefix::{PREFIX, as_a_user, compile, mpicc};

/// Has our exchange replace PETSc's.
const OUR_EXCHANGE: &str = "-mat_haloscope_options backend=NEIGHBOR,threads=2";

/// The compiled program, or nothing where the plug-in cannot be built.
fn petsc_program(source: &str) -> Option<PathBuf> {
    let remarks = &PREFIX.remarks;
    if remarks.contains("finds no PETSc") {
        eprintln!("skipped: PETSc is not installed");
        return None;
    }
    if remarks.contains("PETSc was configured with") && env::var_os("MPICC").is_some() {
        eprintln!("skipped: only Open MPI 4 has Debian's PETSc");
        return None;
    }
    assert!(!remarks.contains("PETSc"), "{remarks}");
    Some(compile(&mpicc(), source, "PETSc"))
}

impl Launch {
    /// PETSc also checks its heap, and reports what was not freed.
    fn with_plug_in(self, program: &Path, options: &str) -> Self {
        let plug_in = PREFIX.path.join("lib/libhaloscope_petsc.so");
        self.arg(program).arg("-dll_append").arg(plug_in).words("-malloc_dump").words(options)
    }
}

/// The program checks itself, and prints nothing but its ranks' last words.
#[track_caller]
fn passes(program: &Path, ranks: usize, options: &str) {
    let ended = as_a_user().ranks(ranks).with_plug_in(program, options).run().finishes_on(ranks);
    assert_eq!(ended.stdout.lines().count(), ranks, "{}", ended.stdout);
}

#[test]
fn cg_and_gmres_agree_with_petsc_under_each_preconditioner_as_values_change() {
    let Some(solves) = petsc_program("tests/c-api/solves.c") else { return };
    for (ranks, options) in [(1, ""), (2, ""), (2, OUR_EXCHANGE)] {
        passes(&solves, ranks, &format!("-dm_mat_type haloscope {options}"));
    }
}

#[test]
fn every_change_that_petsc_makes_is_noticed_and_the_check_finds_any_other() {
    let Some(changes) = petsc_program("tests/c-api/changes.c") else { return };
    let promised = format!("{OUR_EXCHANGE} -mat_haloscope_collective_changes");
    for (ranks, options) in [
        (1, "-matconvert_type haloscope"),
        (3, "-mat_haloscope_check"),
        (3, OUR_EXCHANGE),
        (2, &promised),
    ] {
        passes(&changes, ranks, &format!("-mat_type haloscope {options}"));
    }
    let options = "-mat_type haloscope -keep_a_pointer -mat_haloscope_check";
    let ended = as_a_user().ranks(1).with_plug_in(&changes, options).run();
    assert!(
        ended.code != Some(0) && ended.stderr.contains("differs from PETSc's by 2."),
        "{}",
        ended.stderr
    );
}

#[test]
fn it_says_what_it_does_and_once_what_it_cannot_do() {
    let Some(benchmark) = petsc_program("benchmarks/petsc.c") else { return };
    let run = |launch: Launch, options: &str| {
        launch
            .with_plug_in(&benchmark, &format!("-n 6 -rounds 1 -mat_haloscope_view {options}"))
            .run()
    };
    let viewed = run(as_a_user().ranks(2), "").succeeds().stdout;
    assert!(
        viewed.contains("216 x 216 matrix, rank 0 has a diagonal block of 108 rows"),
        "{viewed}"
    );

    let complex = compile(&format!("{} -shared -fPIC", mpicc()), "tests/c-api/complex.c", "PETSc");
    let as_complex =
        as_a_user().ranks(2).arg("env").arg(format!("LD_PRELOAD={}", complex.display()));
    for (launch, options, cause) in [
        (as_complex, "", "scalars are complex"),
        (as_a_user().ranks(2), "-mat_haloscope_options device=cuda,gpu=99", "CUDA"),
    ] {
        let ended = run(launch, options).succeeds();
        let notices: Vec<_> =
            ended.stderr.lines().filter(|line| line.starts_with("haloscope:")).collect();
        assert!(notices.len() == 1 && notices[0].contains(cause), "{}", ended.stderr);
        assert!(!ended.stdout.contains("haloscope: of a"), "{}", ended.stdout);
    }

    let misspelt = run(as_a_user().ranks(2), "-mat_haloscope_options format=AUTOMATIC");
    assert!(
        misspelt.code != Some(0) && misspelt.stderr.contains("is none of AUTO"),
        "{}",
        misspelt.stderr
    );
}
