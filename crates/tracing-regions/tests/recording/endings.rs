//! However a program ends, it ends as it would have, and leaves a profile.

use std::env;
use std::ffi::c_int;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use profile_format::Document;
use profile_format::Ending;
use profile_format::profile::Profile;

use crate::support::{Job, PROFILE, TRACE, paths, region, start, visits, wait_until};

fn raise(signal: c_int) {
    // SAFETY: it has no preconditions.
    unsafe { libc::raise(signal) };
}

fn handle(signal: c_int, handler: usize) {
    // SAFETY: the callers pass `SIG_DFL`, `SIG_IGN` or a handler of the right signature.
    unsafe { libc::signal(signal, handler) };
}

#[test]
fn an_early_end_is_saved_with_its_open_regions_and_its_cause() {
    let job = Job::new(|| {
        // A shell that runs the tests in the background leaves this ignored.
        handle(libc::SIGINT, libc::SIG_DFL);
        let recording = start();
        let _open = region!("open");
        drop(region!("closed"));
        match &*env::var("END").unwrap() {
            "SIGTERM" => raise(libc::SIGTERM),
            "SIGINT" => raise(libc::SIGINT),
            "SIGUSR1" => raise(libc::SIGUSR1),
            "SIGUSR2" => raise(libc::SIGUSR2),
            "SIGABRT" => std::process::abort(),
            "panic" => panic!("on purpose"),
            "the program called exit" => std::process::exit(7),
            reason => {
                std::thread::scope(|scope| drop(scope.spawn(|| recording.abandon(reason))));
                raise(libc::SIGKILL);
            }
        }
    });
    for (end, signal, code) in [
        ("SIGTERM", Some(libc::SIGTERM), None),
        ("SIGINT", Some(libc::SIGINT), None),
        ("SIGUSR1", Some(libc::SIGUSR1), None),
        ("SIGUSR2", Some(libc::SIGUSR2), None),
        ("SIGABRT", Some(libc::SIGABRT), None),
        ("panic", None, Some(101)),
        ("the program called exit", None, Some(7)),
        ("rank 3 failed", Some(libc::SIGKILL), None),
    ] {
        let ended = job.attempt(&[TRACE, ("END", end)]);
        assert_eq!((ended.signal(), ended.status.code()), (signal, code), "{}", ended.stderr);
        let (profile, (timeline, events)) = (job.profile(), job.timeline());
        assert_eq!((profile.complete, profile.stopped.as_deref()), (false, Some(end)));
        let ending = match (end, code) {
            ("panic", _) => Ending::Panic,
            (_, Some(status)) => Ending::Exit { status: Some(status) },
            ("rank 3 failed", _) => Ending::Abandoned { reason: end.into() },
            _ => Ending::Signal { name: end.into() },
        };
        assert_eq!(job.profile().ending, ending);
        assert_eq!(visits(&profile, 0), ["open 1", "open/closed 1"]);
        assert!(paths(&profile, 0)[0].1.exclusive_s > 0.0);
        assert_eq!((timeline.complete, events.len()), (false, 4));
    }
}

#[test]
fn the_programs_own_handlers_keep_working() {
    static HANDLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn on_signal(_: c_int) {
        HANDLED.store(true, SeqCst);
    }
    let job = Job::new(|| {
        handle(libc::SIGINT, on_signal as extern "C" fn(c_int) as usize);
        handle(libc::SIGHUP, libc::SIG_IGN);
        let _recording = start();
        let terminated = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(libc::SIGTERM, terminated.clone()).unwrap();
        [libc::SIGINT, libc::SIGHUP, libc::SIGTERM].into_iter().for_each(raise);
        assert!(HANDLED.load(SeqCst) && terminated.load(SeqCst));
        drop(region!("after"));
    });
    job.run(&[PROFILE]);
    let profile = job.profile();
    assert_eq!(visits(&profile, 0), ["after 1"]);
    assert_eq!((profile.complete, profile.stopped), (true, None));
}

#[test]
fn a_killed_program_leaves_its_last_periodic_save() {
    let job = Job::new(|| {
        let _recording = start();
        let _open = region!("open");
        std::thread::sleep(std::time::Duration::from_secs(100));
    });
    let mut program = job.command(&[], &[TRACE]).stdout(Stdio::null()).spawn().unwrap();
    let has_paths = |profile: Profile| !profile.locations[0].paths.is_empty();
    wait_until(|| job.files(".json").iter().any(|path| Profile::load(path).is_ok_and(has_paths)));
    program.kill().unwrap();
    program.wait().unwrap();
    let profile = job.profile();
    assert!(!profile.complete && paths(&profile, 0)[0].1.inclusive_s > 0.0);
    assert_eq!((job.timeline().1.len(), job.profile().ending), (2, Ending::Running));
}

#[test]
fn a_program_killed_before_its_first_save_is_known_as_such() {
    let job = Job::new(|| {
        let _recording = start();
        raise(libc::SIGKILL);
    });
    assert_eq!(job.attempt(&[PROFILE]).signal(), Some(libc::SIGKILL));
    assert_eq!(job.profile().ending, Ending::Started);
}

#[test]
fn a_user_signal_that_the_program_lives_through_is_not_its_end() {
    let job = Job::new(|| {
        signal_hook::flag::register(libc::SIGUSR1, Arc::default()).unwrap();
        let _recording = start();
        (0..1000).for_each(|_| raise(libc::SIGUSR1));
        std::process::exit(3);
    });
    assert_eq!(job.attempt(&[PROFILE]).status.code(), Some(3));
    assert_eq!(job.profile().ending, Ending::Exit { status: Some(3) });
}

#[test]
fn a_forked_child_leaves_the_recording_alone() {
    let job = Job::new(|| {
        let recording = start();
        // SAFETY: the child only drops the recording and exits.
        if unsafe { libc::fork() } == 0 {
            drop(recording);
            std::process::exit(0);
        }
        let mut status = -1;
        // SAFETY: `status` is live.
        unsafe { libc::wait(&mut status) };
        assert_eq!(status, 0);
        drop(region!("parent"));
    });
    job.run(&[PROFILE]);
    assert!(job.profile().complete);
    assert_eq!(visits(&job.profile(), 0), ["parent 1"]);
}
