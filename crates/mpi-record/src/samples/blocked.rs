//! What the main thread waits for when it is off its core.
//!
//! A signal would end its wait. But Linux tells a sleeping thread's system call, stack pointer and
//! instruction, and its stack can be read from outside.

use std::fs;

use super::handler;
use super::threads::Thread;
use crate::host::stacks::{self, Cache, MOST_FRAMES, Registers};

pub(super) enum Blocked {
    /// In an MPI call, or between two tests.
    InMpi,
    /// What it waits for, and its frames from the innermost.
    Outside(&'static str, Vec<u64>),
}

/// Nothing if it is running, or is ready to.
pub(super) fn look(cache: &mut Cache) -> Option<Blocked> {
    handler::with_main(|main| look_at(main, cache))?
}

fn look_at(thread: &Thread, cache: &mut Cache) -> Option<Blocked> {
    let text = fs::read_to_string(format!("/proc/self/task/{}/syscall", thread.id)).ok()?;
    let words = Vec::from_iter(text.split_whitespace());
    let [call, .., stack, instruction] = words[..] else { return None };
    if thread.whereabouts.call().is_some() || thread.whereabouts.is_polling() {
        return Some(Blocked::InMpi);
    }
    let address = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let at = Registers {
        instruction: address(instruction)?,
        stack: address(stack)?,
        ..Registers::default()
    };
    let mut frames = [0; MOST_FRAMES];
    let (count, _) = stacks::walk(at, &thread.stack, cache, &mut frames);
    Some(Blocked::Outside(cause(call.parse().ok()?), frames[..count].to_vec()))
}

fn cause(system_call: libc::c_long) -> &'static str {
    match system_call {
        libc::SYS_nanosleep
        | libc::SYS_clock_nanosleep
        | libc::SYS_rt_sigsuspend
        | libc::SYS_rt_sigtimedwait => "[sleeping]",
        libc::SYS_ppoll | libc::SYS_pselect6 | libc::SYS_epoll_pwait => "[sleeping]",
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll | libc::SYS_select | libc::SYS_epoll_wait | libc::SYS_pause => "[sleeping]",
        libc::SYS_futex => "[waiting for a thread]",
        libc::SYS_wait4 | libc::SYS_waitid => "[waiting for a child process]",
        // Also -1, which stands for a page that is being read in.
        _ => "[I/O]",
    }
}
