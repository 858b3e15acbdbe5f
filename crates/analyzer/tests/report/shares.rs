//! A program's share of communication, on a synthetic clock where the truth is known.

use std::collections::HashMap;
use std::fs;

use fastrand::Rng;
use profile_format::Document;
use profile_format::profile::Lifetime;
use profile_format::profile::Profile;
use profile_format::profile::{Location, Role};

use crate::made_up::{Plan, Tree};
use crate::*;

/// Some time in a region or outside any, and then the steps that it calls.
#[derive(Clone)]
struct Step {
    /// The role of its region. Nothing for a gap, and for a region that the filter leaves out.
    region: Option<Option<Role>>,
    own_s: f64,
    calls: Vec<Step>,
}

const ROLES: [Option<Role>; 6] = [
    None,
    None,
    Some(Role::Compute),
    Some(Role::Compute),
    Some(Role::Wait),
    Some(Role::Communication),
];

fn steps(rng: &mut Rng, depth: usize) -> Vec<Step> {
    let step = |_| {
        let role = rng.choice(ROLES).unwrap();
        // A filter that leaves out a region without a role changes nothing about the truth.
        let region = (role.is_some() || rng.bool()).then_some(role);
        let calls = if depth > 0 && rng.bool() { steps(rng, depth - 1) } else { Vec::new() };
        Step { region, own_s: rng.f64(), calls }
    };
    (0..3).map(step).collect()
}

/// The time that `steps` take, and how much of it is communication.
fn truth(steps: &[Step], outer: Option<Role>) -> [f64; 2] {
    steps.iter().fold([0.0; 2], |[all_s, communicating_s], step| {
        let role = step.region.flatten().or(outer);
        let own_s = if role.is_some_and(|role| role != Role::Compute) { step.own_s } else { 0.0 };
        let [called_s, called_communicating_s] = truth(&step.calls, role);
        [all_s + step.own_s + called_s, communicating_s + own_s + called_communicating_s]
    })
}

/// Records `steps` on the tree's latest thread. The time of a gap stays with its caller.
fn record(tree: &mut Tree, caller: Option<u32>, steps: &[Step]) {
    for step in steps {
        let place = match step.region {
            Some(role) => tree.add(caller, &format!("{role:?}"), role, 1, 0.0),
            None => caller,
        };
        tree.spend(place, step.own_s);
        record(tree, place, &step.calls);
    }
}

/// The main thread works, and then waits while `stages` of `team` identical threads each run one
/// after another. Returns the profile and the true share.
fn program(name: &str, stages: usize, team: usize, rng: &mut Rng) -> (Profile, f64) {
    let origin = Plan { ranks: 1, launch: name.into(), ..Plan::default() }.origin(0);
    let mut tree = Tree::new(origin, name);
    let own = if stages == 0 || rng.bool() { steps(rng, 2) } else { Vec::new() };
    let stages = Vec::from_iter((0..stages).map(|_| steps(rng, 2)));
    let [mut clock_s, mut communicating_s] = truth(&own, None);
    record(&mut tree, None, &own);
    if rng.bool() {
        tree.add(None, "join", None, 1, truth(&stages.concat(), None)[0]);
    }
    let mut workers = Vec::new();
    for stage in &stages {
        let [alive_s, stage_communicating_s] = truth(stage, None);
        for _ in 0..team {
            tree.profile.locations.push(Location { name: "worker".into(), ..Location::default() });
            record(&mut tree, None, stage);
            workers.push(Lifetime { first_s: clock_s, last_s: clock_s + alive_s, alive_s });
        }
        (clock_s, communicating_s) = (clock_s + alive_s, communicating_s + stage_communicating_s);
    }
    tree.profile.elapsed_s = clock_s;
    let mut profile = tree.profile;
    // The first release stored none of this.
    if !name.starts_with("old") {
        workers.insert(0, Lifetime { first_s: 0.0, last_s: clock_s, alive_s: clock_s });
        profile
            .locations
            .iter_mut()
            .zip(workers)
            .for_each(|(thread, it)| thread.lifetime = Some(it));
        profile.communication_chain_s = Some(communicating_s);
        (profile.startup_s, profile.paused_s) = (rng.f64(), 5.0 * rng.f64());
        profile.elapsed_s += profile.startup_s + profile.paused_s;
    }
    (profile, communicating_s / clock_s)
}

#[test]
fn generated_programs_get_their_true_share_within_one_point() {
    let (dir, rng, mut truths) = (scratch(), &mut Rng::with_seed(13), HashMap::new());
    for number in 0..240 {
        let name = format!("{}-{number}", if number < 160 { "new" } else { "old" });
        let (stages, team) =
            [(0, 0), (1, 1), (rng.usize(2..5), 1), (1, rng.usize(2..9))][number % 4];
        let (profile, share) = program(&name, stages, team, rng);
        fs::create_dir(dir.path().join(&name)).unwrap();
        profile.save(&dir.path().join(&name)).unwrap();
        truths.insert(name, share);
    }
    let (report, mut worst, mut withheld) = (report(dir.path()), 0.0_f64, 0);
    assert_eq!(items(&report["runs"]).len(), truths.len());
    for run in items(&report["runs"]) {
        let (name, whole) = (run["name"].as_str().unwrap(), &run["breakdown"][0]["mean"]);
        match whole["communication_share"].as_f64() {
            Some(share) => {
                worst = worst.max((share - truths[name]).abs());
                assert!(worst <= 0.01, "{name}: {share}, where {} is right", truths[name]);
            }
            None if truths[name] == 0.0 => assert_says(&run["answer"], "no region"),
            None => {
                // A file of the first release does not say whether threads took turns.
                assert!(name.starts_with("old"), "{name}: {}", run["answer"]);
                assert_says(&run["answer"], "threads communicate, and it lies between");
                withheld += 1;
            }
        }
    }
    println!("off by at most {worst:.4}; {withheld} of 80 old profiles got no share");
    assert!(withheld < 50);
}

/// The run of a one-rank program of 10 s, whose threads each have these regions side by side.
fn run_of(threads: &[&[(Role, f64)]]) -> Value {
    let dir = scratch();
    let mut tree = Tree::new(Plan { ranks: 1, ..Plan::default() }.origin(0), "solver");
    tree.profile.locations.clear();
    for (place, regions) in threads.iter().enumerate() {
        tree.profile.locations.push(Location { name: format!("t{place}"), ..Location::default() });
        for &(role, time_s) in *regions {
            tree.add(None, &format!("{role:?}"), Some(role), 1, time_s);
        }
    }
    tree.profile.elapsed_s = 10.0;
    tree.profile.save(dir.path()).unwrap();
    report(dir.path())["runs"][0].take()
}

#[test]
fn time_outside_regions_is_shown_as_such_and_is_own_work() {
    let run = run_of(&[&[(Role::Communication, 0.5)]]);
    let whole = &run["breakdown"][0]["mean"];
    assert_eq!([&whole["communication_share"], &whole["outside_regions_s"]], [0.05, 9.5]);
    assert_says(&run["answer"], "Another 95.0% has no role");
    assert_says(&find(&run["findings"], "kind", "unrecorded")["text"], "outside any region");
    assert_eq!(items(&run["findings"]).len(), 1);
}

#[test]
fn helpers_that_compute_side_by_side_do_not_stretch_the_clock() {
    let chunks: &[_] = &[(Role::Compute, 9.0)];
    let whole =
        &run_of(&[&[(Role::Communication, 1.0)], chunks, chunks, chunks])["breakdown"][0]["mean"];
    for (key, right) in [("communication_share", 0.1), ("compute_s", 9.0), ("total_s", 10.0)] {
        assert_near(&whole[key], right, 1e-9);
    }
}

#[test]
fn a_thread_that_communicates_beside_one_that_computes_gives_no_share() {
    let run = run_of(&[&[(Role::Compute, 9.5)], &[(Role::Wait, 9.0)]]);
    assert!(run["breakdown"][0]["mean"]["communication_share"].is_null());
    assert_says(&run["answer"], "the thread t1 communicates while the thread t0 computes");
    assert!(items(&run["findings"]).is_empty() && items(&run["efficiency"]).is_empty());
}
