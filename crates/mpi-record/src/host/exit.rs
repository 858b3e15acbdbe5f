//! `_exit`, which runs no handlers. Open MPI ends a rank with it after a fatal error, Python's
//! `os._exit` calls it, and some shells always end with it.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::unrecorded;

type Exit = extern "C" fn(c_int) -> !;

/// Found in advance, since a signal's handler may not ask the loader.
static NEXT: OnceLock<Exit> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // SAFETY: a function of this name has this signature, and null is `None`.
    let next: Option<Exit> =
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"_exit".as_ptr())) };
    if let Some(next) = next {
        NEXT.get_or_init(|| next);
    }
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    region_recorder::save_before_exit(status);
    unrecorded::settle();
    if let Some(next) = NEXT.get() {
        next(status);
    }
    loop {
        // SAFETY: it ends the process.
        unsafe { libc::syscall(libc::SYS_exit_group, status) };
    }
}
