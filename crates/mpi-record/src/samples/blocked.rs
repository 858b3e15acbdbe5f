//! What the main thread waits for when it is off its core.
//!
//! A signal would end its wait. But Linux tells a sleeping thread's system call, stack pointer and
//! instruction, and its stack can be read from outside.

use std::fs;

use profile_format::profile::RegionKind;

use super::threads::Thread;
use super::{handler, timer};
use crate::host::clock_ns;
use crate::host::stacks::{self, Cache, MOST_FRAMES, Registers};

pub(super) enum Blocked {
    /// In an MPI call, or between two tests.
    InMpi,
    /// What it waits for, and its frames from the innermost.
    Outside(&'static str, Vec<u64>),
}

/// A thread that had this much of the time since the last look cannot have been asleep for long.
const BUSY_PERCENT: u64 = 99;

/// Looks at the main thread again and again.
#[derive(Default)]
pub(super) struct Watch {
    /// At the last look, the time and the thread's CPU time.
    last_ns: (u64, u64),
}

impl Watch {
    /// Nothing if it is running, or is ready to.
    pub(super) fn look(&mut self, cache: &mut Cache) -> Option<Blocked> {
        // Asking Linux for the system call would be a third of all that sampling costs.
        handler::with_main(|main| if self.was_busy(main) { None } else { look_at(main, cache) })?
    }

    fn was_busy(&mut self, thread: &Thread) -> bool {
        let (time_ns, cpu_ns) =
            (clock_ns(libc::CLOCK_MONOTONIC), clock_ns(timer::cpu_clock(thread.id)));
        let (last_time_ns, last_cpu_ns) = std::mem::replace(&mut self.last_ns, (time_ns, cpu_ns));
        cpu_ns.saturating_sub(last_cpu_ns) >= (time_ns - last_time_ns) / 100 * BUSY_PERCENT
    }
}

fn look_at(thread: &Thread, cache: &mut Cache) -> Option<Blocked> {
    let text = fs::read_to_string(format!("/proc/self/task/{}/syscall", thread.id)).ok()?;
    let words = Vec::from_iter(text.split_whitespace());
    let [call, .., stack, instruction] = words[..] else { return None };
    // The kernel's count of the time asleep, which these looks divide, begins after MPI has started.
    if thread.whereabouts.call().is_some_and(|site| site.function.kind == RegionKind::Startup) {
        return None;
    }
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
