//! How a program's recording ended and what it lost, as the report tells it.

use profile_format::Document;
use profile_format::Ending;
use profile_format::profile::RegionKind;
use profile_format::profile::{Location, Role};
use profile_format::warning::{Cause, Warning};

use crate::made_up::{Plan, Tree};
use crate::*;

/// Two ranks compute for 9 s and communicate for 1 s, unless `edit` changes that.
fn recorded(edit: impl Fn(&mut Tree)) -> TempDir {
    let dir = scratch();
    for rank in 0..2 {
        let mut tree = Tree::new(Plan::default().origin(rank), "solver");
        tree.add(None, "work", Some(Role::Compute), 10, 9.0);
        tree.add(None, "sum", Some(Role::Wait), 10, 1.0);
        tree.profile.elapsed_s = 10.0;
        edit(&mut tree);
        tree.profile.complete = tree.profile.ending == Ending::Finished;
        tree.profile.save(dir.path()).unwrap();
    }
    dir
}

fn run(edit: impl Fn(&mut Tree)) -> Value {
    report(recorded(edit).path())["runs"][0].take()
}

#[test]
fn every_stored_loss_is_shown_with_its_own_cause() {
    let run = run(|tree| {
        tree.profile.losses.visits = 3;
        tree.profile.warnings.push(Warning { cause: Cause::ThreadEnding, count: 3 });
    });
    let [loss] = items(&run["warnings"]) else { panic!("{run:#}") };
    assert_eq!([&loss["kind"], &loss["cause"]], ["losses", "thread_ending"]);
    assert_says(&loss["text"], "6 visits made while a thread was ending");
    assert_says(&run["answer"], "at least 10.0%");
    assert!(!run.to_string().contains("TRACE_MEMORY"));
}

#[test]
fn awaited_communication_gives_no_share() {
    let run = run(|tree| {
        tree.profile
            .warnings
            .push(Warning { cause: Cause::Awaited { region: "sum".into() }, count: 1 })
    });
    assert!(run["breakdown"][0]["mean"]["communication_share"].is_null());
    assert_says(&run["answer"], "awaited time is not in the spans");
}

#[test]
fn a_death_before_the_first_save_is_called_that() {
    let run = run(|tree| {
        tree.profile.locations.clear();
        tree.profile.ending = Ending::Started;
    });
    assert_says(&run["answer"], "died before its first save");
}

#[test]
fn a_rank_that_ended_early_makes_no_other_rank_slow() {
    let run = run(|tree| {
        if tree.profile.origin.rank == 0 {
            tree.add(None, "more", Some(Role::Compute), 1, 10.0);
            tree.profile.elapsed_s = 20.0;
        } else {
            tree.profile.ending = Ending::Exit { status: Some(1) };
        }
    });
    assert_says(&run["answer"], "Rank 1 ended early, after 10.0 s of the 20.0 s that others ran");
    for list in ["findings", "slowest_ranks", "efficiency"] {
        assert!(items(&run[list]).is_empty(), "{}", run[list]);
    }
}

#[test]
fn start_up_stands_apart_and_regions_of_one_name_keep_their_roles() {
    let run = run(|tree| {
        tree.add(None, "boot", Some(Role::Communication), 1, 30.0);
        tree.profile.regions[1].name = "work".into();
        tree.profile.regions[2].kind = Some(RegionKind::Startup);
        (tree.profile.startup_s, tree.profile.elapsed_s) = (30.0, 40.0);
    });
    assert_says(&run["answer"], "10.0% of the mean rank's 10.0 s, apart from 30.0 s of start-up");
    assert_says(&run["answer"], "of its own is work");
}

#[test]
fn ranks_whose_launcher_gave_no_size_are_one_launch() {
    let run = run(|tree| tree.profile.origin.ranks = 0);
    assert_eq!((&run["ranks"], &run["complete"]), (&2.into(), &true.into()));
}

/// Rank 0's GPU works for 3 s, and rank 1 gives its own nothing. `work` spans the launches.
fn use_gpu(tree: &mut Tree) {
    if tree.profile.origin.rank == 0 {
        tree.profile.locations.push(Location {
            lifetime: None,
            name: "compute".into(),
            device: Some(0),
            paths: Vec::new(),
        });
        tree.add(None, "work", None, 5000, 3.0);
    }
}

#[test]
fn an_idle_gpu_is_idle_and_a_caller_is_no_launch() {
    let run = run(use_gpu);
    assert_near(&run["efficiency"][0]["load_balance"], 0.5, 1e-9);
    assert_near(&run["efficiency"][0]["parallel_efficiency"], 0.15, 1e-9);
    assert_says(&find(&run["findings"], "kind", "idle_gpu")["text"], "15.0% of the run");
    assert!(run["streams"][0]["launch_s"].is_null());
}

#[test]
fn an_emulated_gpu_gets_no_times_and_no_advice() {
    let dir = recorded(|tree| {
        use_gpu(tree);
        tree.profile.emulated = true;
    });
    let report = report(dir.path());
    let run = &report["runs"][0];
    assert_eq!([&report["emulated"], &run["emulated"]], [true, true]);
    assert!(items(&run["findings"]).is_empty() && items(&run["efficiency"]).is_empty());
    assert_says(&report["answer"], "The GPU was emulated");
    let page = std::fs::read_to_string(dir.path().join("report/report.md")).unwrap();
    assert!(["device time", "3.00 s", "600 µs"].iter().all(|it| !page.contains(it)), "{page}");
}

#[test]
fn scoreps_start_up_and_idle_regions_are_neither_communication_nor_kernels() {
    let run = |name: &str| {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/report/profiles").join(name);
        json(analyzer("report", &file).arg("--out").arg(scratch().path()))["runs"][0].take()
    };
    let slow_init = run("slow-init.cubex");
    assert_near(&slow_init["breakdown"][0]["mean"]["communication_share"], 0.05, 1e-9);
    assert!(items(&slow_init["findings"]).is_empty());
    let efficiency = &run("gpu-idle.cubex")["efficiency"][0];
    assert_near(&efficiency["load_balance"], 0.625, 1e-9);
    assert_near(&efficiency["parallel_efficiency"], 0.05, 1e-9);
}
