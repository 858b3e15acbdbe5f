//! The layer beside others.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use tracing::level_filters::LevelFilter;
use tracing::span::Id;
use tracing::{Event, Subscriber};
use tracing_regions::Error;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::support::{Job, PROFILE, region, visits};

static SEEN: AtomicU32 = AtomicU32::new(0);

struct Counts;

impl<S: Subscriber> Layer<S> for Counts {
    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        SEEN.fetch_add(1, SeqCst);
    }

    fn on_event(&self, _: &Event<'_>, _: Context<'_, S>) {
        SEEN.fetch_add(1, SeqCst);
    }
}

#[test]
fn neither_silences_the_other() {
    let job = Job::new(|| {
        let (layer, recording) = tracing_regions::layer().unwrap();
        let counts = Counts.with_filter(LevelFilter::INFO);
        let _default = tracing::subscriber::set_default(
            tracing_subscriber::registry().with(counts).with(layer),
        );
        drop(region!("excluded"));
        tracing::trace_span!(target: "t", "fine").in_scope(|| tracing::info!("logged"));
        recording.pause();
        drop(region!("paused"));
        assert_eq!(SEEN.load(SeqCst), 3);
    });
    job.run(&[]);
    job.run(&[PROFILE, job.filter("EXCLUDE t::excluded")]);
    assert_eq!(visits(&job.profile(), 0), ["fine 1"]);
}

#[test]
fn init_after_another_subscriber_points_to_the_layer() {
    let job = Job::new(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
        assert!(tracing_regions::init().unwrap_err().to_string().contains("layer()"));
    });
    job.run(&[PROFILE]);
    assert!(job.files("").is_empty());
}

#[test]
fn a_second_recording_is_refused_and_spares_the_first() {
    let job = Job::new(|| {
        let _recording = tracing_regions::init().unwrap();
        assert!(matches!(tracing_regions::init(), Err(Error::SecondRecording)));
        drop(region!("after"));
    });
    job.run(&[PROFILE]);
    assert_eq!(visits(&job.profile(), 0), ["after 1"]);
}

#[test]
fn a_recording_dropped_at_once_is_pointed_out() {
    let job = Job::new(|| {
        let _ = tracing_regions::init().unwrap();
        drop(region!("too late"));
    });
    assert!(job.run(&[PROFILE]).contains("dropped before any span"));
}
