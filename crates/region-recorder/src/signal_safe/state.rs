//! Whether visits are being recorded, and the profile's clock, which stands still when they are not.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use crate::shared::sync::lock;
use crate::signal_safe::clock::{self, Clock};
use crate::signal_safe::counter::Counter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// Before a recording, after one, or where another copy of this crate records.
    Off,
    Recording,
    Paused,
    /// The recording was dropped, perhaps by mistake, so the next visit is worth a warning.
    Dropped,
    /// Likewise in a forked child, which has no saver and may find any lock held.
    Forked,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// For the timeline.
    pub(crate) ticks: u64,
    /// For the profile: the ticks less all pauses.
    pub(crate) unpaused: u64,
}

/// All that a visit reads of the process's state, on a cache line that is seldom written.
#[repr(align(64))]
struct Shared {
    /// Whether the state is `Recording`, and the clock is the cycle counter.
    is_quick: AtomicBool,
    state: AtomicU8,
    paused_ticks: Counter,
    /// Where the profile's clock stands, or zero while it runs.
    stands_at: Counter,
    /// The ticks when the recording ended, or zero.
    ended: Counter,
}

static SHARED: Shared = Shared {
    is_quick: AtomicBool::new(false),
    state: AtomicU8::new(State::Off as u8),
    paused_ticks: Counter::new(0),
    stands_at: Counter::new(0),
    ended: Counter::new(0),
};
static CHANGING: Mutex<()> = Mutex::new(());

pub(crate) fn get() -> State {
    use State::*;
    [Off, Recording, Paused, Dropped, Forked][usize::from(SHARED.state.load(Relaxed))]
}

pub(crate) fn is_running() -> bool {
    matches!(get(), State::Recording | State::Paused)
}

#[inline(always)]
pub(crate) fn is_quick() -> bool {
    SHARED.is_quick.load(Relaxed)
}

/// [`now`], after [`is_quick`].
#[inline(always)]
pub(crate) fn now_quickly() -> Moment {
    let ticks = clock::cycles::read();
    Moment { ticks, unpaused: ticks.wrapping_sub(SHARED.paused_ticks.get()) }
}

pub(crate) fn now(clock: Clock) -> Moment {
    let unless_zero = |counter: &Counter| Some(counter.get()).filter(|&ticks| ticks != 0);
    let ticks = unless_zero(&SHARED.ended).unwrap_or_else(|| clock.ticks());
    let unpaused = unless_zero(&SHARED.stands_at);
    Moment { ticks, unpaused: unpaused.unwrap_or(ticks.wrapping_sub(SHARED.paused_ticks.get())) }
}

pub(crate) fn begin(clock: Clock) {
    set(State::Recording, clock.counts_cycles());
}

pub(crate) fn pause(clock: Clock) {
    let _changing = lock(&CHANGING);
    if get() == State::Recording {
        set(State::Paused, false);
        SHARED.stands_at.set(now(clock).unpaused);
    }
}

pub(crate) fn resume(clock: Clock) {
    let _changing = lock(&CHANGING);
    if get() == State::Paused {
        SHARED.paused_ticks.set(clock.ticks().saturating_sub(SHARED.stands_at.get()));
        SHARED.stands_at.set(0);
        begin(clock);
    }
}

/// Stops both clocks for good.
pub(crate) fn end(clock: Clock, next: State) {
    let _changing = lock(&CHANGING);
    set(next, false);
    let Moment { ticks, unpaused } = now(clock);
    SHARED.stands_at.set(unpaused);
    SHARED.ended.set(ticks);
}

/// Runs in the child of a `fork`.
pub(crate) extern "C" fn note_fork() {
    if get() != State::Off {
        set(State::Forked, false);
    }
}

/// Goes from `state` to `Off`, and says whether this thread was the one to do so.
pub(crate) fn switch_off(state: State) -> bool {
    SHARED.state.compare_exchange(state as u8, State::Off as u8, Relaxed, Relaxed).is_ok()
}

fn set(state: State, is_quick: bool) {
    SHARED.is_quick.store(is_quick, Relaxed);
    SHARED.state.store(state as u8, Relaxed);
}
