//! The program's own threads, from their start to their end. Those of MPI and CUDA are left alone.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, OnceLock};
use std::{io, mem, ptr};

use profile_format::warning::Cause;

use super::handler::{self, Buffers};
use super::timer::{self, Timer};
use crate::host::loader::Object;
use crate::host::next::Next;
use crate::host::{lock, recording, stacks};
use crate::mpi::{self, Whereabouts};

/// How the files begin whose threads only drive a network or a GPU.
const DRIVER_FILES: [&str; 9] = [
    "libcuda.",
    "libcupti",
    "libnccl",
    "libuc",
    "libfabric",
    "libpmi",
    "libpsm",
    "libhsa",
    "libamdhip",
];

/// What a thread's handler finds through [`current`].
pub(super) struct Thread {
    pub(super) id: libc::pid_t,
    pub(super) stack: Range<u64>,
    pub(super) whereabouts: &'static Whereabouts,
    /// Null until it is sampled.
    buffers: AtomicPtr<Buffers>,
}

impl Thread {
    pub(super) fn buffers(&self) -> Option<&'static Buffers> {
        // SAFETY: it is null or leaked.
        unsafe { self.buffers.load(Acquire).as_ref() }
    }
}

struct Threads {
    alive: Vec<(Box<Thread>, Option<Timer>)>,
    /// The collector empties them all.
    buffers: Vec<&'static Buffers>,
    /// Those of threads that have ended.
    spare: Vec<&'static Buffers>,
}

static THREADS: Mutex<Threads> =
    Mutex::new(Threads { alive: Vec::new(), buffers: Vec::new(), spare: Vec::new() });
static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
static MAIN: AtomicPtr<Thread> = AtomicPtr::new(ptr::null_mut());

/// A signal handler may call it, unlike Rust's thread-local values, which may allocate.
pub(super) fn current() -> Option<&'static Thread> {
    // SAFETY: the value is null, or the thread's own entry, which lasts until it ends.
    unsafe { libc::pthread_getspecific(*KEY.get()?).cast::<Thread>().as_ref() }
}

/// The thread that began the recording, unless it has ended.
pub(super) fn main() -> Option<&'static Thread> {
    // SAFETY: that entry is never freed.
    unsafe { MAIN.load(Acquire).as_ref() }
}

pub(super) fn all_buffers() -> Vec<&'static Buffers> {
    lock(&THREADS).buffers.clone()
}

/// Starts the timers of the threads so far. The caller is the main one.
pub(super) fn arm_all() -> io::Result<()> {
    if current().is_none() {
        register();
    }
    if current().is_none() {
        return Err(io::Error::other("the program blocks SIGWINCH, which the samples come by"));
    }
    MAIN.store(current().map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
    let mut threads = lock(&THREADS);
    (0..threads.alive.len()).try_for_each(|place| threads.arm(place))
}

pub(super) fn disarm_all() {
    lock(&THREADS).alive.iter_mut().for_each(|(_, timer)| *timer = None);
}

impl Threads {
    fn arm(&mut self, place: usize) -> io::Result<()> {
        let (Some(method), (thread, timer @ None)) = (super::method(), &mut self.alive[place])
        else {
            return Ok(());
        };
        let buffers = match self.spare.pop() {
            Some(buffers) => buffers,
            None if region_recorder::take_memory(Buffers::bytes(method)) => {
                self.buffers.push(Box::leak(Box::new(Buffers::new(method))));
                self.buffers[self.buffers.len() - 1]
            }
            None => {
                region_recorder::warn(
                    Cause::SectionMemory { section: "sampled threads".to_owned() },
                    1,
                );
                return Ok(());
            }
        };
        thread.buffers.store(ptr::from_ref(buffers).cast_mut(), Release);
        *timer = Some(Timer::start(method, thread.id)?);
        Ok(())
    }
}

fn register() {
    // SAFETY: the calls write only the key and the mask, for which all zeros is valid.
    let (key, is_blocked) = unsafe {
        let key = *KEY.get_or_init(|| {
            let mut key = libc::pthread_key_t::MAX;
            libc::pthread_key_create(&mut key, Some(on_end));
            key
        });
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        (key, libc::sigismember(&mask, timer::SIGNAL) == 1)
    };
    // Such a thread may wait for any signal, and would be given ours.
    if is_blocked {
        return;
    }
    let id = job_env::usage::thread_id();
    let buffers = AtomicPtr::default();
    let thread = Box::new(Thread {
        id,
        stack: stacks::own_bounds(),
        whereabouts: mpi::whereabouts(),
        buffers,
    });
    // SAFETY: `on_end` takes the value away before the entry is freed.
    if unsafe { libc::pthread_setspecific(key, (&raw const *thread).cast()) } != 0 {
        return;
    }
    let mut threads = lock(&THREADS);
    threads.alive.push((thread, None));
    let place = threads.alive.len() - 1;
    // A process may run out of timers, and then has fewer samples.
    let _ = threads.arm(place);
}

/// The C library has cleared the thread's value by now, so a late signal finds nothing.
extern "C" fn on_end(entry: *mut c_void) {
    if recording::is_forked() {
        return;
    }
    let mut threads = lock(&THREADS);
    let Some(place) = threads.alive.iter().position(|(it, _)| ptr::addr_eq(&**it, entry)) else {
        return;
    };
    let (thread, _timer) = threads.alive.swap_remove(place);
    if main().is_some_and(|main| ptr::eq(main, &*thread)) {
        // Its whereabouts and its stack go with it, and others may be reading those.
        MAIN.store(ptr::null_mut(), Release);
        handler::wait_for_readers();
        Box::leak(thread);
    } else {
        threads.spare.extend(thread.buffers());
    }
}

type Start = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
type Create = unsafe extern "C" fn(
    *mut libc::pthread_t,
    *const libc::pthread_attr_t,
    Start,
    *mut c_void,
) -> c_int;

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = on_load;

/// Another thread may begin the recording, and the first is to be sampled all the same.
extern "C" fn on_load() {
    register();
}

/// # Safety
/// As for the C library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    start: Start,
    argument: *mut c_void,
) -> c_int {
    unsafe extern "C-unwind" fn sampled(wrapped: *mut c_void) -> *mut c_void {
        // SAFETY: it is the box below, and holds what the program gave.
        unsafe {
            let (start, argument) = *Box::from_raw(wrapped.cast::<(Start, *mut c_void)>());
            register();
            start(argument)
        }
    }
    static NEXT: Next = Next::new(c"pthread_create");
    // SAFETY: the next function of this name has this signature, and gets the program's arguments.
    unsafe {
        let next = mem::transmute::<*mut c_void, Create>(NEXT.address());
        if !is_the_programs(start) {
            return next(thread, attributes, start, argument);
        }
        let wrapped = Box::into_raw(Box::new((start, argument)));
        let outcome = next(thread, attributes, sampled, wrapped.cast());
        if outcome != 0 {
            drop(Box::from_raw(wrapped));
        }
        outcome
    }
}

fn is_the_programs(start: Start) -> bool {
    if recording::is_forked() || mpi::whereabouts().call().is_some() {
        return false;
    }
    let is_a_drivers =
        |object: &Object| DRIVER_FILES.iter().any(|file| object.file_name().starts_with(file));
    Object::at(start as usize)
        .is_none_or(|object| !object.is_part_of_mpi() && !is_a_drivers(object))
}
