//! Samples with call stacks, as a source of events.
//!
//! Each of the program's [`threads`] has a [`timer`] on its own CPU time. The signal's [`handler`]
//! walks the stack and stores only addresses. The [`collector`] names them and adds them to a
//! [`tree`], and [`section`] turns that into times when the profile is saved.

mod blocked;
mod collector;
mod handler;
mod section;
mod threads;
mod timer;
mod tree;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use profile_format::warning::Cause;
pub(crate) use section::callers_by_site;

use crate::host::{recording, stacks};

static METHOD: OnceLock<timer::Method> = OnceLock::new();
static IS_ON: AtomicBool = AtomicBool::new(false);

/// The calling thread is the rank's main one.
pub(crate) fn start(rate_hz: u32) {
    if let Err(reason) = try_to_start(rate_hz) {
        give_up(&reason);
    }
}

fn try_to_start(rate_hz: u32) -> Result<(), String> {
    if recording::is_forked() {
        return Err("the process was forked from another without an exec".to_owned());
    }
    let method = timer::Method::choose(rate_hz)?;
    METHOD.get_or_init(|| method);
    stacks::refresh();
    handler::install();
    IS_ON.store(true, Relaxed);
    threads::arm_all().map_err(|error| format!("a thread's timer cannot be made: {error}"))?;
    collector::spawn(method).map_err(|error| format!("its thread cannot be started: {error}"))?;
    region_recorder::add_section(section::fill);
    Ok(())
}

/// Before the program starts. A parent such as `perf record` may have left the signal blocked.
pub(crate) fn unblock_signal() {
    // SAFETY: all zeros is an empty `sigset_t`, and the calls get a pointer to a live one.
    unsafe {
        let mut ours = std::mem::zeroed();
        libc::sigaddset(&mut ours, timer::SIGNAL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &ours, std::ptr::null_mut());
    }
}

/// The method, while sampling is on.
fn method() -> Option<timer::Method> {
    METHOD.get().copied().filter(|_| IS_ON.load(Relaxed))
}

pub(crate) fn stop() {
    if IS_ON.swap(false, Relaxed) && !recording::is_forked() {
        threads::disarm_all();
    }
}

fn give_up(reason: &str) {
    stop();
    section::discard();
    region_recorder::warn(Cause::NotSampled { reason: reason.to_owned() }, 1);
}
