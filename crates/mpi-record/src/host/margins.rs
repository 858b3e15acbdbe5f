//! How long the process runs before its recording and after it, so that the report can say so.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::recording;

/// A shorter end is not worth writing the profile again.
const NOTABLE: Duration = Duration::from_millis(200);

static LOADED: OnceLock<Instant> = OnceLock::new();
static BEFORE: OnceLock<Duration> = OnceLock::new();
static ENDED: OnceLock<Instant> = OnceLock::new();

pub(super) fn note_load() {
    LOADED.get_or_init(Instant::now);
}

pub(super) fn note_begin() {
    BEFORE.get_or_init(|| LOADED.get_or_init(Instant::now).elapsed());
    region_recorder::add_section(|profile, _| {
        profile.before_s = BEFORE.get().map_or(0.0, Duration::as_secs_f64);
    });
}

pub(super) fn note_end() {
    extern "C" fn at_exit() {
        let after = ENDED.get().map_or(Duration::ZERO, Instant::elapsed);
        if after > NOTABLE && !recording::is_forked() {
            region_recorder::amend(|profile| profile.after_s = after.as_secs_f64());
        }
    }
    ENDED.get_or_init(Instant::now);
    // SAFETY: the handler lives as long as the process.
    unsafe { libc::atexit(at_exit) };
}
