//! A last defence against running out of memory, for allocations that no estimate has covered.
//!
//! An allocator cannot tell whether its caller copes with a refusal. So this one only notes it,
//! and the abort that follows if the caller does not is turned into an error with code 1.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_int;
use std::io::{self, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::watchdog;

#[global_allocator]
static ALLOCATOR: Noting = Noting;
/// The size of the largest allocation that was refused.
static REFUSED_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Noting;

fn noted(memory: *mut u8, bytes: usize) -> *mut u8 {
    if memory.is_null() {
        REFUSED_BYTES.fetch_max(bytes, Relaxed);
    }
    memory
}

// SAFETY: every call goes to the system's allocator as it came, under the same contract.
unsafe impl GlobalAlloc for Noting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        noted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        noted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: see above.
        noted(unsafe { System.realloc(memory, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Call it before MPI starts, which takes the signal for itself if it is free.
pub(crate) fn report_exhaustion() {
    // SAFETY: the handler allocates nothing, and does not unwind.
    unsafe { libc::signal(libc::SIGABRT, on_abort as extern "C" fn(c_int) as usize) };
}

extern "C" fn on_abort(signal: c_int) {
    if let bytes @ 1.. = REFUSED_BYTES.load(Relaxed) {
        let mut line = io::Cursor::new([0; 160]);
        let _ = writeln!(
            line,
            "error: out of memory: a rank needs at least {} MB more; use more nodes or raise the \
             memory limit",
            bytes.div_ceil(1_000_000)
        );
        // SAFETY: that much of the buffer has been filled.
        unsafe { libc::write(2, line.get_ref().as_ptr().cast(), line.position() as usize) };
        watchdog::exit_at_once();
    }
    // SAFETY: these have no preconditions. The signal is delivered when this handler returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
