//! A recorded program does what it would have done.

use std::fs;

use profile_format::DEFAULT_RESULTS_DIR;

use crate::launch::scratch;
use crate::recorded::Recorded;
use crate::support::{MPI_RECORD, assert_one_message, c_program, launch, run_quietly, situation};

const PLAIN: [(&str, u64); 3] = [("MPI_Init", 1), ("MPI_Barrier", 3), ("MPI_Finalize", 1)];

#[test]
fn arguments_input_output_and_the_exit_code_pass_through() {
    let folder = scratch();
    let piped = launch(&folder).words("sh -c").arg(r#"echo typed | "$@""#).arg("sh");
    let ended = situation(piped, "echo").words("--help -- -V").arg("").arg("a b").run();
    assert_eq!(ended.stdout, "[--help][--][-V][][a b]typed\n");
    assert_eq!((ended.code, &*ended.stderr), (Some(7), "to standard error\n"));
    Recorded::whole(&folder, 1).assert_visits(0, &PLAIN);
}

#[test]
fn mpis_errors_reach_the_program_and_move_nothing() {
    let folder = scratch();
    let plain = launch(&folder).arg(c_program("situations")).arg("errors").run().succeeds();
    assert!(plain.stdout.lines().count() == 5 && !plain.stdout.contains("error 0"));
    assert_eq!(run_quietly(situation(launch(&folder), "errors")).stdout, plain.stdout);
    let recorded = Recorded::whole(&folder, 1);
    assert_eq!((recorded.visits(0)["MPI_Send"], recorded.traffic().len()), (1, 0));
}

#[test]
fn the_program_does_not_see_our_signal_handlers() {
    let folder = scratch();
    let plain = launch(&folder).arg(c_program("situations")).arg("handlers").run().succeeds();
    assert!(plain.stdout.starts_with("handled\n"));
    assert_eq!(run_quietly(situation(launch(&folder), "handlers")).stdout, plain.stdout);
}

#[test]
fn child_processes_leave_the_recording_alone() {
    let folder = scratch();
    assert_eq!(run_quietly(situation(launch(&folder), "children")).stdout, "child\n");
    Recorded::whole(&folder, 1).assert_visits(0, &PLAIN);
}

#[test]
fn a_wrapper_script_may_change_folder_and_run_other_programs() {
    let folder = scratch();
    let script = r#"mkdir -p work && cd work && "$0" plain && basename "$PWD""#;
    let launch = launch(&folder).ranks(2).arg(MPI_RECORD).words("sh -c").arg(script);
    assert_eq!(run_quietly(launch.arg(c_program("situations"))).stdout, "work\nwork\n");
    Recorded::whole(&folder, 2).assert_visits(1, &PLAIN);
}

#[test]
fn a_timeline_of_only_some_ranks_sends_no_message_of_its_own() {
    let (folder, program) = (scratch(), c_program("situations"));
    let first = situation(launch(&folder).env("TRACE", "trace").ranks(1), "plain");
    let ended = first.words(": -n 1").arg(program).arg("plain").run().succeeds();
    assert_one_message(&ended, "Not every rank wrote a timeline");
    let timeline = Recorded::within(&folder).timeline(0);
    assert!(timeline.complete && timeline.offsets.is_empty());
}

#[test]
fn a_copy_works_from_a_folder_with_a_blank_in_its_name() {
    let folder = scratch();
    let installed = folder.path().join("my tools");
    fs::create_dir(&installed).unwrap();
    // Another test's child could inherit a file that this process writes, which makes it "busy".
    launch(&folder).arg("cp").arg(MPI_RECORD).arg(&installed).run().succeeds();
    let launch = launch(&folder).arg(installed.join("mpi-record"));
    assert_eq!(launch.arg(c_program("situations")).arg("plain").run().succeeds().stderr, "");
    Recorded::whole(&folder, 1).assert_visits(0, &PLAIN);
}

#[test]
fn a_profile_is_the_default_unless_a_variable_turns_it_off() {
    for (name, value, is_recorded) in [
        ("TRACE", "off", false),
        ("SCOREP_ENABLE_PROFILING", "false", false),
        ("SCOREP_ENABLE_TRACING", "false", true),
    ] {
        let folder = scratch();
        run_quietly(situation(launch(&folder).env(name, value), "plain"));
        assert_eq!(folder.path().join(DEFAULT_RESULTS_DIR).exists(), is_recorded, "{name}");
    }
}
