//! A signal for every so much of a thread's CPU time, which interrupts no system call.
//!
//! A signal that finds a thread in `poll` or `nanosleep` makes that fail with `EINTR`, whatever the
//! handler's flags. Both methods here raise theirs only on the thread's way to its own code.

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{fs, io, mem};

/// It is ignored by default, and means no harm to a program that handles it. So one that arrives
/// after the program has reset its handlers, or has called `exec`, ends nothing. `SIGPROF` is left
/// to gprof, and PETSc aborts on `SIGURG`.
pub(super) const SIGNAL: c_int = libc::SIGWINCH;
/// A timer on CPU time fires only at the kernel's ticks, and this is how many most kernels have.
const TICKS_A_SECOND: u32 = 250;

#[derive(Clone, Copy, Debug)]
pub(super) struct Method {
    pub(super) period_ns: u64,
    uses_perf: bool,
}

impl Method {
    /// The error says why there is no harmless way.
    pub(super) fn choose(rate_hz: u32) -> Result<Self, String> {
        let at = |rate_hz: u32, uses_perf| Self {
            period_ns: 1_000_000_000 / u64::from(rate_hz),
            uses_perf,
        };
        let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
        let has_timers = defers_cpu_timers(&release);
        if has_timers && rate_hz <= TICKS_A_SECOND {
            return Ok(at(rate_hz, false));
        }
        match open_event(0, at(rate_hz, true).period_ns) {
            Ok(_) => Ok(at(rate_hz, true)),
            Err(_) if has_timers => Ok(at(TICKS_A_SECOND, false)),
            Err(error) => Err(format!(
                "the timers of Linux {} could interrupt the program's system calls, and perf events \
                 are not allowed ({error}). kernel.perf_event_paranoid = 2 would allow them",
                release.trim()
            )),
        }
    }
}

/// Whether the kernel has `CONFIG_POSIX_CPU_TIMERS_TASK_WORK`, which each architecture selects.
fn defers_cpu_timers(release: &str) -> bool {
    let mut numbers =
        release.split(|it: char| !it.is_ascii_digit()).map(|it| it.parse().unwrap_or(0));
    let version: (u32, u32) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    version >= if cfg!(target_arch = "x86_64") { (5, 10) } else { (5, 16) }
}

/// It stops when it is dropped.
#[derive(Debug)]
pub(super) enum Timer {
    /// The kernel's number for it.
    OfCpuTime(c_int),
    Event(#[expect(dead_code, reason = "closing it stops it")] OwnedFd),
}

impl Timer {
    pub(super) fn start(method: Method, thread: libc::pid_t) -> io::Result<Self> {
        if method.uses_perf {
            signalling_event(thread, method.period_ns)
        } else {
            cpu_timer(thread, method.period_ns)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        if let Self::OfCpuTime(timer) = *self {
            // SAFETY: the timer is ours.
            unsafe { libc::syscall(libc::SYS_timer_delete, timer) };
        }
    }
}

fn checked(outcome: libc::c_long) -> io::Result<c_int> {
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(outcome as c_int) }
}

/// The clock of a thread's CPU time, as `pthread_getcpuclockid` makes it.
pub(super) fn cpu_clock(thread: libc::pid_t) -> libc::clockid_t {
    !thread << 3 | 6
}

/// By system calls, since an older glibc has its wrappers in a library of their own.
fn cpu_timer(thread: libc::pid_t, period_ns: u64) -> io::Result<Timer> {
    let clock = cpu_clock(thread);
    let period = libc::timespec {
        tv_sec: (period_ns / 1_000_000_000) as _,
        tv_nsec: (period_ns % 1_000_000_000) as _,
    };
    let setting = libc::itimerspec { it_interval: period, it_value: period };
    // SAFETY: all zeros is a valid `sigevent`, and the calls get pointers to live values.
    unsafe {
        let (mut event, mut number): (libc::sigevent, c_int) = (mem::zeroed(), 0);
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
        event.sigev_notify_thread_id = thread;
        event.sigev_value.sival_ptr = mark();
        checked(libc::syscall(libc::SYS_timer_create, clock, &event, &mut number))?;
        let timer = Timer::OfCpuTime(number);
        checked(libc::syscall(libc::SYS_timer_settime, number, 0, &setting, 0_usize))?;
        Ok(timer)
    }
}

fn mark() -> *mut c_void {
    static MARK: u8 = 0;
    (&raw const MARK).cast_mut().cast()
}

/// Whether a timer of ours raised the signal, and not a terminal that was resized.
pub(super) fn has_raised(info: &libc::siginfo_t) -> bool {
    /// The code of a file's signal, which a perf event's is.
    const POLL_IN: c_int = 1;
    // SAFETY: a timer's signal carries a value.
    info.si_code == POLL_IN
        || info.si_code == libc::SI_TIMER && unsafe { info.si_value().sival_ptr } == mark()
}

/// The software clock of `perf_event_open`, which counts only while the thread runs its own code.
fn open_event(thread: libc::pid_t, period_ns: u64) -> io::Result<OwnedFd> {
    // The first version of `perf_event_attr`, as eight words.
    const SOFTWARE_WITH_SIZE: u64 = 1 | 64 << 32;
    const CPU_CLOCK: u64 = 0;
    const NOT_IN_KERNEL_OR_HYPERVISOR: u64 = 1 << 5 | 1 << 6;
    const CLOSE_ON_EXEC: usize = 8;
    let attributes =
        [SOFTWARE_WITH_SIZE, CPU_CLOCK, period_ns, 0, 0, NOT_IN_KERNEL_OR_HYPERVISOR, 1, 0];
    // SAFETY: the attributes have the size that they state, and a new file is nobody else's.
    unsafe {
        let file = checked(libc::syscall(
            libc::SYS_perf_event_open,
            &attributes,
            thread,
            -1,
            -1,
            CLOSE_ON_EXEC,
        ))?;
        Ok(OwnedFd::from_raw_fd(file))
    }
}

fn signalling_event(thread: libc::pid_t, period_ns: u64) -> io::Result<Timer> {
    const F_SETSIG: c_int = 10;
    const F_SETOWN_EX: c_int = 15;
    const F_OWNER_TID: c_int = 0;
    let event = open_event(thread, period_ns)?;
    // SAFETY: the file is open, and the owner is the pair of integers that the call reads.
    unsafe {
        checked(libc::fcntl(event.as_raw_fd(), F_SETOWN_EX, &[F_OWNER_TID, thread]).into())?;
        checked(libc::fcntl(event.as_raw_fd(), F_SETSIG, SIGNAL).into())?;
        checked(libc::fcntl(event.as_raw_fd(), libc::F_SETFL, libc::O_ASYNC).into())?;
    }
    Ok(Timer::Event(event))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_kernels_that_defer_their_timers_are_trusted() {
        let releases = ["4.18.0-513.el8.x86_64", "5.4.0", "", "5.16.0-1", "6.1.0-18-amd64"];
        assert_eq!(releases.map(super::defers_cpu_timers), [false, false, false, true, true]);
    }
}
