//! A rank's share of its node, and the one pool of threads that all its local matrices use.

use std::sync::{Mutex, PoisonError};
use std::thread;

use job_env::affinity::CpuSet;
use job_env::{host, limits};

use crate::error::{Error, Result};
use crate::pool::ThreadPool;

/// What one of a node's ranks may use.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// All that run on this node.
    pub ranks_on_node: usize,
}

struct SharedPool(ThreadPool);

// SAFETY: the pool does not pin its caller, so it holds nothing of any one thread.
unsafe impl Send for SharedPool {}

static POOL: Mutex<Option<SharedPool>> = Mutex::new(None);

impl Share {
    /// More threads than cores would only wait for each other.
    pub fn threads(self, wanted: usize) -> usize {
        if wanted == 1 {
            return 1;
        }
        let allowed = thread::available_parallelism().map_or(1, usize::from);
        wanted.min(allowed).min(host::cpus() / self.ranks_on_node).max(1)
    }

    /// Refuses a copy that would take more than half of what is free for this rank.
    pub fn admit(self, bytes: f64) -> Result<()> {
        // Asking the system takes longer than making so small a copy.
        if bytes < 65536.0 {
            return Ok(());
        }
        let on_node = limits::node_memory().map(|free| free / self.ranks_on_node as u64);
        let free = on_node.into_iter().chain(limits::address_space()).min();
        match free.is_some_and(|free| 2.0 * bytes > free as f64) {
            true => Err(Error::unsupported("too little memory is free for a copy")),
            false => Ok(()),
        }
    }

    /// Runs `work` on a pool of at least so many threads.
    pub(super) fn with_pool<T>(
        self,
        threads: usize,
        work: impl FnOnce(&ThreadPool) -> T,
    ) -> Result<T> {
        if threads == 1 {
            // Such a pool is the caller alone, so the program's own threads need not take turns.
            thread_local!(static ALONE: ThreadPool = ThreadPool::new(1, &[]).expect("no thread is started"));
            return Ok(ALONE.with(work));
        }
        let mut shared = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        let pool = match shared.take() {
            Some(SharedPool(pool)) if pool.threads() >= threads => pool,
            _ => ThreadPool::with_pinned_workers(threads, &self.own_cpus())?,
        };
        Ok(work(&shared.insert(SharedPool(pool)).0))
    }

    /// The CPUs that the launcher gave this rank alone. None if it may share them with others.
    fn own_cpus(self) -> Vec<usize> {
        let allowed = Vec::from_iter(CpuSet::of_thread().iter());
        if allowed.len() * self.ranks_on_node <= host::cpus() { allowed } else { Vec::new() }
    }
}
