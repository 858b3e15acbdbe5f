//! What runs in the signal's handler. It neither allocates nor locks, and stores only addresses.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::threads::{self, Thread};
use super::timer::{self, Method};
use crate::host::clock_ns;
use crate::host::stacks::{self, Cache, MOST_FRAMES, Registers};
use crate::mpi::Site;

/// The unwinder runs on a stack of ours, since the program's may be nearly full. Few pages of it are touched.
const STACK_BYTES: usize = 256 << 10;
/// A sample's words before its frames: their number, the time, the MPI call, and two flags.
const HEAD_WORDS: usize = 4;
const IS_MAIN: u64 = 1;
const IS_POLLING: u64 = 2;

/// What the program had for the signal before.
static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();
/// How many are looking at the main thread's whereabouts or stack.
static READERS: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Sample {
    pub(super) time_ns: u64,
    /// The MPI call that it fell in.
    pub(super) call: Option<&'static Site>,
    pub(super) is_main: bool,
    /// Whether its thread's last MPI call was a test that found nothing.
    pub(super) is_polling: bool,
    /// The innermost first.
    pub(super) frames: Vec<u64>,
}

/// One thread's handler writes here, and the collector reads.
pub(super) struct Buffers {
    words: Box<[AtomicU64]>,
    written: AtomicUsize,
    read: AtomicUsize,
    pub(super) lost: AtomicU64,
    cache: UnsafeCell<Cache>,
    stack: Box<[MaybeUninit<UnsafeCell<u128>>]>,
}

// SAFETY: only the handler of the one thread that has these buffers uses the cache and the stack.
unsafe impl Sync for Buffers {}

impl Buffers {
    /// Room for a second of samples with 60 frames each.
    fn words(method: Method) -> usize {
        (64_000_000_000 / method.period_ns as usize).clamp(1 << 12, 1 << 17)
    }

    pub(super) fn bytes(method: Method) -> usize {
        Self::words(method) * size_of::<u64>() + STACK_BYTES / 2
    }

    pub(super) fn new(method: Method) -> Self {
        Self {
            words: (0..Self::words(method)).map(|_| AtomicU64::new(0)).collect(),
            written: 0.into(),
            read: 0.into(),
            lost: 0.into(),
            cache: Cache::new_in().into(),
            stack: Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()),
        }
    }

    fn push(&self, sample: &[u64]) {
        let written = self.written.load(Relaxed);
        if written + sample.len() > self.read.load(Acquire) + self.words.len() {
            self.lost.fetch_add(1, Relaxed);
            return;
        }
        for (place, &word) in (written..).zip(sample) {
            self.words[place % self.words.len()].store(word, Relaxed);
        }
        self.written.store(written + sample.len(), Release);
    }

    /// Moves the samples so far to `samples`.
    pub(super) fn drain(&self, samples: &mut Vec<Sample>) {
        let (mut read, written) = (self.read.load(Relaxed), self.written.load(Acquire));
        let word = |place: usize| self.words[place % self.words.len()].load(Relaxed);
        while read < written {
            let frames = read + HEAD_WORDS..read + HEAD_WORDS + word(read) as usize;
            // SAFETY: the handler stored null or a site, and sites are never freed.
            let call = unsafe { (word(read + 2) as *const Site).as_ref() };
            samples.push(Sample {
                time_ns: word(read + 1),
                call,
                is_main: word(read + 3) & IS_MAIN != 0,
                is_polling: word(read + 3) & IS_POLLING != 0,
                frames: frames.clone().map(word).collect(),
            });
            read = frames.end;
        }
        self.read.store(read, Release);
    }
}

pub(super) fn install() {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that its flag names.
    unsafe {
        let (mut ours, mut previous): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        libc::sigaction(timer::SIGNAL, ptr::null(), &mut previous);
        PREVIOUS.get_or_init(|| previous);
        ours.sa_sigaction = on_signal as Handler as usize;
        // A runtime with tiny stacks, such as Go's, relies on its alternate one being used.
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        libc::sigfillset(&mut ours.sa_mask);
        libc::sigaction(timer::SIGNAL, &ours, ptr::null_mut());
    }
}

pub(super) fn is_installed() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and the call only writes it.
    unsafe {
        let mut present: libc::sigaction = mem::zeroed();
        libc::sigaction(timer::SIGNAL, ptr::null(), &mut present);
        present.sa_sigaction == on_signal as Handler as usize
    }
}

/// Runs `read` on the main thread, which cannot end meanwhile.
pub(super) fn with_main<T>(read: impl FnOnce(&Thread) -> T) -> Option<T> {
    READERS.fetch_add(1, SeqCst);
    let outcome = threads::main().map(read);
    READERS.fetch_sub(1, SeqCst);
    outcome
}

pub(super) fn wait_for_readers() {
    std::sync::atomic::fence(SeqCst);
    while READERS.load(SeqCst) > 0 {
        std::thread::yield_now();
    }
}

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

unsafe extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel lends the signal's description and the thread's context. A handler that the
    // program installed has the signature that its flags say.
    unsafe {
        if timer::has_raised(&*info) {
            if let Some(buffers) = threads::current().and_then(Thread::buffers) {
                call_on_stack(take_sample, context, buffers.stack.as_ptr_range().end.cast());
            }
            return;
        }
        let Some(previous) = PREVIOUS.get() else { return };
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {}
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context)
            }
            handler => mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// # Safety
/// `top` is the aligned end of a stack that nothing else uses, and `function` may be given `argument`.
unsafe fn call_on_stack(
    function: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
    top: *const u8,
) {
    // SAFETY: as promised. The old stack pointer waits in a register that the callee preserves.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov r12, rsp", "mov rsp, rdx", "call rsi", "mov rsp, r12",
            in("rdi") argument, in("rsi") function, in("rdx") top, out("r12") _, clobber_abi("C"));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov x20, sp", "mov sp, x2", "blr x1", "mov sp, x20",
            in("x0") argument, in("x1") function, in("x2") top, out("x20") _, clobber_abi("C"));
    }
}

/// # Safety
/// Only the handler calls it, with the context that the kernel gave.
unsafe extern "C" fn take_sample(context: *mut c_void) {
    let Some(thread) = threads::current() else { return };
    let Some(buffers) = thread.buffers().filter(|_| !region_recorder::is_paused()) else { return };
    let (is_main, main_is_in_mpi) =
        with_main(|main| (ptr::eq(main, thread), main.whereabouts.call().is_some()))
            .unwrap_or_default();
    // That time is MPI's, whatever the other threads do meanwhile.
    if main_is_in_mpi && !is_main {
        return;
    }
    // SAFETY: as promised. All signals are blocked, so nothing else on this thread has the cache.
    let (context, cache) =
        unsafe { (&*context.cast::<libc::ucontext_t>(), &mut *buffers.cache.get()) };
    let mut words = [0; HEAD_WORDS + MOST_FRAMES];
    let (count, _) = stacks::walk(
        registers(&context.uc_mcontext),
        &thread.stack,
        cache,
        &mut words[HEAD_WORDS..],
    );
    let call =
        thread.whereabouts.call().map_or(0, |site| ptr::from_ref(site).expose_provenance() as u64);
    let flags =
        u64::from(is_main) * IS_MAIN + u64::from(thread.whereabouts.is_polling()) * IS_POLLING;
    words[..HEAD_WORDS].copy_from_slice(&[
        count as u64,
        clock_ns(libc::CLOCK_MONOTONIC),
        call,
        flags,
    ]);
    buffers.push(&words[..HEAD_WORDS + count]);
}

#[cfg(target_arch = "x86_64")]
fn registers(context: &libc::mcontext_t) -> Registers {
    let [instruction, stack, frame] =
        [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP].map(|it| context.gregs[it as usize] as u64);
    Registers { instruction, stack, frame }
}

#[cfg(target_arch = "aarch64")]
fn registers(context: &libc::mcontext_t) -> Registers {
    Registers {
        instruction: context.pc,
        stack: context.sp,
        frame: context.regs[29],
        link: context.regs[30],
    }
}
