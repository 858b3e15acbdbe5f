//! `longjmp`, which leaves functions without calling their hooks.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::{THREAD, with_frames};

type Jump = unsafe extern "C-unwind" fn(*const usize, c_int) -> !;

/// Ends the functions that lie between this call and the one that filled `buffer`.
///
/// # Safety
/// `buffer` is a `jmp_buf` that `setjmp` has filled.
unsafe fn leave_until(buffer: *const usize) {
    if THREAD.with(|thread| thread.recorder.get().is_none()) {
        return;
    }
    // glibc keeps the stack pointer in the seventh word, scrambled with a guard of the thread's.
    let guard: usize;
    // SAFETY: as promised, and every thread has that guard.
    let target = unsafe {
        std::arch::asm!("mov {}, fs:[0x30]", out(reg) guard);
        buffer.add(6).read().rotate_right(17) ^ guard
    };
    // A hook's stack pointer is one word below its function's.
    let left = (&raw const guard).addr()..target.wrapping_sub(size_of::<usize>());
    with_frames(|frames, _| {
        while let Some(frame) = frames.pop_if(|frame| left.contains(&frame.stack)) {
            region_recorder::leave(frame.key);
        }
    });
}

macro_rules! jumps {
    ($($name:ident)*) => {$(
        mod $name {
            use super::*;

            /// Found in advance, since a signal's handler may jump, and may not ask the loader.
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

            #[used]
            #[unsafe(link_section = ".init_array")]
            static CONSTRUCTOR: extern "C" fn() = find_next;

            extern "C" fn find_next() {
                // SAFETY: the name is a C string.
                NEXT.store(unsafe { libc::dlsym(libc::RTLD_NEXT, concat!(stringify!($name), "\0").as_ptr().cast()) }, Relaxed);
            }

            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $name(buffer: *const usize, value: c_int) -> ! {
                // Another library's constructor may run before ours.
                if NEXT.load(Relaxed).is_null() {
                    find_next();
                }
                // SAFETY: they are the program's arguments to the C library's function of this name.
                unsafe {
                    leave_until(buffer);
                    std::mem::transmute::<*mut c_void, Jump>(NEXT.load(Relaxed))(buffer, value)
                }
            }
        }
    )*};
}

jumps!(longjmp _longjmp siglongjmp __longjmp_chk);
