//! Entering and leaving regions.
//!
//! Each returns the [`ticks`] at which it did so, or zero where this copy of the crate did not
//! record it.

use profile_format::warning::Cause;

use crate::adapter::guest;
use crate::saving::late;
use crate::shared::definitions::Definitions;
use crate::shared::recorder::RECORDER;
use crate::shared::threads::{ThisThread, with_call_stack};
use crate::signal_safe::key::{Attachment, Key, Moved};
use crate::signal_safe::state::{self, State};

/// Begins a visit on this thread. On a call path that has been seen before, this takes no lock
/// and allocates nothing. Outside a recording, and during a pause, it records nothing.
#[inline(always)]
pub fn enter(key: Key) -> u64 {
    ThisThread::get().enter(key)
}

/// Ends this thread's innermost visit of `key`, if it is in one.
#[inline(always)]
pub fn leave(key: Key) -> u64 {
    ThisThread::get().leave_quickly(key, Moved::Nothing).unwrap_or_else(|| leave_slowly_alone(key))
}

/// Like [`leave`], and adds `bytes` to the call path in the profile.
#[inline(always)]
pub fn leave_moving(key: Key, bytes: u64) -> u64 {
    ThisThread::get().leave_moving(key, bytes)
}

/// Like [`leave_moving`], and the timeline keeps the attachment too.
#[inline(always)]
pub fn leave_with(key: Key, attachment: Attachment) -> u64 {
    let moved = Moved::Attached(attachment);
    ThisThread::get().leave_quickly(key, moved).unwrap_or_else(|| leave_slowly(key, moved))
}

/// The profile's clock, which stands still in a pause. [`Totals::tick_s`](crate::Totals::tick_s)
/// gives its unit. It is zero where this copy of the crate does not record.
#[inline]
pub fn ticks() -> u64 {
    match state::is_quick() {
        true => state::now_quickly().unpaused,
        false => RECORDER.get().map_or(0, |recorder| state::now(recorder.clock).unpaused),
    }
}

/// Whether the recording is paused.
#[inline]
pub fn is_paused() -> bool {
    state::get() == State::Paused
}

/// The key that this thread entered last and has not left.
pub fn innermost() -> Option<Key> {
    guest::host().map_or_else(
        || ThisThread::get().quickly(|stack| stack.innermost()),
        |host| (host.innermost)(),
    )
}

impl ThisThread {
    /// As [`enter`].
    #[inline(always)]
    pub fn enter(self, key: Key) -> u64 {
        if state::is_quick()
            && let Some(ticks) = self.quickly(
                #[inline(always)]
                |stack| stack.enter_quickly(key),
            )
        {
            return ticks;
        }
        enter_slowly(key)
    }

    /// Lets the innermost visit begin this many ticks earlier in the profile.
    pub fn backdate(self, ticks: u64) {
        self.quickly(|stack| {
            stack.backdate(ticks);
            Some(())
        });
    }

    /// As [`leave_moving`].
    #[inline(always)]
    pub fn leave_moving(self, key: Key, bytes: u64) -> u64 {
        self.leave_quickly(key, Moved::Bytes(bytes))
            .unwrap_or_else(|| leave_slowly_moving(key, bytes))
    }

    #[inline(always)]
    fn leave_quickly(self, key: Key, moved: Moved) -> Option<u64> {
        if !state::is_quick() {
            return None;
        }
        self.quickly(
            #[inline(always)]
            |stack| stack.leave_quickly(key, moved),
        )
    }
}

#[inline(never)]
fn enter_slowly(key: Key) -> u64 {
    let Some(recorder) = RECORDER.get() else {
        if let Some(host) = guest::host() {
            (host.enter)(key);
        }
        return 0;
    };
    match state::get() {
        State::Recording if key == Key::UNDEFINED => {
            recorder.warnings.add(Definitions::TOO_MANY_SITES, 1);
        }
        State::Recording => {
            match with_call_stack(recorder, |stack| stack.enter(key, recorder.grower())) {
                Ok(ticks) => return ticks,
                Err(cause) => recorder.warnings.add(cause, 1),
            }
        }
        State::Dropped if state::switch_off(State::Dropped) => late::warn(Cause::AfterEnd),
        State::Forked if state::switch_off(State::Forked) => late::warn(Cause::Forked),
        _ => {}
    }
    0
}

/// With only words for arguments, the hot path can jump to these two and needs no room on the stack.
#[inline(never)]
fn leave_slowly_alone(key: Key) -> u64 {
    leave_slowly(key, Moved::Nothing)
}

#[inline(never)]
fn leave_slowly_moving(key: Key, bytes: u64) -> u64 {
    leave_slowly(key, Moved::Bytes(bytes))
}

#[inline(never)]
fn leave_slowly(key: Key, moved: Moved) -> u64 {
    match RECORDER.get() {
        Some(recorder) if state::is_running() && key != Key::UNDEFINED => {
            // A thread without a call stack has counted the visit as lost when it entered.
            with_call_stack(recorder, |stack| stack.leave(key, moved, recorder.grower()))
                .unwrap_or(0)
        }
        _ => {
            if let Some(host) = guest::host() {
                (host.leave)(key, moved.into());
            }
            0
        }
    }
}
