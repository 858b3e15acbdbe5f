//! A program that never finalizes keeps its profile.

use profile_format::Ending;

use crate::launch::scratch;
use crate::recorded::Recorded;
use crate::support::{c_program, launch, situation};

/// The ending that is stored, once the program has been seen to end as it does unrecorded.
fn ending_of(name: &str) -> Ending {
    let folder = scratch();
    let plain = launch(&folder).arg(c_program("situations")).arg(name).run();
    let ended = situation(launch(&folder), name).run();
    assert!(ended.code == plain.code && ended.code != Some(0), "{:?}", (ended.code, plain.code));
    let recorded = Recorded::within(&folder);
    assert!(!recorded.profiles[0].complete);
    assert_eq!(recorded.sites(0, "MPI_Barrier")[0].visits, 3);
    recorded.profiles[0].ending.clone()
}

#[test]
fn exit_with_or_without_handlers() {
    for name in ["exit", "_exit"] {
        assert_eq!(ending_of(name), Ending::Exit { status: Some(3) });
    }
}

#[test]
fn mpi_abort() {
    assert_eq!(
        ending_of("abort"),
        Ending::Abandoned { reason: "MPI_Abort with the code 3".into() }
    );
}

#[test]
fn a_fatal_error_of_mpis() {
    assert!(matches!(ending_of("fatal"), Ending::Exit { .. }));
}

#[test]
fn sigterm() {
    // The second has had a handler of its own for a while.
    for name in ["term", "restored"] {
        assert_eq!(ending_of(name), Ending::Signal { name: "SIGTERM".into() });
    }
}

#[test]
fn sigkill_in_a_deadlock_leaves_the_call_that_hung() {
    let folder = scratch();
    let script = r#""$@" & until grep -rqs MPI_Recv haloscope-results --include='*.json'; do sleep 0.2; done; kill -KILL $!"#;
    situation(launch(&folder).words("sh -c").arg(script).arg("sh"), "hang").run().succeeds();
    let recorded = Recorded::within(&folder);
    assert_eq!(recorded.profiles[0].ending, Ending::Running);
    recorded.assert_visits(0, &[("MPI_Init", 1), ("MPI_Barrier", 3), ("MPI_Recv", 1)]);
    let hung = recorded.sites(0, "MPI_Recv")[0];
    assert!(hung.time_s > 0.0 && hung.function.as_deref() == Some("main"));
}

#[test]
fn the_report_tells_of_long_work_before_and_after_mpi() {
    let folder = scratch();
    situation(launch(&folder), "margins").run().succeeds();
    let recorded = Recorded::whole(&folder, 1);
    assert!(recorded.profiles[0].before_s >= 0.29 && recorded.profiles[0].after_s >= 0.59);
    let Some(run) = recorded.report() else { return };
    let warnings = run["warnings"].to_string();
    assert!(warnings.contains("before MPI_Init and") && warnings.contains("after MPI_Finalize"));
}
