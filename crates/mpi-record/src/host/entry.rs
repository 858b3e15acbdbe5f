//! Where this file starts when it is run as a program.
//!
//! It is linked as a shared library, so that it can preload itself: there is one file to install,
//! and none to find or unpack. Like `libc.so.6`, it also names the dynamic loader and an entry
//! point. The loader has set the C library up by then. Neither a `main` nor this file's
//! constructors run, so signals and open files reach the recorded program as they were.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

use super::command;

macro_rules! entry_point {
    ($($instruction:literal),*) => {
        std::arch::global_asm!(
            ".pushsection .interp, \"aR\"",
            concat!(".asciz \"", env!("LOADER"), "\""),
            ".popsection",
            ".globl haloscope_start",
            "haloscope_start:",
            $($instruction,)*
            start = sym start,
        );
    };
}

#[cfg(target_arch = "x86_64")]
entry_point!("mov rdi, rsp", "and rsp, -16", "call {start}");
#[cfg(target_arch = "aarch64")]
entry_point!("mov x0, sp", "bl {start}");

/// # Safety
/// `stack` is where Linux put the number of arguments, with their addresses after it.
unsafe extern "C" fn start(stack: *const usize) -> ! {
    // SAFETY: as promised above. Each argument is a C string that is never freed.
    let arguments = unsafe {
        let addresses = std::slice::from_raw_parts(stack.add(1).cast::<*const c_char>(), *stack);
        addresses.iter().map(|&address| OsStr::from_bytes(CStr::from_ptr(address).to_bytes()))
    };
    std::process::exit(command::run(arguments))
}
