//! `TRACE=trace`.

use std::time::{Duration, UNIX_EPOCH};

use profile_format::timeline::EventKind::{Attach, Enter, Leave, Receive, Send, Work};
use tracing::trace;

use crate::support::{DOORS, Job, PROFILE, TRACE, paths, region, start, visits};

fn exchange() {
    let _recording = start();
    let _step = region!("step", phase = "p", peer = 2, bytes = 16);
    trace!(target: "regions::send", peer = 1_u64, bytes = 800_u64);
    std::thread::sleep(Duration::from_millis(5));
    trace!(target: "regions::receive", peer = 3_u64, bytes = 80_u64);
    for (region, stream) in [("t::kernel", "compute"), ("t::excluded", "halo")] {
        let (age_ns, duration_ns) = (4_000_000_u64, 1_500_000_u64);
        trace!(target: "regions::stream", region, role = "compute", device = 1_u64, stream, age_ns, duration_ns);
    }
}

#[test]
fn regions_messages_and_stream_work_are_kept() {
    let job = Job::new(exchange);
    for door in DOORS {
        job.run(&[TRACE, door, job.filter("EXCLUDE t::excluded")]);
        let (profile, (timeline, events)) = (job.profile(), job.timeline());
        let expected = [
            Enter { region: 0 },
            Send { peer: 1, bytes: 800 },
            Receive { peer: 3, bytes: 80 },
            Work { region: 1, duration_ns: 1_500_000 },
            Attach { peer: Some(2), bytes: 16 },
            Leave { region: 0, entered_ns: events[0].time_ns },
        ];
        assert_eq!(events.iter().map(|event| event.kind).collect::<Vec<_>>(), expected);
        assert!(timeline.complete && events.iter().all(|event| event.phase == Some(0)));
        assert!(events[3].location == 1 && events[3].time_ns + 4_000_000 <= events[4].time_ns);
        let step = &paths(&profile, 0)[0].1;
        let step_s = (events[5].time_ns - events[0].time_ns) as f64 * 1e-9;
        assert!(
            (step_s / step.inclusive_s - 1.0).abs() < 0.01 && step.exclusive_s == step.inclusive_s
        );
        assert_eq!(
            (&*profile.locations[1].name, profile.locations[1].device),
            ("compute", Some(1))
        );
        assert_eq!(visits(&profile, 1), ["kernel@p 1"]);
        assert!((paths(&profile, 1)[0].1.inclusive_s - 0.0015).abs() < 1e-12);
    }
}

#[test]
fn a_profile_has_stream_work_unless_cuda_is_switched_off() {
    let job = Job::new(exchange);
    for (cuda, locations) in [("yes", 3), ("kernel,memcpy", 3), ("no", 1)] {
        job.run(&[PROFILE, ("SCOREP_CUDA_ENABLE", cuda)]);
        assert_eq!(job.profile().locations.len(), locations);
    }
    assert!(job.files(".timeline").is_empty());
}

#[test]
fn times_are_corrected_to_rank_0() {
    const AHEAD_NS: u64 = 3_600_000_000_000;
    let now_ns = || UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let job = Job::new(|| {
        let recording = start();
        // Rank 0's first word is its own uncertainty, and the others are its clock.
        let align = || {
            let mut words =
                std::iter::once(0).chain(std::iter::repeat_with(|| now_ns() + AHEAD_NS));
            recording.align_clock(|_, _| (), |_| words.next().unwrap());
        };
        align();
        drop(region!("step"));
        align();
    });
    let before_ns = now_ns();
    job.run(&[TRACE, ("PMI_RANK", "1"), ("PMI_SIZE", "2")]);
    let (timeline, events) = job.timeline();
    assert!(timeline.offsets.len() == 2 && timeline.uncertainty_ns().unwrap() > 0);
    assert!((before_ns..now_ns()).contains(&(events[0].time_ns - AHEAD_NS)));
}

#[test]
fn an_emulated_gpu_is_stored_as_such() {
    let job = Job::new(|| {
        let _recording = start();
        let emulated = std::env::var_os("EMULATED").is_some();
        trace!(target: "regions::stream", region = "t::kernel", duration_ns = 5, emulated);
    });
    for variables in [&[PROFILE][..], &[PROFILE, ("EMULATED", "1")]] {
        job.run(variables);
        assert_eq!(job.profile().emulated, variables.len() == 2);
    }
}
