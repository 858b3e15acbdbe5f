//! What one region costs, against its yardstick in the same run.
//!
//! A process makes one recording, so each case runs in a process of its own. Batches of the case
//! and of its yardstick alternate. A busy neighbour slows ordinary code far more than it slows a
//! clock read, so the ratio is given for the medians and for the fastest batches.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use profile_format::Document;
use profile_format::profile::Profile;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Metadata, Subscriber, dispatcher, info_span};
use tracing_regions::Settings;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const BATCHES: usize = 101;
const VISITS: usize = 100_000;

/// The name, `TRACE`, and the target as a multiple of the yardstick.
const CASES: [(&str, &str, Option<f64>); 10] = [
    ("floor", "off", None),
    ("profile", "profile", Some(1.5)),
    ("trace", "trace", Some(2.0)),
    ("filtered", "profile", Some(0.2)),
    ("filtered, in_scope", "profile", Some(0.2)),
    ("paused", "profile", None),
    ("nested, with roles", "profile", Some(1.5)),
    ("with bytes and peer", "profile", None),
    ("layer, profile", "profile", Some(1.25)),
    ("layer, trace", "trace", None),
];

macro_rules! visit {
    ($($span:tt)*) => {{ let _region = info_span!($($span)*).entered(); }};
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Ok(case) = env::var("COST_CASE") {
        return measure(&case);
    }
    let scratch = tempfile::tempdir()?;
    let filter = scratch.path().join("cost.filt");
    fs::write(&filter, "SCOREP_REGION_NAMES_BEGIN EXCLUDE cost::excluded # optional")?;
    println!("The yardstick is two clock reads; for a layer, a layer that only reads the clock.");
    println!("case                  median ns yardstick ns  ratio  fastest   lost  target");
    for (case, mode, target) in CASES {
        let mut child = Command::new(env::current_exe()?);
        let child = child.env("COST_CASE", case).env("TRACE", mode).env("TRACE_FILTER", &filter);
        let output = child.stderr(std::io::stderr()).output()?;
        let target = target.map(|target| target.to_string()).unwrap_or_default();
        println!("{case:20} {} {target:>7}", String::from_utf8(output.stdout)?);
    }
    Ok(())
}

fn measure(case: &str) -> Result<(), Box<dyn Error>> {
    let results = tempfile::tempdir()?;
    let settings = Settings::from_env()?.rank(0, 1).launch(results.path(), "cost");
    let region = || visit!("region");
    let (recording, [ours, yardstick]) = if case.starts_with("layer") {
        let (layer, recording) = settings.layer()?;
        let ours = Dispatch::new(tracing_subscriber::registry().with(layer));
        let bare = Dispatch::new(tracing_subscriber::registry().with(ReadsClock));
        let under = |dispatch| dispatcher::with_default(dispatch, || batch(region));
        (recording, alternate(|| [under(&ours), under(&bare)]))
    } else {
        let recording = settings.init()?;
        match case {
            "paused" => recording.pause(),
            "floor" => tracing::subscriber::set_global_default(ReadsClock)?,
            _ => {}
        }
        let ours = || match case {
            "filtered" => batch(|| visit!("excluded", role = "wait")),
            "filtered, in_scope" => batch(|| info_span!("excluded").in_scope(|| ())),
            "nested, with roles" => batch(product) / 4.0,
            "with bytes and peer" => batch(|| visit!("send", bytes = 8, peer = 1)),
            _ => batch(region),
        };
        (recording, alternate(|| [ours(), batch(|| (read_clock(), read_clock()).0)]))
    };
    recording.finish()?;
    // Dropping events would be cheap, so the figure counts only if none were.
    let profile = Profile::load(&results.path().join("1ranks/cost/rank-00000.profile.json"));
    let losses = if case == "floor" { Default::default() } else { profile?.losses };
    let lost = losses.visits + losses.events;
    let (fastest, [ours, yardstick]) =
        (ours[0] / yardstick[0], [ours[BATCHES / 2], yardstick[BATCHES / 2]]);
    print!("{ours:10.1} {yardstick:12.1} {:6.2} {fastest:8.2} {lost:6}", ours / yardstick);
    Ok(())
}

fn product() {
    let _product = info_span!("product").entered();
    visit!("start", role = "start");
    visit!("owned", role = "compute");
    visit!("wait", role = "wait");
}

/// Each side's times, in rising order.
fn alternate(pair: impl Fn() -> [f64; 2]) -> [[f64; BATCHES]; 2] {
    let pairs = [(); BATCHES].map(|()| pair());
    [0, 1].map(|side| {
        let mut times = pairs.map(|pair| pair[side]);
        times.sort_by(f64::total_cmp);
        times
    })
}

/// Nanoseconds a call.
#[inline(never)]
fn batch(work: impl Fn()) -> f64 {
    let began = Instant::now();
    (0..VISITS).for_each(|_| work());
    began.elapsed().as_secs_f64() * 1e9 / VISITS as f64
}

#[inline(always)]
fn read_clock() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    black_box(unsafe { std::arch::x86_64::_rdtsc() });
    #[cfg(not(target_arch = "x86_64"))]
    black_box(Instant::now());
}

/// As a subscriber, the floor: what `tracing` and the clock cost with nothing recorded.
struct ReadsClock;

impl Subscriber for ReadsClock {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, _: &Id) {
        read_clock();
    }

    fn exit(&self, _: &Id) {
        read_clock();
    }
}

impl<S: Subscriber> Layer<S> for ReadsClock {
    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        read_clock();
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        read_clock();
    }
}
