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
    assert_eq!(diff["answer"], "No product or program changed measurably.");
}

#[test]
fn a_slowdown_has_an_interval_and_fails_only_past_the_threshold() {
    let dir = scratch();
    let diff = diff_to(&dir, |plan| plan.backends[4].2 += 9e-6);
    let changes = &json(&mut diff())["runs"][0]["changes"];
    let put = named(changes, "MPI_PUT");
    assert_eq!([&put["verdict"], &named(changes, "P2P")["verdict"]], ["slower", "unresolved"]);
    assert!(
        put["interval"]["low"].as_f64() < Some(0.1) && put["interval"]["high"].as_f64() > Some(0.1)
    );
    assert!(stdout(diff().arg("--threshold=15%")).contains("The worst is MPI_PUT"));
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
fn programs_are_compared_by_region() {
    let dir = scratch();
    for (side, solve_s) in [("a", 1.0), ("b", 1.5)] {
        let mut tree = Tree::new(Plan { ranks: 1, ..Plan::default() }.origin(0), "solver");
        tree.add(None, "cg::solve", None, 1, solve_s);
        std::fs::create_dir(dir.path().join(side)).unwrap();
        tree.profile.save(&dir.path().join(side)).unwrap();
    }
    assert_says(
        &json(&mut diff_in(&dir)())["answer"],
        "no interval can be given. The largest change is cg::solve, at +50.0%",
    );
    complaint(diff_in(&dir)().arg("--threshold=20"), 1);
}
