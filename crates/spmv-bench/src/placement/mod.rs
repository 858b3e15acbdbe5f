//! Which CPUs and which GPU a rank has, and how many threads it runs.

mod plan;
mod topology;

use anyhow::{Context, Result, ensure};
use job_env::affinity::CpuSet;
use job_env::{Launcher, host, limits};
use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use profile_format::study::Placement;
use spmv_core::{Cpu, Gpu};

use crate::flags::{self, Bind, DeviceFlags};
use crate::ranges;
use crate::world::World;
use topology::Topology;

/// A rank's place on its node.
pub(crate) struct Binding {
    /// In the order that threads take them.
    pub(crate) cpus: Vec<usize>,
    /// `launcher`, `auto` or `map`.
    pub(crate) bound_by: &'static str,
    pub(crate) threads: usize,
    pinned: bool,
    pub(crate) node_ranks: usize,
    /// The ordinal and the PCI bus id.
    pub(crate) gpu: Option<(usize, String)>,
}

impl Binding {
    /// Collective. Moves the rank where the flags say, so call it before touching much memory.
    pub(crate) fn find(world: &World, flags: &DeviceFlags, wants_gpu: bool) -> Result<Self> {
        let requested = world.agree(flags.requested_threads())?.map(|threads| threads as usize);
        let (node, topology) = (world.split_shared(0), Topology::of_host());
        let (place, node_ranks) = (node.rank() as usize, node.size() as usize);
        let gpu = world.agree(choose_gpu(flags, place, wants_gpu))?;
        let (bound_by, bound) = match (&flags.cpu_map, flags.bind) {
            (Some(map), _) => {
                let cpus = map.entry("--cpu-map", place);
                ("map", cpus.and_then(|cpus| confine_to(cpus).context("--cpu-map")))
            }
            (None, Bind::Auto) => {
                let domain = gpu.as_ref().and_then(|(_, bus_id)| topology.gpu_domain(bus_id));
                ("auto", confine_to(&own_share(&node, &topology, domain, requested)))
            }
            (None, Bind::Launcher) => ("launcher", Ok(())),
        };
        world.agree(bound)?;

        let cores = topology.cores(&Vec::from_iter(CpuSet::of_thread().iter()));
        let cpus = topology::spread(&cores);
        let users = count_users(&node, &cpus);
        let sharing = cpus.iter().map(|&cpu| users[cpu] as usize).max().unwrap_or(1);
        let quota = limits::cpu_quota().map_or(usize::MAX, |cpus| cpus as usize / node_ranks);
        let threads = requested.unwrap_or((cores.len() / sharing).min(quota).max(1));
        // Few threads on many cores are left free: other jobs would pick the same first cores.
        let fewest = if bound_by == "launcher" { cores.len() } else { 1 };
        let pinned = sharing == 1 && (fewest..=cpus.len()).contains(&threads);
        Ok(Self { cpus, bound_by, threads, pinned, node_ranks, gpu })
    }

    /// As results store it, with nothing of the device.
    pub(crate) fn placement(&self, threads: u32) -> Placement {
        let mut cpus: Vec<_> = self.cpus.iter().map(|&cpu| cpu as u32).collect();
        cpus.sort_unstable();
        let (bound_by, host_cpus) = (self.bound_by.to_owned(), host::cpus() as u32);
        Placement { cpus, bound_by, host_cpus, threads, ..Placement::default() }
    }

    /// Collective. Starts the threads.
    pub(crate) fn cpu(&self, world: &World) -> Result<Cpu> {
        let cpu = Cpu::pinned(self.threads, if self.pinned { &self.cpus } else { &[] });
        world.agree(cpu.map_err(Into::into))
    }

    /// Collective.
    pub(crate) fn gpu(&self, world: &World) -> Result<Gpu> {
        let (ordinal, _) = self.gpu.as_ref().expect("the binding was found for a GPU");
        world.agree(Gpu::open(*ordinal).map_err(Into::into))
    }
}

/// The cores that this process may run on, and how many hardware threads each has.
pub(crate) fn own_cores() -> (u32, u32) {
    let cores = Topology::of_host().cores(&Vec::from_iter(CpuSet::of_thread().iter()));
    (cores.len() as u32, cores.iter().map(|core| core.cpus.len() as u32).max().unwrap_or(1))
}

fn choose_gpu(flags: &DeviceFlags, place: usize, wanted: bool) -> Result<Option<(usize, String)>> {
    if !wanted {
        return match flags.gpu_map {
            Some(_) => Err(flags::usage("--gpu-map needs --gpu=TRUE")),
            None => Ok(None),
        };
    }
    let visible = Gpu::visible()?;
    let ordinal = match &flags.gpu_map {
        Some(map) => map.entry("--gpu-map", place)?[0],
        None => place % visible.len(),
    };
    let bus_id = visible.get(ordinal).with_context(|| {
        format!(
            "--gpu-map names GPU {ordinal}, but this rank sees only {}, counted from 0; \
             where the launcher binds GPUs, leave the map out",
            visible.len()
        )
    })?;
    Ok(Some((ordinal, bus_id.clone())))
}

/// The physical cores of this host, whether or not this job may use them.
pub(crate) fn node_cores() -> u32 {
    Topology::of_host().cores(&Vec::from_iter(0..host::cpus())).len() as u32
}

fn confine_to(cpus: &[usize]) -> Result<()> {
    CpuSet::from_iter(cpus.iter().copied()).confine_process()?;
    let allowed = CpuSet::of_thread();
    let refused: Vec<_> = cpus.iter().copied().filter(|&cpu| !allowed.contains(cpu)).collect();
    ensure!(refused.is_empty(), "this job has no CPU {} on this host", ranges::format(&refused));
    Ok(())
}

/// Collective over the node. For each CPU, how many ranks name it.
fn count_users(node: &SimpleCommunicator, cpus: &[usize]) -> Vec<u32> {
    let mut own = vec![0_u32; CpuSet::CAPACITY];
    cpus.iter().for_each(|&cpu| own[cpu] = 1);
    let mut users = own.clone();
    node.all_reduce_into(&own[..], &mut users[..], SystemOperation::sum());
    users
}

/// Collective over the node. This rank's part of all the CPUs that its ranks were given.
fn own_share(
    node: &SimpleCommunicator,
    topology: &Topology<'_>,
    gpu_domain: Option<usize>,
    threads: Option<usize>,
) -> Vec<usize> {
    let mut given = Vec::from_iter(CpuSet::of_thread().iter());
    // Open MPI binds unasked, often to one core a rank. Its own process still has them all.
    if Launcher::detect() == Some(Launcher::OpenMpi) {
        given.extend(CpuSet::of_parent().iter());
    }
    let users = count_users(node, &given);
    let pool: Vec<_> = (0..users.len()).filter(|&cpu| users[cpu] > 0).collect();

    let number = |value: Option<usize>| value.map_or(-1, |value| value as i64);
    let mut wishes = vec![0_i64; 2 * node.size() as usize];
    node.all_gather_into(&[number(gpu_domain), number(threads)][..], &mut wishes[..]);
    let column = |first| wishes.iter().skip(first).step_by(2).map(|&it| usize::try_from(it).ok());
    let (domains, threads) = (column(0).collect::<Vec<_>>(), column(1).max().flatten());
    let shares = plan::share_out(&topology.cores(&pool), &domains, threads);
    topology::spread(&shares[node.rank() as usize])
}
