//! Which CPUs a rank has, and how many threads it runs on them.

use std::{fs, mem};

use anyhow::Result;
use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives};
use spmv_core::{Cpu, Gpu};

use crate::cli::DeviceFlags;
use crate::world::World;

/// A rank's place on its node.
pub(crate) struct Seat {
    pub(crate) cpus: Vec<usize>,
    pub(crate) threads: usize,
    /// Whether no other rank may run on these CPUs.
    exclusive: bool,
    pub(crate) node_ranks: usize,
}

impl Seat {
    /// Collective.
    pub(crate) fn find(world: &World, flags: &DeviceFlags) -> Result<Self> {
        let requested = world.agree(flags.requested_threads())?;
        let (node, cpus) = (world.split_shared(0), allowed_cpus());
        let mut own = vec![0_u32; libc::CPU_SETSIZE as usize];
        cpus.iter().for_each(|&cpu| own[cpu] = 1);
        let mut users = own.clone();
        node.all_reduce_into(&own[..], &mut users[..], SystemOperation::sum());
        let sharing = cpus.iter().map(|&cpu| users[cpu] as usize).max().unwrap_or(1);
        let threads = requested.map_or((cpus.len() / sharing).max(1), |threads| threads as usize);
        Ok(Self { cpus, threads, exclusive: sharing == 1, node_ranks: node.size() as usize })
    }

    /// Collective. Starts the threads, pinned unless that could pile them onto one CPU.
    pub(crate) fn cpu(&self, world: &World) -> Result<Cpu> {
        let pinned = self.exclusive && self.threads == self.cpus.len();
        let cpu = Cpu::pinned(self.threads, if pinned { &self.cpus } else { &[] });
        world.agree(cpu.map_err(Into::into))
    }

    /// Collective.
    pub(crate) fn gpu(&self, world: &World) -> Result<Gpu> {
        Ok(Gpu::for_rank(&**world)?)
    }
}

fn allowed_cpus() -> Vec<usize> {
    // SAFETY: an empty set is all zeros, and the call writes at most the size that it is given.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

pub(crate) fn host_cpus() -> u32 {
    // SAFETY: only reads a setting.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}

/// The largest cache of the first CPU.
pub(crate) fn cache_bytes() -> Option<u64> {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    let kibibytes = |cache: fs::DirEntry| {
        fs::read_to_string(cache.path().join("size"))
            .ok()?
            .trim()
            .strip_suffix('K')?
            .parse::<u64>()
            .ok()
    };
    caches.flatten().filter_map(kibibytes).max().map(|size| size << 10)
}
