//! Made-up samples with known times: functions, advice, the flame graph, `diff` and the exports.

use std::fs;

use profile_format::samples::{Activity, Frame, Samples};

use crate::mpi_profile::{Rank, save_recording};
use crate::*;

const MARKUP: &str = "=<b>smooth</b>;x";

/// Of 10 s, `smooth_s` is in a smoother and the rest of 8 s in MPI. `solve` is recursive.
fn sampled(it: &mut Rank, smooth_s: f32) {
    it.call("MPI_Allreduce", 70, f64::from(8.0 - smooth_s));
    let names = ["main", "solve", MARKUP, "MPI_Allreduce", "[I/O]", "coarse"];
    let activities = [
        Activity::Compute,
        Activity::Compute,
        Activity::Compute,
        Activity::Mpi,
        Activity::Idle,
        Activity::Compute,
    ];
    let frames = [
        (None, 0, 0.0),
        (Some(0), 1, 0.5),
        (Some(1), 5, 0.0),
        (Some(2), 1, 1.0),
        (Some(3), 2, smooth_s),
        (Some(1), 3, 8.0 - smooth_s),
        (Some(0), 4, 0.5),
    ];
    let names = names.map(Into::into).into_iter().zip(activities).collect();
    it.tree.profile.samples =
        Some(Samples { count: 1000, names, frames: frames.map(Frame::from).into() });
}

fn imbalanced(it: &mut Rank) {
    sampled(it, if it.rank == 2 { 7.0 } else { 3.0 });
}

#[test]
fn functions_divide_the_time_outside_mpi_and_advice_comes_by_its_bound() {
    let dir = scratch();
    save_recording(dir.path(), "first", 4, imbalanced);
    let run = &report(dir.path())["runs"][0];
    let functions = Vec::from_iter(items(&run["functions"]).iter().map(|it| {
        (
            it["name"].as_str().unwrap(),
            it["exclusive_s"].as_f64().unwrap(),
            it["inclusive_s"].as_f64().unwrap(),
        )
    }));
    assert_eq!(
        functions,
        [
            (MARKUP, 4.0, 4.0),
            ("solve", 1.5, 5.5),
            ("[I/O]", 0.5, 0.5),
            ("main", 0.0, 6.0),
            ("coarse", 0.0, 5.0)
        ]
    );
    assert!(run["functions"][0]["max_s"] == 7.0 && run["functions"][0]["max_rank"] == 2);
    // Two thirds of 4,000 samples, over 6 s.
    assert_near(
        &run["functions"][0]["uncertainty_s"],
        6.0 * 1.96 * (2.0_f64 / 9.0 / 4000.0).sqrt(),
        0.01,
    );
    assert_says(
        &run["answer"],
        &format!("are {MARKUP} (40.0%), waiting for slower ranks (30.0%) and solve (15.0%)."),
    );

    let advice = items(&run["advice"]);
    assert_eq!(
        Vec::from_iter(advice.iter().map(|it| it["kind"].as_str().unwrap())),
        ["function", "imbalance", "allreduce"]
    );
    advice
        .iter()
        .zip([0.4, 0.3, 0.1])
        .for_each(|(it, share)| assert_near(&it["most_share"], share, 1e-9));
    assert_says(&advice[1]["text"], &format!("above all in {MARKUP} (3.00 s more)"));

    let read = |name: &str| fs::read_to_string(dir.path().join("report").join(name)).unwrap();
    assert!(read("4ranks-flame_graph.svg").contains("<title>MPI_Allreduce\n4.00 s (40.0%)"));
    assert!(!read("report.html").contains("<b>smooth") && read("functions.csv").contains(",'=<b>"));
}

#[test]
fn the_plug_in_is_advised_by_the_share_that_it_serves_unless_it_is_loaded() {
    for (event, is_advised) in [("petsc::VecMDot", true), ("petsc::HaloscopeMult", false)] {
        let dir = scratch();
        save_recording(dir.path(), "first", 2, |it| {
            for name in ["petsc::MatMult", "petsc::MatSolve", event] {
                it.tree.add(None, name, None, 10, 3.0);
            }
        });
        let advice = &report(dir.path())["runs"][0]["advice"];
        assert_eq!(items(advice).len(), usize::from(is_advised));
        items(advice).iter().for_each(|it| {
            assert_says(
                &it["text"],
                "Up to 45.0% of the run: the PETSc plug-in, which serves the 60.0%",
            )
        });
    }
}

#[test]
fn diff_compares_functions() {
    let [before, after] = [6.0, 3.0].map(|smooth_s| {
        let dir = scratch();
        for launch in 0..4_u8 {
            save_recording(dir.path(), &launch.to_string(), 2, |it| {
                sampled(it, smooth_s + 0.01 * f32::from(launch))
            });
        }
        dir
    });
    let diff = json(analyzer("diff", before.path()).arg(after.path()));
    let smoother = named(&diff["runs"][0]["changes"], MARKUP);
    assert_eq!([&smoother["measure"], &smoother["verdict"]], ["sampled", "faster"]);
    assert_near(&smoother["after_s"], 3.0, 0.01);
}

#[test]
fn folded_stacks_add_up_the_ranks() {
    let dir = scratch();
    save_recording(dir.path(), "first", 4, imbalanced);
    let file = stdout(
        analyzer("export", dir.path())
            .args(["--format", "folded", "--out"])
            .arg(dir.path().join("out")),
    );
    let folded = fs::read_to_string(file.trim()).unwrap();
    assert!(
        folded.contains("main;solve;coarse;solve;=<b>smooth</b>:x 16000000\n")
            && folded.lines().count() == 5,
        "{folded}"
    );
}
