//! Functions that were built with `-finstrument-functions`, under Score-P's names and filters.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::launch::{Launch, analyzer, scratch};
use crate::recorded::Recorded;
use crate::support::{
    MPI_RECORD, assert_one_message, build, c_program, compiler, launch, run_quietly,
};

pub(crate) const SPMM: &str = "main/MAIN/psb_base_mod::psb_spmm";

pub(crate) fn fortran_solver() -> PathBuf {
    let streams = build("streams.o", &compiler("mpicc"), "-c -DLIBRARY @tests/programs/streams.c");
    let arguments =
        format!("-finstrument-functions @tests/programs/modules.f90 {} -ldl", streams.display());
    build("modules", &compiler("mpifort"), &arguments)
}

/// With the variables of a job that runs under Score-P.
pub(crate) fn filtered(folder: &TempDir, kind: &str, patterns: &str) -> Launch {
    let filter =
        format!("SCOREP_{kind}_NAMES_BEGIN\n EXCLUDE {patterns}\nSCOREP_{kind}_NAMES_END\n");
    fs::write(folder.path().join("scorep.filt"), filter).unwrap();
    let variables = [
        ("SCOREP_ENABLE_PROFILING", "true"),
        ("SCOREP_ENABLE_TRACING", "false"),
        ("SCOREP_TOTAL_MEMORY", "256M"),
        ("SCOREP_FILTERING_FILE", "scorep.filt"),
        ("SCOREP_EXPERIMENT_DIRECTORY", "haloscope-results"),
    ];
    variables.into_iter().fold(launch(folder), |launch, (name, value)| launch.env(name, value))
}

#[test]
fn fortrans_modules_have_exact_visits_with_and_without_a_filter() {
    let path = |callee: &str| format!("{SPMM}/{callee}");
    let (rows, save) =
        (path("psb_desc_mod::psb_cd_get_local_rows"), path("psb_error_mod::psb_erractionsave"));
    let barrier = path("MPI_Barrier");
    let kept = [
        ("main", 1),
        ("main/MAIN", 1),
        ("main/MAIN/MPI_Init", 1),
        ("main/MAIN/MPI_Finalize", 1),
        (SPMM, 50),
        (&barrier, 50),
    ];

    let folder = scratch();
    let ended = run_quietly(
        launch(&folder).env("TRACE", "trace").ranks(2).arg(MPI_RECORD).arg(fortran_solver()),
    );
    assert_eq!(ended.stdout, "1000000\n1000000\n");
    let recorded = Recorded::whole(&folder, 2);
    let more = [(&*rows, 10_000), (&save, 50), ("main/MAIN/mpi-record::align_clocks", 1)];
    recorded.assert_visits(1, &[&kept[..], &more].concat());
    recorded.assert_analyzer_agrees();

    for patterns in
        ["psb_desc_mod::* psb_error_mod::*", "MANGLED __psb_desc_mod_MOD_* *_erractionsave"]
    {
        let folder = scratch();
        run_quietly(
            filtered(&folder, "REGION", patterns).ranks(2).arg(MPI_RECORD).arg(fortran_solver()),
        );
        Recorded::whole(&folder, 2).assert_visits(1, &kept);
    }
    let folder = scratch();
    run_quietly(filtered(&folder, "FILE", "*/modules.f90").arg(MPI_RECORD).arg(fortran_solver()));
    Recorded::whole(&folder, 1)
        .assert_visits(0, &[("MPI_Init", 1), ("MPI_Barrier", 50), ("MPI_Finalize", 1)]);
}

#[test]
fn score_gives_a_filter_and_a_flag_that_each_remove_the_short_function() {
    let folder = scratch();
    run_quietly(launch(&folder).arg(MPI_RECORD).arg(fortran_solver()));
    let Some(score) = analyzer("score haloscope-results --json") else { return };
    let score = score.within(&folder).run().json();
    let has_it = |again: &TempDir| {
        Recorded::whole(again, 1).visits(0).keys().any(|path| path.ends_with("local_rows"))
    };

    let (again, filter) = (scratch(), folder.path().join(score["filter"].as_str().unwrap()));
    run_quietly(launch(&again).env("TRACE_FILTER", filter).arg(MPI_RECORD).arg(fortran_solver()));
    assert!(has_it(&folder) && !has_it(&again));

    let (flag, streams) = (
        score["compiler_flags"][0].as_str().unwrap(),
        fortran_solver().with_file_name("streams.o"),
    );
    let arguments = format!(
        "-finstrument-functions {flag} @tests/programs/modules.f90 {} -ldl",
        streams.display()
    );
    let (again, rebuilt) = (scratch(), build("modules-again", &compiler("mpifort"), &arguments));
    run_quietly(launch(&again).arg(MPI_RECORD).arg(rebuilt));
    assert!(!has_it(&again) && Recorded::whole(&again, 1).visits(0)[SPMM] == 50);
}

#[test]
fn recursion_exceptions_jumps_and_threads_keep_their_call_paths() {
    let program = build(
        "hooked",
        &compiler("mpicxx"),
        "-DOMPI_SKIP_MPICXX -finstrument-functions -pthread @tests/programs/hooked.cpp",
    );
    let folder = scratch();
    run_quietly(launch(&folder).arg(MPI_RECORD).arg(program));
    let factorial = |depth: usize| "main".to_owned() + &"/solver::factorial(int)".repeat(depth);
    Recorded::whole(&folder, 1).assert_visits(
        0,
        &[
            ("main", 1),
            ("main/MPI_Init", 1),
            (&factorial(1), 1),
            (&factorial(2), 1),
            (&factorial(3), 1),
            ("main/solver::attempt()", 1),
            ("main/solver::attempt()/solver::fail(char const*)", 1),
            ("main/solver::descend()", 1),
            ("main/solver::descend()/solver::jump()", 1),
            ("main/solver::synchronise()", 1),
            ("main/solver::synchronise()/MPI_Barrier", 1),
            ("main/MPI_Finalize", 1),
            ("solver::worker(void*)", 2),
            ("solver::worker(void*)/solver::leaf()", 2000),
        ],
    );
}

/// The functions are only symbols, which are far quicker to build. The program calls their hooks itself.
#[test]
fn two_hundred_thousand_functions_of_a_shared_library_are_told_apart() {
    const COUNT: usize = 200_000;
    let folder = scratch();
    let mut assembly = String::from(".section .note.GNU-stack,\"\"\n.text\n");
    for number in 0..COUNT {
        writeln!(
            assembly,
            ".globl f{number}\n.type f{number}, %function\nf{number}: .zero 16\n.size f{number}, 16"
        )
        .unwrap();
    }
    let program = format!(
        "#include <mpi.h>\nvoid f0(void), __cyg_profile_func_enter(), __cyg_profile_func_exit();
        int main(void) {{
            MPI_Init(0, 0);
            for (char* f = (char*)f0; f < (char*)f0 + 16 * {COUNT}; f += 16)
                __cyg_profile_func_enter(f, 0), __cyg_profile_func_exit(f, 0);
            return MPI_Finalize();
        }}"
    );
    fs::write(folder.path().join("many.s"), assembly).unwrap();
    fs::write(folder.path().join("main.c"), program).unwrap();
    launch(&folder).words("cc -shared many.s -o libmany.so").run().succeeds();
    launch(&folder)
        .arg(compiler("mpicc"))
        .words("-fPIE -pie main.c ./libmany.so -o many")
        .run()
        .succeeds();
    run_quietly(launch(&folder).arg(MPI_RECORD).arg("./many"));
    let visits = Recorded::whole(&folder, 1).visits(0);
    assert_eq!((visits.len(), visits["f199999"]), (COUNT + 2, 1));
}

#[test]
fn a_filter_for_a_program_without_hooks_names_the_flag() {
    let folder = scratch();
    let launch =
        filtered(&folder, "REGION", "psb_desc_mod::*").arg(MPI_RECORD).arg(c_program("situations"));
    assert_one_message(&launch.arg("plain").run().succeeds(), "-finstrument-functions");
}
