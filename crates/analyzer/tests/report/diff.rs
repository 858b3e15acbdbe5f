//! `analyzer diff`.

use profile_format::Document;

use crate::made_up::{Plan, Tree};
use crate::*;

/// A diff of the default launch and the one that `edit` makes of it.
fn diff_to(dir: &TempDir, edit: impl FnOnce(&mut Plan)) -> impl Fn() -> Command {
    let mut after = Plan { launch: "second".into(), ..Plan::default() };
    edit(&mut after);
    Plan::default().save(&dir.path().join("a"));
    after.save(&dir.path().join("b"));
    diff_in(dir)
}

fn diff_in(dir: &TempDir) -> impl Fn() -> Command {
    || {
        let mut command = analyzer("diff", &dir.path().join("a"));
        command.arg(dir.path().join("b"));
        command
    }
}

#[test]
fn noise_is_no_change_at_any_threshold() {
    let dir = scratch();
    let diff = json(diff_to(&dir, |_| {})().arg("--threshold=0"));
    assert!(
        items(&diff["runs"][0]["changes"]).iter().all(|change| change["verdict"] == "unresolved")
    );
    assert_says(&diff["answer"], "No product or program changed measurably. This speaks for these");
}

#[test]
fn a_slowdown_has_an_interval_and_fails_only_past_the_threshold() {
    let dir = scratch();
    let diff = diff_to(&dir, |plan| plan.backends[4].2 += 27e-6);
    let changes = &json(&mut diff())["runs"][0]["changes"];
    let put = named(changes, "MPI_PUT");
    assert_eq!([&put["verdict"], &named(changes, "P2P")["verdict"]], ["slower", "unresolved"]);
    assert!(
        put["interval"]["low"].as_f64() < Some(0.3) && put["interval"]["high"].as_f64() > Some(0.3)
    );
    assert!(stdout(diff().arg("--threshold=35%")).contains("The worst is MPI_PUT"));
    assert!(complaint(diff().arg("--threshold=5"), 1).contains("MPI_PUT"));
    complaint(diff().arg("--threshold=lots"), 2);
}

#[test]
fn a_backend_that_is_gone_fails_the_job() {
    let dir = scratch();
    assert!(
        complaint(diff_to(&dir, |plan| plan.backends.truncate(4))().arg("--threshold=50"), 1)
            .contains("MPI_PUT has no time")
    );
}

#[test]
fn folders_with_nothing_in_common_are_an_error() {
    let dir = scratch();
    assert!(complaint(&mut diff_to(&dir, |plan| plan.ranks = 3)(), 1).contains("at 3 ranks"));
}

#[test]
fn a_changed_configuration_is_compared_and_named() {
    let dir = scratch();
    Plan::default().save(&dir.path().join("a"));
    Plan { compute_s: 40e-6, ..Plan::default() }
        .save_with(&dir.path().join("b"), |study, _| study.configuration.format = "AUTO".into());
    let run = &json(diff_in(&dir)().arg("--threshold=0"))["runs"][0];
    assert_eq!(named(&run["settings"], "format")["after"], "AUTO");
    assert_near(&named(&run["changes"], "P2P")["change"], -0.4, 0.01);
}

#[test]
fn a_small_change_of_a_study_takes_several_launches() {
    let dir = scratch();
    for launch in 0..4 {
        for (side, compute_s) in [("a", 80e-6), ("b", 90e-6)] {
            Plan { launch: launch.to_string(), compute_s, ..Plan::default() }
                .save(&dir.path().join(side));
        }
        if launch < 3 {
            assert_says(&json(diff_in(&dir)().arg("--threshold=5"))["answer"], "Too noisy to tell");
        }
    }
    assert!(complaint(diff_in(&dir)().arg("--threshold=5"), 1).contains("P2P is at +"));
}

/// Two folders of a program, from the time of each launch. The second has twice the visits.
fn programs(before_s: &[f64], after_s: &[f64]) -> TempDir {
    let dir = scratch();
    for (side, times, visits) in [("a", before_s, 100), ("b", after_s, 200)] {
        for (launch, &solve_s) in times.iter().enumerate() {
            let plan = Plan { ranks: 1, launch: launch.to_string(), ..Plan::default() };
            let mut tree = Tree::new(plan.origin(0), "solver");
            tree.add(None, "cg::solve", None, visits, solve_s);
            let folder = dir.path().join(side).join(&plan.launch);
            std::fs::create_dir_all(&folder).unwrap();
            tree.profile.save(&folder).unwrap();
        }
    }
    dir
}

#[test]
fn programs_are_compared_by_region() {
    let dir = programs(&[1.0, 1.1, 1.0, 0.9], &[1.5, 1.6, 1.4, 1.5]);
    assert_says(&json(&mut diff_in(&dir)())["answer"], "The worst is cg::solve, at +50.0%");
    assert!(complaint(diff_in(&dir)().arg("--threshold=20"), 1).contains("whole program"));
}

#[test]
fn a_rewritten_exchange_is_compared_as_communication() {
    let dir = scratch();
    for (side, call, time_s) in [("a", "MPI_Waitall", 4.0), ("b", "MPI_Win_wait", 1.0)] {
        for launch in 0..4 {
            let plan = Plan { ranks: 1, launch: launch.to_string(), ..Plan::default() };
            let mut tree = Tree::new(plan.origin(0), "solver");
            tree.add(None, call, Some(profile_format::profile::Role::Wait), 9, time_s);
            tree.profile.elapsed_s = 6.0 + time_s;
            let folder =
                profile_format::LaunchFolder::create(&dir.path().join(side), 1, &plan.launch);
            tree.profile.save(folder.unwrap().path()).unwrap();
        }
    }
    let changes = &json(diff_in(&dir)().arg("--threshold=5"))["runs"][0]["changes"];
    assert_near(&named(changes, "whole program")["change"], -0.3, 1e-9);
    assert_near(&named(changes, "communication")["change"], -0.75, 1e-9);
}

#[test]
fn too_noisy_to_tell_is_neither_no_change_nor_a_regression() {
    let wide = ([0.4, 1.0, 1.0, 1.0, 1.0, 1.2, 1.5], [1.0, 2.0, 2.3, 2.35, 2.4, 3.0, 3.7]);
    for (before_s, after_s) in [(&[1.0][..], &[1.5][..]), (&wide.0, &wide.1)] {
        let dir = programs(before_s, after_s);
        let diff = json(diff_in(&dir)().arg("--threshold=5"));
        assert_says(&diff["answer"], "Too noisy to tell");
        assert_says(&diff["answer"], "The visits of cg::solve went from 100 to 200");
        assert_eq!(diff["runs"][0]["changes"][0]["too_noisy"], true);
    }
}
