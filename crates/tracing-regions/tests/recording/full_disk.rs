//! Disks that are full or gone.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use profile_format::warning::Cause;

use crate::support::{Job, PROFILE, TRACE, branch, region, start, visits};

/// Runs the program with its results on a disk of 512 KiB, and copies them out.
fn run_on_small_disk(job: &Job, mode: (&str, &str)) -> Option<String> {
    let script =
        r#"mkdir disk && mount -t tmpfs -o size=512k none disk && "$@" && cp -r disk kept"#;
    let launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"];
    let mut trial = Command::new(launcher[0]);
    let scratch = tempfile::tempdir().unwrap();
    trial.args(&launcher[1..]).arg("true").current_dir(&scratch);
    if !trial.output().is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: a full disk needs the privilege to mount one");
        return None;
    }
    let output = job.command(&launcher, &[mode, ("TRACE_DIR", "disk")]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    Some(String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_timeline_that_fills_the_disk_makes_room_for_the_profile_and_the_program() {
    let job = Job::new(|| {
        let recording = start();
        (0..100).for_each(|_| branch(8));
        recording.finish().unwrap();
        fs::write("disk/times", [0; 64 << 10]).unwrap();
    });
    let Some(printed) = run_on_small_disk(&job, TRACE) else { return };
    assert!(
        printed.contains("kept for the program") && !printed.contains("TRACE_MEMORY"),
        "{printed}"
    );
    let (profile, (timeline, events)) = (job.profile(), job.timeline());
    let paths = &profile.locations[0].paths;
    assert!(profile.complete && paths.len() == 510 && paths.iter().all(|path| path.visits == 100));
    assert!(!timeline.complete && !events.is_empty());
    assert!(events.len() as u64 + profile.losses.events >= 2 * 51_000);
    assert!(matches!(job.profile().warnings[0].cause, Cause::TimelineWrite { .. }));
}

#[test]
fn a_profile_is_saved_on_a_disk_that_the_program_has_filled() {
    let job = Job::new(|| {
        let recording = start();
        branch(8);
        // Now the disk has room for the profile's next version only in place of this one.
        recording.abandon("to save now");
        let mut output = File::create("disk/output").unwrap();
        while output.write_all(&[0; 4096]).is_ok() {}
        branch(8);
        drop(region!("last"));
        recording.finish().unwrap();
    });
    if run_on_small_disk(&job, PROFILE).is_some() {
        let visits = visits(&job.profile(), 0);
        assert_eq!([&visits[0], &visits[510]], ["left 2", "last 1"]);
    }
}

#[test]
fn a_limit_on_file_size_costs_the_timeline_and_not_the_program() {
    let job = Job::new(|| {
        let limit = libc::rlimit { rlim_cur: 20_000, rlim_max: 20_000 };
        // SAFETY: `limit` is live.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) };
        let _recording = start();
        (0..50_000).for_each(|_| drop(region!("step")));
    });
    assert!(job.run(&[TRACE]).contains("cannot write the timeline"));
    let (profile, (timeline, events)) = (job.profile(), job.timeline());
    assert_eq!(visits(&profile, 0), ["step 50000"]);
    assert!(profile.losses.writes > 0 && !timeline.complete);
    assert!(events.len() as u64 + profile.losses.events >= 100_000);
}

#[test]
fn finish_says_when_the_profile_could_not_be_saved() {
    let job = Job::new(|| {
        let recording = start();
        std::fs::remove_dir_all("haloscope-results").unwrap();
        eprint!("{}", recording.finish().unwrap_err());
    });
    assert!(job.run(&[PROFILE]).starts_with("cannot write results to"));
}
