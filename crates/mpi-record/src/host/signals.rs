//! The program's view of its signal handlers, which leaves ours out. A library that installs its
//! own only over the default action would otherwise never do so.

use std::ffi::{c_int, c_void};
use std::mem;

use libc::sighandler_t;
use region_recorder::{cover_signal, uncovered};

use super::next::Next;

type Sigaction = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
type Signal = unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t;

static SIGACTION: Next = Next::new(c"sigaction");
static SIGNAL: Next = Next::new(c"signal");
static SYSV_SIGNAL: Next = Next::new(c"__sysv_signal");

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

/// A signal's handler may call these functions, but may not ask the loader.
extern "C" fn on_load() {
    for next in [&SIGACTION, &SIGNAL, &SYSV_SIGNAL] {
        next.address();
    }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the next function of this name has this signature, and gets the program's arguments.
    unsafe {
        let next = mem::transmute::<*mut c_void, Sigaction>(SIGACTION.address());
        let outcome = next(number, new, old);
        if outcome == 0 && !old.is_null() {
            *old = uncovered(number, *old);
        }
        if outcome == 0 && !new.is_null() {
            cover_signal(number);
        }
        outcome
    }
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: these are the program's arguments.
    unsafe { set_handler(&SIGNAL, number, handler) }
}

/// What `signal` means under a strict C standard.
///
/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: these are the program's arguments.
    unsafe { set_handler(&SYSV_SIGNAL, number, handler) }
}

/// # Safety
/// `next` is a form of `signal`, which may be given these arguments.
unsafe fn set_handler(next: &Next, number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: as promised, and all zeros is a valid `sigaction`.
    let old = unsafe {
        let next = mem::transmute::<*mut c_void, Signal>(next.address());
        libc::sigaction { sa_sigaction: next(number, handler), ..mem::zeroed() }
    };
    if old.sa_sigaction != libc::SIG_ERR {
        cover_signal(number);
    }
    uncovered(number, old).sa_sigaction
}
