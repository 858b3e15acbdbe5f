//! Ends a launch whose ranks have stopped making progress, which MPI never does by itself.
//!
//! The main thread may be stuck in MPI, so a second thread watches, and speaks to the other ranks
//! through files.

mod status_files;

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use spmv_core::Backend;

use crate::world::{self, World};
pub(crate) use status_files::Stall;
use status_files::{Answer, StatusFiles};

const LONGEST_TICK: Duration = Duration::from_millis(250);
/// How long the other ranks wait for the words of the one that reports a stall.
const LISTENING_TICKS: u32 = 20;
/// How long the rank that reports a stall leaves the others to save their results.
const TIME_TO_SAVE: Duration = Duration::from_secs(2);
/// A rank that has seen a stall is gone after this, even if its files or MPI hang as well.
const LAST_RESORT_S: u32 = 30;

/// Grows with all progress, and is odd during a product. Only the main thread writes it.
static PULSE: AtomicU64 = AtomicU64::new(0);
static STEP: Mutex<Step> =
    Mutex::new(Step { backend: None, when: String::new(), allowance: Duration::ZERO });

struct Step {
    backend: Option<Backend>,
    when: String,
    allowance: Duration,
}

fn step() -> MutexGuard<'static, Step> {
    STEP.lock().unwrap_or_else(PoisonError::into_inner)
}

fn advance(by: u64) {
    PULSE.store(PULSE.load(Relaxed) + by, Relaxed);
}

/// Counts a product as progress, so that a block may take any time.
pub(crate) fn product<T>(work: impl FnOnce() -> T) -> T {
    advance(1);
    let outcome = work();
    advance(1);
    outcome
}

/// Says how far the launch has come, as in "in round 3".
pub(crate) fn reach(when: impl Into<String>) {
    step().when = when.into();
    advance(2);
}

/// Says whose fault a stall is from now on.
pub(crate) fn suspect(backend: Option<Backend>) {
    step().backend = backend;
    advance(2);
}

/// Adds to the limit between products: a rank with little to do waits a whole block for the rest.
pub(crate) fn allow(wait: Duration) {
    step().allowance = wait;
}

/// Runs `work`. If that makes no progress for `limit`, calls `rescue` and ends the launch.
/// `folder` is this launch's alone; ranks that do not share it take each other for silent.
pub(crate) fn watch<T>(
    world: &World,
    limit: Duration,
    folder: &Path,
    rescue: impl Fn(&Stall) + Send,
    work: impl FnOnce() -> T,
) -> T {
    let status_files = StatusFiles::new(folder, world.rank(), world.size());
    let (working, done) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            if await_stall(limit, &status_files, &done) {
                end(limit, &status_files, rescue);
            }
        });
        let outcome = work();
        drop(working);
        outcome
    })
}

/// Returns false once the work is done.
fn await_stall(limit: Duration, status_files: &StatusFiles, done: &Receiver<()>) -> bool {
    let tick = LONGEST_TICK.min(limit / 20);
    let (mut seen, mut quiet, mut answer) = (0, Duration::ZERO, None);
    while done.recv_timeout(tick) == Err(RecvTimeoutError::Timeout) {
        let pulse = PULSE.load(Relaxed);
        if pulse != seen {
            (seen, quiet, answer) = (pulse, Duration::ZERO, None);
        }
        // Counting ticks and not the clock leaves out the time that a job was suspended.
        quiet += tick;
        if quiet > limit / 2 {
            let in_product = pulse % 2 == 1;
            answer.get_or_insert_with(|| status_files.answer(in_product));
            let allowance = if in_product { Duration::ZERO } else { step().allowance };
            if quiet > limit.saturating_add(allowance) || status_files.is_called() {
                if let Some(answer) = answer {
                    Answer::keep(answer);
                }
                return true;
            }
        }
    }
    false
}

fn end(limit: Duration, status_files: &StatusFiles, rescue: impl Fn(&Stall)) -> ! {
    // SAFETY: it only sets a timer.
    unsafe { libc::alarm(LAST_RESORT_S) };
    if status_files.call() {
        let stall = describe(limit, &status_files.tally());
        status_files.announce(&stall);
        eprintln!("error: {}. If it was only slow, raise --timeout.", stall.message);
        rescue(&stall);
        thread::sleep(TIME_TO_SAVE);
    } else {
        let listen = |_| {
            thread::sleep(LONGEST_TICK);
            status_files.announcement()
        };
        let heard = (0..LISTENING_TICKS).find_map(listen);
        rescue(&heard.unwrap_or_else(|| describe(limit, "another rank has the details")));
        // The rank that reports will end this one sooner, if it can.
        thread::sleep(TIME_TO_SAVE * 4);
    }
    world::abort()
}

fn describe(limit: Duration, tally: &str) -> Stall {
    let step = step();
    let backend = step.backend.map(|backend| backend.to_string());
    let message = format!(
        "{} stalled {} and timed out after {} s: {tally}",
        backend.as_deref().unwrap_or("the launch"),
        step.when,
        limit.as_secs_f64(),
    );
    Stall { backend, message }
}
