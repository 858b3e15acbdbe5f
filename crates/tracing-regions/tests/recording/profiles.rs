//! What a profile holds, through both doors.

use std::thread;
use std::time::{Duration, Instant};

use profile_format::profile::Role;
use tracing::{Span, field, info_span};

use crate::support::{DOORS, Job, PROFILE, paths, region, start, visits};

#[test]
fn times_agree_with_the_system_clock_and_add_up() {
    let job = Job::new(|| {
        let _recording = start();
        let began = Instant::now();
        let outer = region!("outer");
        thread::sleep(Duration::from_millis(10));
        for ms in [5, 30] {
            let _inner = region!("inner");
            thread::sleep(Duration::from_millis(ms));
        }
        drop(outer);
        eprint!("{}", began.elapsed().as_secs_f64());
    });
    for door in DOORS {
        let around_s: f64 = job.run(&[PROFILE, door]).parse().unwrap();
        let profile = job.profile();
        assert_eq!(visits(&profile, 0), ["outer 1", "outer/inner 2"]);
        let [(_, outer), (_, inner)] = &paths(&profile, 0)[..] else { unreachable!() };
        assert!((0.045..around_s * 1.001).contains(&outer.inclusive_s), "{outer:?}");
        assert!(inner.min_s >= 0.005 && inner.max_s >= 0.030 && outer.exclusive_s >= 0.010);
        assert!((inner.min_s + inner.max_s - inner.inclusive_s).abs() < 1e-12);
        assert!((outer.exclusive_s + inner.inclusive_s - outer.inclusive_s).abs() < 1e-12);
        assert!(profile.complete && profile.stopped.is_none() && profile.visit_cost_s > 0.0);
    }
}

#[test]
fn roles_phases_and_bytes_are_kept() {
    let job = Job::new(|| {
        let _recording = start();
        for phase in ["a", "b", "a"] {
            let _step = region!("step", phase = %phase);
            drop(region!("send", role = "communication", bytes = 100, peer = 1));
            let _receive = region!("receive", role = "talk", bytes = field::Empty);
            Span::current().record("bytes", 7_usize);
        }
        let twice = info_span!(target: "t", "twice", bytes = 5);
        twice.clone().in_scope(|| ());
        twice.in_scope(|| ());
    });
    for door in DOORS {
        assert!(
            job.run(&[PROFILE, door])
                .contains(r#"of t::receive was left out, because its value "talk""#)
        );
        let profile = job.profile();
        let paths = paths(&profile, 0);
        let rows: Vec<_> =
            paths.iter().map(|(name, path)| (&**name, path.visits, path.bytes)).collect();
        let a = [("step@a", 2, 0), ("step/send@a", 2, 200), ("step/receive@a", 2, 14)];
        let b = [("step@b", 1, 0), ("step/send@b", 1, 100), ("step/receive@b", 1, 7)];
        assert_eq!(rows, [&a[..], &b, &[("twice", 2, 5)]].concat());
        let roles: Vec<_> = profile.regions.iter().map(|region| region.role).collect();
        assert_eq!(roles, [None, Some(Role::Communication), None, None]);
    }
}

#[test]
fn recursion_nests_and_call_sites_of_one_name_merge() {
    fn descend(depth: u32) {
        let _level = region!("f");
        (0..depth).for_each(|_| descend(depth - 1));
    }
    let job = Job::new(|| {
        let _recording = start();
        descend(2);
        drop(region!("f"));
    });
    for door in DOORS {
        job.run(&[PROFILE, door]);
        assert_eq!(visits(&job.profile(), 0), ["f 2", "f/f 2", "f/f/f 2"]);
    }
}

#[test]
fn spans_left_out_of_order_go_on_under_the_caller() {
    let job = Job::new(|| {
        let _recording = start();
        let _main = region!("main");
        let (a, b) = (region!("a"), region!("b"));
        drop(a);
        thread::sleep(Duration::from_millis(5));
        drop(region!("c"));
        drop(b);
        drop(region!("d"));
    });
    for door in DOORS {
        job.run(&[PROFILE, door]);
        let expected = ["main 1", "main/a 1", "main/a/b 1", "main/b 0", "main/b/c 1", "main/d 1"];
        assert_eq!(visits(&job.profile(), 0), expected);
        assert!(paths(&job.profile(), 0)[3].1.exclusive_s >= 0.005);
    }
}

#[test]
fn a_span_counts_on_the_thread_that_enters_it() {
    let job = Job::new(|| {
        let _recording = start();
        let travelling = info_span!(target: "t", "travelling", phase = "p", bytes = 9);
        for name in ["worker", "other", "worker"] {
            let span = travelling.clone();
            let work = move || span.in_scope(|| drop(region!("work")));
            thread::Builder::new().name(name.into()).spawn(work).unwrap().join().unwrap();
        }
        drop(region!("late"));
    });
    for door in DOORS {
        job.run(&[PROFILE, door]);
        let profile = job.profile();
        assert_eq!(visits(&profile, 0), ["late 1"]);
        assert_eq!(visits(&profile, 1), ["travelling@p 2", "travelling/work@p 2"]);
        assert_eq!(visits(&profile, 2), ["travelling@p 1", "travelling/work@p 1"]);
        assert_eq!((&*profile.locations[1].name, paths(&profile, 1)[0].1.bytes), ("worker", 9));
    }
}

#[test]
fn threads_at_once_lose_nothing() {
    let job = Job::new(|| {
        let _recording = start();
        let work = || (0..5000).for_each(|_| drop(region!("work", bytes = 3)));
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
    });
    for door in DOORS {
        job.run(&[PROFILE, door]);
        let all = job.profile().locations.into_iter().flat_map(|location| location.paths);
        let sums = all.fold((0, 0), |sums, path| (sums.0 + path.visits, sums.1 + path.bytes));
        assert_eq!(sums, (40_000, 120_000));
    }
}

#[test]
fn an_excluded_region_leaves_its_time_phase_and_children() {
    let job = Job::new(|| {
        let _recording = start();
        let _main = region!("main");
        for _ in 0..2 {
            let _block = region!("block", phase = "p");
            let _wait = region!("wait", role = "wait");
            thread::sleep(Duration::from_millis(5));
            drop(region!("kept"));
        }
    });
    let filter = job.filter("EXCLUDE t::block t::wait\n t::typo\n t::gpu # optional");
    for door in DOORS {
        let warnings = job.run(&[PROFILE, door, filter]);
        assert!(warnings.contains("1 pattern of regions.filt matched nothing"), "{warnings}");
        let profile = job.profile();
        assert_eq!(visits(&profile, 0), ["main 1", "main/kept@p 2"]);
        assert!(paths(&profile, 0)[0].1.exclusive_s >= 0.010);
        let used = profile.filter.unwrap();
        assert_eq!(used.unmatched, ["line 3: EXCLUDE t::typo"]);
        assert_eq!((&*used.excluded[1].name, used.excluded[1].role), ("t::wait", Some(Role::Wait)));
    }
    let read = |path| std::fs::read(path).unwrap();
    assert_eq!(read(job.files("filter.filt").remove(0)), read(job.path().join("regions.filt")));
    let rank_1 = [("PMI_RANK", "1"), ("PMI_SIZE", "2")];
    assert_eq!(job.run(&[PROFILE, filter, rank_1[0], rank_1[1]]), "");
}

#[test]
fn a_pause_disables_spans_and_so_does_a_filter() {
    let job = Job::new(|| {
        let recording = start();
        let only_subscriber = std::env::var("DOOR").unwrap() == "init";
        for round in 0..4 {
            if round % 2 == 0 {
                recording.pause()
            } else {
                recording.resume()
            }
            assert_eq!(region!("step").is_disabled(), only_subscriber && round % 2 == 0);
            let excluded = region!("excluded", role = "wait");
            assert!(round < 2 || excluded.is_disabled() == only_subscriber);
        }
    });
    for door in DOORS {
        job.run(&[PROFILE, door, job.filter("EXCLUDE t::excluded")]);
        assert_eq!(visits(&job.profile(), 0), ["step 2"]);
    }
}
