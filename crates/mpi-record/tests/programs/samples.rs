//! Samples against a program's own clock.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::launch::{Launch, analyzer, scratch};
use crate::recorded::Recorded;
use crate::support::{MPI_RECORD, build, compiler, launch, run_quietly};

const SOURCE: &str = "-O2 -fomit-frame-pointer -fopenmp @tests/programs/shares.c -ldl -lm";

fn program() -> PathBuf {
    build("shares", &compiler("mpicc"), SOURCE)
}

fn shares(launch: Launch, mode: &str) -> Launch {
    launch.arg(MPI_RECORD).arg(program()).arg(mode)
}

fn function<'a>(run: &'a Value, name: &str) -> &'a Value {
    let found = run["functions"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {:#}", run["functions"]))
}

/// The outermost name comes first.
fn stacks(folder: &TempDir) -> Vec<String> {
    let samples = Recorded::whole(folder, 1).profiles.remove(0).samples.unwrap();
    let folded = |place| {
        Vec::from_iter(samples.stack(place)).into_iter().rev().collect::<Vec<_>>().join(";")
    };
    (0..samples.frames.len()).map(folded).collect()
}

#[test]
fn known_shares_come_out_within_their_uncertainty_with_or_without_privileges() {
    // The higher rate asks for perf events, which the second is denied.
    for (mode, rate) in [("plain", ""), ("unprivileged", "1000")] {
        let folder = scratch();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        let launch = launch(&folder).env("TRACE_SAMPLE", rate).env("TMPDIR", folder.path());
        let ended = run_quietly(shares(launch, mode));
        let Some(run) = Recorded::whole(&folder, 1).report() else { return };

        let mut truths =
            Vec::from_iter(ended.stdout.lines().filter_map(|line| line.split_once(' ')));
        assert_eq!(truths.len(), 3);
        // Waiting for a core stretches the functions' times beyond their CPU time, so only their ratio holds then.
        let own = |name| function(&run, name)["exclusive_s"].as_f64().unwrap();
        let sleep = truths.pop().unwrap();
        let cpu_s: f64 = truths.iter().map(|(_, time)| time.parse::<f64>().unwrap()).sum();
        let stretch = (own("heavy") + own("light")) / cpu_s;
        assert!((0.9..1.25).contains(&stretch), "{mode}: {stretch}");
        for (name, time, stretch) in truths
            .into_iter()
            .map(|(name, time)| (name, time, stretch))
            .chain([(sleep.0, sleep.1, 1.0)])
        {
            let (truth_s, found) = (stretch * time.parse::<f64>().unwrap(), function(&run, name));
            assert!(
                (own(name) - truth_s).abs() <= found["uncertainty_s"].as_f64().unwrap(),
                "{mode}: {truth_s} s, and {found}"
            );
        }
        assert_eq!(function(&run, "heavy")["callers"], serde_json::json!(["main"]));
        assert!(
            run["answer"].as_str().unwrap().starts_with("The largest parts of the run are heavy (")
        );
    }
}

#[test]
fn no_sleep_and_no_poll_is_interrupted() {
    for rate in ["250", "2000"] {
        let folder = scratch();
        let ended = run_quietly(shares(launch(&folder).env("TRACE_SAMPLE", rate), "interrupted"));
        assert_eq!(ended.stdout, "interruptions 0\n");
        assert!(Recorded::whole(&folder, 1).profiles[0].samples.as_ref().unwrap().count > 20);
    }
}

#[test]
fn openmps_threads_are_sampled() {
    let folder = scratch();
    run_quietly(shares(launch(&folder), "openmp"));
    let stacks = stacks(&folder);
    assert!(stacks.iter().any(|it| it.ends_with("];on_a_worker")), "{stacks:#?}");
}

#[test]
fn a_stripped_library_that_is_opened_late_has_its_names_and_callers() {
    let library = build(
        "libshares.so",
        &compiler("mpicc"),
        &format!("-shared -fPIC -s -Wl,-Bsymbolic {SOURCE}"),
    );
    let folder = scratch();
    run_quietly(shares(launch(&folder), "late").arg(library));
    let stacks = stacks(&folder);
    assert!(stacks.contains(&"main;heavy".to_owned()), "{stacks:#?}");

    let Some(export) = analyzer("export haloscope-results --format folded --out folded") else {
        return;
    };
    let file = export.within(&folder).run().succeeds().stdout;
    let folded = fs::read_to_string(folder.path().join(file.trim())).unwrap();
    assert!(folded.lines().any(|line| line.starts_with("main;heavy ")), "{folded}");
}

#[test]
fn sampling_can_be_turned_off() {
    let folder = scratch();
    run_quietly(shares(launch(&folder).env("TRACE_SAMPLE", "off"), "openmp"));
    assert_eq!(Recorded::whole(&folder, 1).profiles[0].samples, None);
}

#[test]
fn the_time_in_hooks_is_the_recorders_and_stretches_no_function() {
    let hooked =
        build("shares_with_hooks", &compiler("mpicc"), &format!("-finstrument-functions {SOURCE}"));
    let folder = scratch();
    let ended = run_quietly(launch(&folder).arg(MPI_RECORD).arg(hooked).arg("hooks"));
    let Some(run) = Recorded::whole(&folder, 1).report() else { return };
    let truth_s: f64 = ended.stdout.trim().parse().unwrap();
    // The program spends as long in hooks as in `heavy`.
    for name in ["heavy", "[mpi-record]"] {
        let found = function(&run, name);
        assert!(
            (0.6..1.4).contains(&(found["exclusive_s"].as_f64().unwrap() / truth_s)),
            "{truth_s} s, and {found}"
        );
    }
    assert!(run["advice"].as_array().unwrap().iter().any(|it| it["kind"] == "filter"));
}
