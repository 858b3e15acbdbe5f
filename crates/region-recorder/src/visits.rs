//! Entering and leaving regions.

use profile_format::warning::Cause;

use crate::definitions::Definitions;
use crate::key::{Attachment, Key};
use crate::recorder::RECORDER;
use crate::state::{self, State};
use crate::threads::{quickly, with_call_stack};
use crate::{guest, late};

/// Begins a visit on this thread. On a call path that has been seen before, this takes no lock
/// and allocates nothing. Outside a recording, and during a pause, it records nothing.
#[inline(always)]
pub fn enter(key: Key) {
    if !state::is_quick() || quickly(|stack| stack.enter_quickly(key)).is_none() {
        enter_slowly(key);
    }
}

/// Ends this thread's innermost visit of `key`, if it is in one.
#[inline(always)]
pub fn leave(key: Key) {
    if !state::is_quick() || quickly(|stack| stack.leave_quickly(key, None)).is_none() {
        leave_slowly_alone(key);
    }
}

/// Like [`leave`], for a visit that moved something.
#[inline(always)]
pub fn leave_with(key: Key, attachment: Attachment) {
    if !state::is_quick() || quickly(|stack| stack.leave_quickly(key, Some(attachment))).is_none() {
        leave_slowly(key, Some(attachment));
    }
}

/// The key that this thread entered last and has not left.
pub fn innermost() -> Option<Key> {
    guest::host().map_or_else(|| quickly(|stack| stack.innermost()), |host| (host.innermost)())
}

#[inline(never)]
fn enter_slowly(key: Key) {
    let Some(recorder) = RECORDER.get() else {
        return guest::host().map_or((), |host| (host.enter)(key));
    };
    match state::get() {
        State::Recording if key == Key::UNDEFINED => {
            recorder.warnings.add(Definitions::TOO_MANY_SITES, 1);
        }
        State::Recording => with_call_stack(recorder, |stack| stack.enter(key, recorder.grower()))
            .unwrap_or_else(|cause| recorder.warnings.add(cause, 1)),
        State::Dropped if state::switch_off(State::Dropped) => late::warn(Cause::AfterEnd),
        State::Forked if state::switch_off(State::Forked) => late::warn(Cause::Forked),
        _ => {}
    }
}

/// With one argument, the hot path can jump here and needs no room on the stack.
#[inline(never)]
fn leave_slowly_alone(key: Key) {
    leave_slowly(key, None);
}

#[inline(never)]
fn leave_slowly(key: Key, attachment: Option<Attachment>) {
    let Some(recorder) = RECORDER.get() else {
        return guest::host().map_or((), |host| (host.leave)(key, attachment.into()));
    };
    if state::is_running() && key != Key::UNDEFINED {
        // A thread without a call stack has counted the visit as lost when it entered.
        let _ = with_call_stack(recorder, |stack| stack.leave(key, attachment, recorder.grower()));
    }
}
