//! Whatever is lost or may mislead is printed, and stored with its true cause.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::Duration;

use profile_format::warning::{Cause, Warning};
use tracing::{Instrument, Level, Metadata, Span, field, info_span};
use tracing_core::callsite::{Callsite, Identifier};

use crate::support::{DOORS, Job, PROFILE, paths, region, start, visits};

/// Runs the program through both doors, and returns its warnings, which it must also have printed.
fn warnings(job: &Job) -> Vec<Warning> {
    let [through_init, through_layer] = DOORS.map(|door| {
        let printed = job.run(&[PROFILE, door]);
        let stored = job.profile().warnings;
        let lines = stored.iter().map(|warning| format!("tracing-regions: warning: {warning}"));
        let mut both = [Vec::from_iter(lines), printed.lines().map(str::to_owned).collect()];
        both.iter_mut().for_each(|lines| lines.sort());
        assert_eq!(both[0], both[1]);
        stored
    });
    assert_eq!(through_init, through_layer);
    through_init
}

fn once(cause: Cause) -> Warning {
    Warning { cause, count: 1 }
}

#[test]
fn bytes_count_however_the_number_is_given() {
    let job = Job::new(|| {
        let (_recording, n) = (start(), 800_usize);
        drop(region!("display", bytes = %n, peer = -1));
        drop(region!("debug", bytes = ?n, role = ?"wait"));
        drop(region!("float", bytes = n as f64));
        drop(region!("wide", bytes = n as i128));
        drop(region!("text", bytes = "800"));
        region!("later", bytes = field::Empty).record("bytes", field::display(8e2));
    });
    assert_eq!(warnings(&job), []);
    assert_eq!(
        Vec::from_iter(paths(&job.profile(), 0).iter().map(|(_, path)| path.bytes)),
        [800; 6]
    );
}

#[test]
fn a_field_that_cannot_count_is_named_once() {
    let job = Job::new(|| {
        let _recording = start();
        for role in ["compute", "wait", "wait"] {
            drop(region!("ship", bytes = ?vec![1; 1 << 20], peer = "left\x1b[2J"));
            drop(region!("negative", bytes = -8));
            drop(region!("either", role));
            region!("late", phase = field::Empty).record("phase", "p");
        }
    });
    let field = |region: &str, field: &str, value: &str| {
        let [region, field, value, expected] =
            [region, field, value, "a number from 0 up"].map(String::from);
        once(Cause::Field { region, field, value, expected })
    };
    let expected = [
        field("t::negative", "bytes", "-8"),
        field("t::ship", "bytes", &format!("[{}", "1, ".repeat(13))),
        field("t::ship", "peer", "left\x1b[2J"),
        once(Cause::LateField { region: "t::late".into(), field: "phase".into() }),
        once(Cause::ChangingRole { region: "t::either".into() }),
    ];
    assert_eq!(warnings(&job), expected);
}

#[test]
fn a_filters_terminal_escapes_are_printed_as_text() {
    let job = Job::new(|| start().finish().unwrap());
    let printed = job.run(&[PROFILE, job.filter("EXCLUDE \x1b]0;title\x07")]);
    assert!(printed.contains(r"EXCLUDE \u{1b}]0;title\u{7}"), "{printed}");
    assert_eq!(job.profile().warnings[0].cause.kind(), "unmatched_patterns");
}

#[test]
fn awaited_time_is_warned_of_and_a_span_that_a_loop_reuses_is_not() {
    let job = Job::new(|| {
        let _recording = start();
        let reused = info_span!(target: "t", "reused", role = "wait");
        for _ in 0..10 {
            let mut polls = [Poll::Pending, Poll::Ready(())].into_iter();
            let future = std::future::poll_fn(|_| polls.next().unwrap());
            let mut future =
                pin!(future.instrument(info_span!(target: "t", "receive", role = "wait")));
            while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                reused.in_scope(|| ());
                thread::sleep(Duration::from_millis(5));
            }
        }
        // However a busy machine has stretched the other gaps, the last is not much shorter.
        thread::sleep(Duration::from_millis(200));
        reused.in_scope(|| ());
    });
    assert_eq!(warnings(&job), [once(Cause::Awaited { region: "t::receive".into() })]);
}

#[test]
fn thousands_of_phases_are_kept_and_the_rest_counted() {
    let job = Job::new(|| {
        let _recording = start();
        (0..9000).for_each(|step| drop(region!("step", phase = step)));
    });
    assert_eq!(
        warnings(&job),
        [Warning { cause: Cause::Phases { limit: Some(8192) }, count: 808 }]
    );
    assert_eq!(visits(&job.profile(), 0)[8191..], ["step@8191 1", "step 808"]);
}

#[test]
fn ten_thousand_call_sites_lose_nothing() {
    struct Unregistered;
    impl Callsite for Unregistered {
        fn set_interest(&self, _: tracing_core::Interest) {}
        fn metadata(&self) -> &Metadata<'_> {
            unreachable!("only a registered call site is asked")
        }
    }
    let job = Job::new(|| {
        let _recording = start();
        for number in 0..10_000 {
            let (name, fields) =
                (number.to_string().leak(), field::FieldSet::new(&[], Identifier(&Unregistered)));
            let kind = tracing::metadata::Kind::SPAN;
            let metadata = &*Box::leak(Box::new(Metadata::new(
                name,
                "t",
                Level::INFO,
                None,
                None,
                None,
                fields,
                kind,
            )));
            (0..40).for_each(|_| {
                Span::new(metadata, &metadata.fields().value_set(&[])).in_scope(|| ())
            });
        }
    });
    assert_eq!(warnings(&job), []);
    assert!(
        visits(&job.profile(), 0).into_iter().eq((0..10_000).map(|number| format!("{number} 40")))
    );
}

#[test]
fn a_span_in_a_thread_locals_destructor_is_lost_to_the_threads_end() {
    struct Noisy;
    impl Drop for Noisy {
        fn drop(&mut self) {
            drop(region!("in drop"));
        }
    }
    thread_local!(static NOISY: Noisy = const { Noisy });
    let job = Job::new(|| {
        let _recording = start();
        thread::spawn(|| (NOISY.with(|_| ()), drop(region!("work")))).join().unwrap();
    });
    // `Registry` has thread-local values of its own, which are gone by then too.
    let printed = job.run(&[PROFILE]);
    assert!(printed.contains("a thread was ending") && !printed.contains("TRACE_MEMORY"));
    assert_eq!(
        (job.profile().warnings, job.profile().losses.visits),
        (vec![once(Cause::ThreadEnding)], 1)
    );
}

#[test]
fn spans_after_a_drop_are_warned_of() {
    let job = Job::new(|| {
        let recording = start();
        drop(region!("set up"));
        drop(recording);
        (0..3).for_each(|_| drop(region!("solve")));
    });
    assert_eq!(warnings(&job), [once(Cause::AfterEnd)]);
    assert_eq!(visits(&job.profile(), 0), ["set up 1"]);
}

#[test]
fn spans_after_finish_are_left_out_on_purpose() {
    let job = Job::new(|| {
        start().finish().unwrap();
        drop(region!("tear down"));
    });
    assert_eq!(warnings(&job), []);
}

#[test]
fn a_forked_childs_spans_are_warned_of_whichever_process_ends_first() {
    for parent_waits in ["yes", "no"] {
        let job = Job::new(|| {
            let recording = start();
            let (mut reader, writer) = std::io::pipe().unwrap();
            let parent_waits = std::env::var("WAITS").unwrap() == "yes";
            // SAFETY: the test's other thread only waits for this one.
            if unsafe { libc::fork() } == 0 {
                drop(writer);
                if !parent_waits {
                    std::io::copy(&mut reader, &mut std::io::sink()).unwrap();
                }
                drop(region!("child"));
            } else if parent_waits {
                // SAFETY: the status may be null.
                unsafe { libc::wait(std::ptr::null_mut()) };
            } else {
                recording.finish().unwrap();
            }
        });
        let printed = job.run(&[PROFILE, ("WAITS", parent_waits)]);
        assert!(printed.contains("forked child"), "{printed}");
        assert_eq!(job.profile().warnings, [once(Cause::Forked)]);
        assert!(job.profile().complete);
    }
}
