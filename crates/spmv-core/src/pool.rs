//! Persistent threads that each take one part of a job.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle, Thread, ThreadId};
use std::time::{Duration, Instant};

use job_env::affinity::Pinned;

use crate::error::{Error, Result};

/// Polls between two offers of the core to another thread, about a microsecond's worth.
const SPINS: u32 = 64;
/// How long a thread stays awake without work: longer than a halo exchange.
const SPIN_TIME: Duration = Duration::from_micros(300);

/// The caller, as thread 0, and its workers.
pub(crate) struct ThreadPool {
    slot: Arc<JobSlot>,
    workers: Vec<JoinHandle<()>>,
    running: Cell<bool>,
    /// A C program may call from one thread after another.
    latest_caller: Cell<ThreadId>,
    _pinned: Option<Pinned>,
}

type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// Where the caller posts a job and the workers report back.
struct JobSlot {
    /// Counts the posts.
    round: AtomicUsize,
    /// Points at a [`Job`] on the caller's stack. Null ends the workers.
    job: AtomicPtr<()>,
    unfinished: AtomicUsize,
    panicked: AtomicBool,
    caller: Mutex<Thread>,
}

impl ThreadPool {
    /// Thread `i` is pinned to `cpus[i % cpus.len()]`, the caller only while the pool lives.
    pub(crate) fn new(threads: usize, cpus: &[usize]) -> Result<Self> {
        let mut pool = Self::with_pinned_workers(threads, cpus)?;
        pool._pinned = cpus.first().map(|&cpu| Pinned::to(Some(cpu)));
        Ok(pool)
    }

    /// The same for a caller who stays free, since the threads that it starts inherit its CPUs.
    pub(crate) fn with_pinned_workers(threads: usize, cpus: &[usize]) -> Result<Self> {
        let cpu_of = |thread: usize| cpus.iter().copied().cycle().nth(thread);
        let slot = Arc::new(JobSlot {
            round: AtomicUsize::new(0),
            job: AtomicPtr::default(),
            unfinished: AtomicUsize::new(0),
            panicked: AtomicBool::new(false),
            caller: Mutex::new(thread::current()),
        });
        let mut pool = Self {
            slot,
            workers: Vec::new(),
            running: Cell::new(false),
            latest_caller: Cell::new(thread::current().id()),
            _pinned: None,
        };
        for index in 1..threads {
            let (slot, cpu) = (Arc::clone(&pool.slot), cpu_of(index));
            let worker = thread::Builder::new().name(format!("kernel-{index}")).spawn(move || {
                let _pinned = Pinned::to(cpu);
                slot.run_jobs(index);
            });
            let refused = |error| Error::input(format!("cannot start {threads} threads: {error}"));
            pool.workers.push(worker.map_err(refused)?);
        }
        Ok(pool)
    }

    pub(crate) fn threads(&self) -> usize {
        self.workers.len() + 1
    }

    /// Calls `job(i)` on every thread `i`, and returns when all have.
    pub(crate) fn run(&self, job: &(dyn Fn(usize) + Sync)) {
        assert!(!self.running.replace(true), "a job cannot start another");
        let caller = thread::current();
        if self.latest_caller.replace(caller.id()) != caller.id() {
            *self.slot.caller.lock().expect("no holder panics") = caller;
        }
        self.post(ptr::from_ref::<Job>(&job).cast_mut().cast());
        // The workers borrow the job, so even a panic has to wait for them.
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| job(0)));
        wait_until(|| self.slot.unfinished.load(Acquire) == 0);
        self.running.set(false);
        let worker_panicked = self.slot.panicked.swap(false, Relaxed);
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
        assert!(!worker_panicked, "a kernel thread panicked");
    }

    /// `make(i)` for each `i` below `parts`, computed by thread `i`.
    pub(crate) fn map<T: Send + Sync>(
        &self,
        parts: usize,
        make: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let made: Vec<OnceLock<T>> = (0..parts).map(|_| OnceLock::new()).collect();
        self.run_first(parts, |part| {
            made[part].get_or_init(|| make(part));
        });
        made.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Hands thread `i` item `i`.
    pub(crate) fn each<T: Send>(&self, items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
        let items: Vec<_> = items.map(|item| Mutex::new(Some(item))).collect();
        self.run_first(items.len(), |part| {
            let item = items[part].lock().expect("no holder panics").take();
            work(item.expect("each part runs once"));
        });
    }

    /// Hands thread `i` the piece `cuts[i]..cuts[i + 1]` of `y`.
    pub(crate) fn split(
        &self,
        y: &mut [f64],
        cuts: &[usize],
        work: impl Fn(usize, &mut [f64]) + Sync,
    ) {
        assert!(cuts.is_sorted() && cuts.last().is_some_and(|&end| end <= y.len()));
        let y = AtomicPtr::new(y.as_mut_ptr());
        self.run_first(cuts.len() - 1, |part| {
            let (start, end) = (cuts[part], cuts[part + 1]);
            // SAFETY: the cuts ascend within y, and each part is visited once.
            work(part, unsafe {
                std::slice::from_raw_parts_mut(y.load(Relaxed).add(start), end - start)
            });
        });
    }

    /// Like [`split`](Self::split), and hands `poll` to the calling thread's piece. The others get
    /// a function that does nothing.
    pub(crate) fn split_polling(
        &self,
        y: &mut [f64],
        cuts: &[usize],
        poll: &dyn Fn(),
        work: impl Fn(usize, &mut [f64], &dyn Fn()) + Sync,
    ) {
        struct CallerOnly<'a>(&'a dyn Fn());
        // SAFETY: it is reached only in part 0, which runs on the calling thread.
        unsafe impl Sync for CallerOnly<'_> {}
        let poll = CallerOnly(poll);
        self.split(y, cuts, |part, y| {
            let whole = &poll;
            work(part, y, if part == 0 { whole.0 } else { &|| () });
        });
    }

    /// Runs `job` on the first `parts` threads. A single part wakes nobody.
    fn run_first(&self, parts: usize, job: impl Fn(usize) + Sync) {
        assert!(parts <= self.threads(), "more parts than threads");
        match parts {
            0 => {}
            1 => job(0),
            _ => self.run(&|thread| {
                if thread < parts {
                    job(thread);
                }
            }),
        }
    }

    fn post(&self, job: *mut ()) {
        self.slot.job.store(job, Relaxed);
        self.slot.unfinished.store(self.workers.len(), Relaxed);
        self.slot.round.fetch_add(1, Release);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        self.post(ptr::null_mut());
        for worker in self.workers.drain(..) {
            // A worker's panics were caught, and reported by `run`.
            let _ = worker.join();
        }
    }
}

impl JobSlot {
    fn run_jobs(&self, index: usize) {
        for served in 0.. {
            wait_until(|| self.round.load(Acquire) != served);
            // SAFETY: `run` keeps the job alive until `unfinished` is back at zero.
            let Some(job) = (unsafe { self.job.load(Relaxed).cast::<Job>().as_ref() }) else {
                return;
            };
            if panic::catch_unwind(AssertUnwindSafe(|| job(index))).is_err() {
                self.panicked.store(true, Relaxed);
            }
            if self.unfinished.fetch_sub(1, Release) == 1 {
                self.caller.lock().expect("no holder panics").unpark();
            }
        }
    }
}

/// Spins, yielding in case the awaited thread needs this core, and at last sleeps until unparked.
fn wait_until(ready: impl Fn() -> bool) {
    let mut since = None;
    loop {
        for _ in 0..SPINS {
            if ready() {
                return;
            }
            std::hint::spin_loop();
        }
        if since.get_or_insert_with(Instant::now).elapsed() < SPIN_TIME {
            thread::yield_now();
        } else {
            thread::park();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_thread_runs_every_job_once_awake_or_asleep() {
        let pool = ThreadPool::new(5, &[]).unwrap();
        let visits = [const { AtomicUsize::new(0) }; 5];
        for round in 1..=100 {
            pool.run(&|thread| _ = visits[thread].fetch_add(1, Relaxed));
            assert!(visits.iter().all(|count| count.load(Relaxed) == round));
            if round % 25 == 0 {
                thread::sleep(10 * SPIN_TIME);
            }
        }
    }

    #[test]
    fn workers_wake_whichever_thread_calls() {
        struct Moved(ThreadPool);
        // SAFETY: the pool pins no thread.
        unsafe impl Send for Moved {}
        let moved = Moved(ThreadPool::new(2, &[]).unwrap());
        let call = move || {
            let Moved(pool) = &{ moved };
            pool.map(2, |part| (part == 1).then(|| thread::sleep(10 * SPIN_TIME)))
        };
        assert_eq!(thread::spawn(call).join().unwrap(), [None, Some(())]);
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller_and_spares_the_pool() {
        let pool = ThreadPool::new(3, &[]).unwrap();
        for culprit in 0..3 {
            let run = || pool.run(&|thread| assert_ne!(thread, culprit));
            assert!(panic::catch_unwind(AssertUnwindSafe(run)).is_err());
            assert_eq!(pool.map(3, |part| part), [0, 1, 2]);
        }
    }
}
