//! What one region costs, against its yardstick in the same run.
//!
//! A process makes one recording, so each case runs in a process of its own. Batches of the case
//! and of its yardstick alternate, and the figures are medians.

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use profile_format::Document;
use profile_format::profile::Profile;
use tracing::span::Id;
use tracing::{Dispatch, Subscriber, dispatcher, info_span};
use tracing_regions::Settings;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

const BATCHES: usize = 101;
const VISITS: usize = 100_000;

/// The name, `TRACE`, and the target as a multiple of the yardstick.
const CASES: [(&str, &str, Option<f64>); 8] = [
    ("profile", "profile", Some(1.5)),
    ("trace", "trace", Some(2.0)),
    ("filtered", "profile", Some(0.2)),
    ("paused", "profile", None),
    ("with role", "profile", Some(1.5)),
    ("with bytes and peer", "profile", None),
    ("layer, profile", "profile", Some(1.25)),
    ("layer, trace", "trace", None),
];

fn main() -> Result<(), Box<dyn Error>> {
    if let Ok(case) = env::var("COST_CASE") {
        return measure(&case);
    }
    let scratch = tempfile::tempdir()?;
    let filter = scratch.path().join("cost.filt");
    fs::write(&filter, "SCOREP_REGION_NAMES_BEGIN EXCLUDE cost::excluded # optional")?;
    println!("The yardstick is two clock reads; for a layer, a layer that only reads the clock.");
    println!(
        "{:20} {:>9} {:>12} {:>6} {:>6} {:>7}",
        "case", "ns", "yardstick ns", "ratio", "lost", "target"
    );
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
    let region = || drop(info_span!("region").entered());
    let (recording, [ours, yardstick]) = if case.starts_with("layer") {
        let (layer, recording) = settings.layer()?;
        let ours = Dispatch::new(tracing_subscriber::registry().with(layer));
        let bare = Dispatch::new(tracing_subscriber::registry().with(ReadsClock));
        let under = |dispatch| dispatcher::with_default(dispatch, || batch(region));
        (recording, medians(|| [under(&ours), under(&bare)]))
    } else {
        let recording = settings.init()?;
        if case == "paused" {
            recording.pause();
        }
        let ours = || match case {
            "filtered" => batch(|| drop(info_span!("excluded", role = "wait").entered())),
            "with role" => batch(|| drop(info_span!("wait", role = "wait").entered())),
            "with bytes and peer" => {
                batch(|| drop(info_span!("send", bytes = 8, peer = 1).entered()))
            }
            _ => batch(region),
        };
        (recording, medians(|| [ours(), batch(|| (read_clock(), read_clock()).0)]))
    };
    recording.finish()?;
    // Dropping events would be cheap, so the figure counts only if none were.
    let losses = Profile::load(&results.path().join("1ranks/cost/rank-00000.profile.json"))?.losses;
    let lost = losses.visits + losses.events;
    print!("{ours:9.1} {yardstick:12.1} {:6.2} {lost:6}", ours / yardstick);
    Ok(())
}

fn medians(pair: impl Fn() -> [f64; 2]) -> [f64; 2] {
    let mut pairs: Vec<_> = (0..BATCHES).map(|_| pair()).collect();
    [0, 1].map(|side| {
        pairs.select_nth_unstable_by(BATCHES / 2, |a, b| a[side].total_cmp(&b[side])).1[side]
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

struct ReadsClock;

impl<S: Subscriber> Layer<S> for ReadsClock {
    fn on_enter(&self, _: &Id, _: Context<'_, S>) {
        read_clock();
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        read_clock();
    }
}
