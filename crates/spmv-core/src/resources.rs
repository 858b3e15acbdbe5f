//! The memory and cores that one rank may use while it loads a matrix.

use std::thread;

use bytemuck::Zeroable;
use job_env::affinity::unpinned;
use job_env::{host, limits};
use mpi::traits::Communicator;

use crate::comm::Comm;
use crate::error::{Error, Result};

/// A row's place in the blocks and its entries of y and of a reference product.
const ROW_BYTES: f64 = 40.0;
/// A column's entry of x, and a copy.
const COLUMN_BYTES: f64 = 16.0;
/// An entry in compressed rows.
pub(crate) const STORED_ENTRY_BYTES: f64 = 12.0;

/// A rank's share of its node.
#[derive(Clone, Copy)]
pub(crate) struct Resources {
    pub(crate) cores: usize,
    ranks: usize,
    /// Bytes, if every rank of the node needs as much.
    memory: f64,
    /// Bytes, if this rank alone needs any.
    memory_alone: f64,
}

impl Resources {
    /// Collective.
    pub(crate) fn of(comm: &Comm) -> Self {
        let on_node = comm.split_shared(0).size() as usize;
        let allowed = unpinned(thread::available_parallelism).map_or(1, usize::from);
        let bytes = |limit: Option<u64>| limit.map_or(f64::INFINITY, |bytes| bytes as f64);
        let (node, process) = (bytes(limits::node_memory()), bytes(limits::address_space()));
        Self {
            cores: allowed.min(host::cpus() / on_node).max(1),
            ranks: comm.size(),
            memory: process.min(node / on_node as f64),
            memory_alone: process.min(node),
        }
    }

    /// Refuses a matrix whose even share does not fit, before anything is allocated for it.
    pub(crate) fn admit(&self, rows: u64, cols: u64, entry_bytes: f64) -> Result<()> {
        let total = rows as f64 * ROW_BYTES + cols as f64 * COLUMN_BYTES + entry_bytes;
        let share = total / self.ranks as f64;
        if share <= self.memory {
            return Ok(());
        }
        let each = match self.ranks {
            1 => String::new(),
            ranks => format!(", {} on each of {ranks} ranks", in_units(share)),
        };
        Err(Error::input(format!(
            "this {rows} x {cols} matrix needs about {} of memory{each}, but a rank has only {}; \
             use more nodes or raise the memory limit",
            in_units(total),
            in_units(self.memory)
        )))
    }

    /// Refuses a conversion to `format` that does not fit beside what this rank holds already.
    pub(crate) fn admit_conversion(&self, format: &str, bytes: f64) -> Result<()> {
        if bytes <= self.memory {
            return Ok(());
        }
        let (needed, free) = (in_units(bytes), in_units(self.memory));
        Err(Error::input(format!(
            "converting to {format} needs about {needed} more memory on a rank, but only {free} is \
             free; use more nodes or raise the memory limit"
        )))
    }

    /// Refuses a `task` of this rank alone that does not fit.
    pub(crate) fn admit_alone(&self, task: &str, bytes: f64) -> Result<()> {
        if bytes <= self.memory_alone {
            return Ok(());
        }
        let (needed, free) = (in_units(bytes), in_units(self.memory_alone));
        Err(Error::input(format!("{task} needs about {needed} of memory, but only {free} is free")))
    }
}

/// Runs `work` on this thread and up to `threads - 1` more, and gives what each returned.
/// A thread that cannot start is done without, so `work` must share itself out.
pub(crate) fn on_threads<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    unpinned(|| {
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            let joined = helpers.into_iter().map(|helper| helper.join().expect("no thread panics"));
            [work()].into_iter().chain(joined).collect()
        })
    })
}

/// Makes room for `more` items, with an error where `Vec::reserve` would abort.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    items.try_reserve(more).map_err(|_| out_of_memory::<T>(items.len().saturating_add(more)))
}

/// Like `vec![0; length]`, with an error where that would abort.
pub(crate) fn zeros<T: Zeroable>(length: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(length).map_err(|()| out_of_memory::<T>(length))
}

/// Returns freed memory to the system. glibc would keep that of many small blocks, and then map
/// more for a large one.
pub(crate) fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cold]
fn out_of_memory<T>(count: usize) -> Error {
    let bytes = in_units(count as f64 * size_of::<T>() as f64);
    Error::input(format!("out of memory: the matrix needs at least {bytes} more on a rank"))
}

fn in_units(bytes: f64) -> String {
    const UNITS: [&str; 5] = ["MB", "GB", "TB", "PB", "EB"];
    let unit = (bytes.log10() / 3.0 - 2.0).clamp(0.0, 4.0) as usize;
    format!("{:.1} {}", bytes / 1e3f64.powi(unit as i32 + 2), UNITS[unit])
}
