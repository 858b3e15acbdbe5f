//! The PETSc plug-in, in programs that are not linked with anything of ours.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::c_and_fortran::with_emulated_gpu;
use crate::launch::{Ended, Launch, scratch, workspace};
use crate::prefix::{PREFIX, as_a_user, compile, mpicc};

const EXAMPLES: &str = "/usr/share/petsc/3.18/share/petsc/examples/src";

/// The compiled program, or nothing where the plug-in cannot be built.
fn petsc_program(source: &str) -> Option<PathBuf> {
    has_plug_in().then(|| compile(&mpicc(), source, "PETSc"))
}

fn has_plug_in() -> bool {
    let remarks = &PREFIX.remarks;
    if remarks.contains("finds no PETSc") {
        eprintln!("skipped: PETSc is not installed");
        return false;
    }
    if remarks.contains("PETSc was configured with") && env::var_os("MPICC").is_some() {
        eprintln!("skipped: only Open MPI 4 has Debian's PETSc");
        return false;
    }
    assert!(!remarks.contains("PETSc"), "{remarks}");
    true
}

impl Launch {
    fn with_plug_in(self, program: &Path, options: &str) -> Self {
        let plug_in = PREFIX.path.join("lib/libhaloscope_petsc.so");
        self.arg(program).arg("-dll_append").arg(plug_in).words(options)
    }
}

#[test]
fn no_change_to_a_matrix_leaves_a_stale_product() {
    let Some(changes) = petsc_program("tests/c-api/changes.c") else { return };
    for (launch, ranks, options) in [
        (as_a_user(), 1, ""),
        (as_a_user(), 3, "-mat_haloscope_check"),
        (as_a_user(), 3, "-mat_haloscope_options backend=NEIGHBOR,threads=2"),
        (as_a_user(), 2, "-mat_haloscope_options backend=MPI_GET,overlap=false,format=CSR"),
        (with_emulated_gpu(), 2, "-mat_haloscope_options device=cuda"),
    ] {
        // PETSc also checks its heap, and reports what was not freed.
        let options = format!("-mat_haloscope_eager -malloc_dump {options}");
        let ended = launch.ranks(ranks).with_plug_in(&changes, &options).run().finishes_on(ranks);
        assert_eq!(ended.stdout.lines().count(), ranks, "{}", ended.stdout);
    }
    let options = "-mat_haloscope_eager -mat_haloscope_check -cheat";
    let ended = as_a_user().ranks(1).with_plug_in(&changes, options).run();
    assert!(
        ended.code != Some(0) && ended.stderr.contains("local row 0 of a product"),
        "{}",
        ended.stderr
    );
}

#[test]
fn it_converts_only_what_pays_and_says_why_not_the_rest() {
    let Some(policy) = petsc_program("tests/c-api/policy.c") else { return };
    let said =
        as_a_user().ranks(1).with_plug_in(&policy, "-mat_haloscope_view").run().succeeds().stdout;
    for expected in [
        "often used: 90 served, 1 converted, 0 updated",
        "seldom changed: 90 served, 1 converted, 4 updated",
        "hardly used: 0 served, 0 converted",
        "often changed: 0 served, 0 converted",
        "small: 0 served, 0 converted",
        "symmetric type: 0 served, 0 converted",
        "subtype: 0 served, 0 converted",
        "haloscope: products, 4000 x 4000 with 19798 entries: served 90 of 100",
        "left all 7 to PETSc, because it has had too few calls",
        "left all 100 to PETSc, because its values change too often",
        "haloscope: left 100 calls to PETSc, because their matrices are small",
    ] {
        assert!(said.contains(expected), "no '{expected}' in:\n{said}");
    }
    assert!(said.lines().last().unwrap().starts_with("haloscope: on rank 0, time saved"), "{said}");
}

#[test]
fn it_lists_its_options_and_says_once_what_it_cannot_do() {
    let Some(solver) = petsc_program("benchmarks/petsc.c") else { return };
    let run = |launch: Launch, options: &str| {
        launch.with_plug_in(&solver, &format!("-n 6 -mat_haloscope_eager {options}")).run()
    };
    let help = run(as_a_user().ranks(1), "-help").succeeds().stdout;
    for option in ["eager", "view", "check", "options"] {
        assert!(help.contains(&format!("-mat_haloscope_{option}")), "{help}");
    }
    let blocked =
        run(as_a_user().ranks(1), "-dm_mat_type baij -mat_haloscope_view").succeeds().stdout;
    assert!(blocked.contains("multiplied no matrix of the type aij"), "{blocked}");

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
    }

    let misspelt = run(as_a_user().ranks(2), "-mat_haloscope_options format=AUTOMATIC");
    let said = misspelt.stderr + &misspelt.stdout;
    assert!(misspelt.code != Some(0) && said.contains("is none of AUTO"), "{said}");
}

/// The same words, and the same numbers up to what rounding does to a residual or an error.
fn is_alike(plain: &str, served: &str) -> bool {
    let words = |text: &str| {
        let lines = text.lines().filter(|line| !line.starts_with("haloscope:"));
        Vec::from_iter(
            lines.flat_map(|line| line.split([' ', ',', '=', '(', ')'])).map(str::to_owned),
        )
    };
    let are_alike =
        |(plain, served): (&String, &String)| match (plain.parse::<f64>(), served.parse::<f64>()) {
            (Ok(plain), Ok(served)) if plain.is_finite() => {
                (plain - served).abs() <= 1e-3 * plain.abs() + 1e-10
            }
            _ => plain == served,
        };
    let (plain, served) = (words(plain), words(served));
    plain.len() == served.len() && plain.iter().zip(&served).all(are_alike)
}

/// Nothing if a later PETSc no longer compiles it.
fn build_example(name: &str, folder: &Path) -> Option<PathBuf> {
    let program = folder.join(name.replace('/', "-"));
    if !program.exists() {
        let flags = Launch::new().words("pkg-config --cflags --libs PETSc").run().succeeds().stdout;
        let compile =
            Launch::new().words(&mpicc()).arg(format!("{EXAMPLES}/{name}.c")).words(&flags);
        let compiled = compile.words("-w -lm -o").arg(&program).run();
        if compiled.code != Some(0) && env::var_os("PETSC_DIR").is_some() {
            eprintln!("left out: {name} is not written for this PETSc");
            return None;
        }
        compiled.succeeds();
    }
    Some(program)
}

#[test]
fn petscs_own_examples_print_the_same_with_every_matrix_converted() {
    if !has_plug_in() {
        return;
    }
    if !Path::new(EXAMPLES).exists() {
        return eprintln!("skipped: libpetsc3.18-dev-examples is not installed");
    }
    let (folder, mut faults) = (scratch(), Vec::new());
    let list = fs::read_to_string(workspace().join("tests/c-api/examples.txt")).unwrap();
    for line in list.lines().filter(|line| !line.starts_with('#')) {
        let [name, ranks, jobs, options @ ..] = &Vec::from_iter(line.split_whitespace())[..] else {
            panic!("{line} is too short");
        };
        let Some(program) = build_example(name, folder.path()) else { continue };
        let options = format!(
            "-ksp_converged_reason -snes_converged_reason -options_left no {}",
            options.join(" ")
        );
        let launch = || as_a_user().within(&folder).ranks(ranks.parse().unwrap());
        let plain = launch().arg(&program).words(&options).run().succeeds().stdout;
        let ours =
            format!("{options} -mat_haloscope_eager -mat_haloscope_check -mat_haloscope_view");
        let Ended { stdout, stderr, code } = launch().with_plug_in(&program, &ours).run();
        let is_served = |job: &str| {
            let start = format!("haloscope: {job}");
            stdout.lines().any(|line| line.starts_with(&start) && line.contains(": served "))
        };
        if code != Some(0) || !is_alike(&plain, &stdout) || !jobs.split(',').all(is_served) {
            faults.push(format!("{line}\nwithout:\n{plain}with:\n{stdout}{stderr}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
