//! What makes a rank's time add up to the clock.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use profile_format::profile::Profile;
use profile_format::profile::Role;
use tracing::info_span;

use crate::support::{DOORS, Job, PROFILE, paths, region, start, visits};

fn sleep(ms: u64) {
    thread::sleep(Duration::from_millis(ms));
}

fn assert_close(a_s: f64, b_s: f64) {
    assert!((a_s - b_s).abs() < 1e-9, "{a_s} s and {b_s} s");
}

#[test]
fn start_up_shut_down_and_pauses_stand_apart_from_the_running_time() {
    let job = Job::new(|| {
        let recording = start();
        info_span!(target: "t", "init", role = "startup")
            .in_scope(|| info_span!(target: "t", "load", role = "startup").in_scope(|| sleep(10)));
        let open = region!("open across a pause");
        sleep(5);
        recording.pause();
        sleep(30);
        recording.resume();
        let left_in_a_pause = region!("left in a pause");
        recording.pause();
        sleep(30);
        drop((left_in_a_pause, open));
        recording.resume();
        let _end = region!("finalize", role = "shutdown");
        sleep(10);
    });
    for door in DOORS {
        job.run(&[PROFILE, door, job.filter("EXCLUDE t::init t::finalize")]);
        let file = job.profile();
        let inclusive_s = |place: usize| paths(&file, 0)[place].1.inclusive_s;
        assert!(file.paused_s >= 0.06 && file.startup_s > inclusive_s(0) && inclusive_s(0) >= 0.01);
        assert_close(file.shutdown_s, inclusive_s(4));
        assert!((0.005..=file.running_s()).contains(&inclusive_s(2)), "{file:?}");
        assert_close(file.locations[0].lifetime.unwrap().alive_s, file.elapsed_s - file.paused_s);
    }
}

#[test]
fn a_name_with_two_roles_is_two_regions() {
    let job = Job::new(|| {
        let _recording = start();
        drop(region!("update", role = "compute"));
        drop(region!("update", role = "communication"));
        drop(region!("update", role = "communication"));
    });
    for door in DOORS {
        job.run(&[PROFILE, door]);
        let profile = job.profile();
        assert_eq!(visits(&profile, 0), ["update 1", "update 2"]);
        let roles = Vec::from_iter(profile.regions.iter().map(|region| region.role));
        assert_eq!(roles, [Some(Role::Compute), Some(Role::Communication)]);
    }
}

/// The time in `t::sum`, for each location.
fn communication_s(file: &Profile) -> Vec<f64> {
    let of = |location| {
        let paths = paths(file, location).into_iter();
        paths.filter(|(name, _)| name.ends_with("sum")).map(|(_, path)| path.inclusive_s).sum()
    };
    (0..file.locations.len()).map(of).collect()
}

#[test]
fn threads_that_take_turns_make_one_chain_and_have_lifetimes_apart() {
    let job = Job::new(|| {
        let _recording = start();
        let _main = region!("main");
        let step = || {
            info_span!(target: "t", "work", role = "compute").in_scope(|| sleep(2));
            let _sum = region!("sum", role = "communication");
            info_span!(target: "t", "wait", role = "wait").in_scope(|| sleep(2));
        };
        step();
        for name in ["a", "b", "a"] {
            thread::Builder::new().name(name.into()).spawn(step).unwrap().join().unwrap();
        }
    });
    job.run(&[PROFILE]);
    let file = job.profile();
    assert_close(file.communication_chain_s.unwrap(), communication_s(&file).iter().sum());
    let [main, a, b] = [0, 1, 2].map(|thread| file.locations[thread].lifetime.unwrap());
    assert!(main.first_s == 0.0 && main.last_s == file.elapsed_s);
    assert!(
        0.004 <= a.first_s
            && a.first_s < b.first_s
            && b.last_s < a.last_s
            && a.last_s < main.last_s
    );
    assert!(a.alive_s >= 0.008 && a.alive_s + b.alive_s <= a.last_s - a.first_s);
}

#[test]
fn threads_side_by_side_chain_only_the_longer_visit() {
    let job = Job::new(|| {
        let _recording = start();
        let (entered, left) = (Barrier::new(2), Barrier::new(2));
        let _sum = region!("sum", role = "communication");
        thread::scope(|scope| {
            scope.spawn(|| {
                info_span!(target: "t", "sum", role = "communication")
                    .in_scope(|| (entered.wait(), sleep(5)));
                left.wait();
            });
            entered.wait();
            left.wait();
        });
    });
    job.run(&[PROFILE]);
    let communication_s = communication_s(&job.profile());
    assert!(communication_s[1] >= 0.005);
    assert_close(job.profile().communication_chain_s.unwrap(), communication_s[0]);
}
