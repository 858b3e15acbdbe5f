//! Functions that were built with `-finstrument-functions`, as a source of events.
//!
//! The compiler has each call two hooks, which glibc defines as empty. We define them first.

#[cfg(target_arch = "x86_64")]
mod jumps;
mod table;

use std::cell::{Cell, UnsafeCell};
use std::ptr;

use region_recorder::{Key, ThisThread};
use table::Verdict;
pub(crate) use table::forget_addresses;

/// A function that a thread is in.
#[derive(Clone, Copy)]
struct Frame {
    key: Key,
    /// The stack pointer at its hook. Functions that were inlined into one share it, more or less.
    stack: usize,
    /// Where the hook returns to, and where the function that holds the hook does.
    hook: usize,
    caller: usize,
}

struct Thread {
    /// Whether a hook is at work. Its own calls, and those of a signal's handler, are not recorded.
    is_busy: Cell<bool>,
    recorder: Cell<Option<ThisThread>>,
    /// Never dropped, since destructors of thread-local values may be instrumented too.
    frames: UnsafeCell<std::mem::ManuallyDrop<Vec<Frame>>>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { is_busy: Cell::new(false), recorder: Cell::new(None), frames: UnsafeCell::new(std::mem::ManuallyDrop::new(Vec::new())) }
    };
}

#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".globl __cyg_profile_func_enter", ".type __cyg_profile_func_enter, %function", "__cyg_profile_func_enter:",
    "mov rdx, rsp", "mov rcx, [rsp]", "jmp {enter}",
    enter = sym enter,
);
#[cfg(target_arch = "aarch64")]
std::arch::global_asm!(
    ".globl __cyg_profile_func_enter", ".type __cyg_profile_func_enter, %function", "__cyg_profile_func_enter:",
    "mov x2, sp", "mov x3, x30", "b {enter}",
    enter = sym enter,
);

extern "C" fn enter(function: usize, caller: usize, stack: usize, hook: usize) {
    match table::verdict(function) {
        Verdict::Excluded => {}
        Verdict::Kept(key) => enter_kept(key, caller, stack, hook),
        Verdict::Unknown => enter_unknown(function, caller, stack, hook),
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, _caller: usize) {
    if let Verdict::Kept(key) = table::verdict(function) {
        leave_kept(key);
    }
}

#[cold]
#[inline(never)]
fn enter_unknown(function: usize, caller: usize, stack: usize, hook: usize) {
    let mut verdict = Verdict::Unknown;
    with_frames(|_, _| verdict = table::define(function));
    if let Verdict::Kept(key) = verdict {
        enter_kept(key, caller, stack, hook);
    }
}

#[inline(never)]
fn enter_kept(key: Key, caller: usize, stack: usize, hook: usize) {
    with_frames(|frames, recorder| {
        let new = Frame { key, stack, hook, caller };
        if frames.last().is_some_and(|last| last.stack <= stack) {
            leave_jumped_over(frames, new);
        }
        frames.push(new);
        recorder.enter(key);
    });
}

/// A jump that `jumps` does not see skips the exits of the functions that it leaves. They end at the
/// next hook that shows it.
#[inline(never)]
fn leave_jumped_over(frames: &mut Vec<Frame>, new: Frame) {
    let mut alive = frames.len();
    for (place, old) in frames.iter().enumerate().rev() {
        if old.stack > new.stack {
            break;
        }
        // With the same caller, the old one holds the new one inlined, unless this very hook has run before.
        if old.caller != new.caller || old.hook == new.hook {
            alive = place;
        }
    }
    frames.drain(alive..).rev().for_each(|old| _ = region_recorder::leave(old.key));
}

#[inline(never)]
fn leave_kept(key: Key) {
    with_frames(|frames, recorder| {
        let Some(place) = frames.iter().rposition(|frame| frame.key == key) else { return };
        while frames.len() > place
            && let Some(frame) = frames.pop()
        {
            recorder.leave_moving(frame.key, 0);
        }
    });
}

#[inline(always)]
fn with_frames(work: impl FnOnce(&mut Vec<Frame>, ThisThread)) {
    // SAFETY: it has no destructor, and the reference does not leave its thread.
    let thread = THREAD.with(|thread| unsafe { &*ptr::from_ref(thread) });
    if thread.is_busy.replace(true) {
        return;
    }
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    let recorder = thread.recorder.get().unwrap_or_else(ThisThread::get);
    thread.recorder.set(Some(recorder));
    // SAFETY: the flag keeps out every other use on this thread.
    work(unsafe { &mut *thread.frames.get() }, recorder);
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    thread.is_busy.set(false);
}
