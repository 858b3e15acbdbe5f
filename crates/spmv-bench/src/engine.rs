//! What runs a rank's products: its threads or its GPU, with a format.

use anyhow::Result;
use job_env::host;
use profile_format::study::{self, Placement};
use spmv_core::{Cpu, CpuFormat, Gpu, GpuOptions, Matrix, Operator, Staging};

use crate::flags::{self, DeviceFlags, Format, FormatFlags, HaloFlags, Named};
use crate::placement::Binding;
use crate::world::World;
use crate::{memory, terminal, watchdog};

#[derive(Clone)]
pub(crate) enum Engine {
    Cpu(Cpu, CpuFormat),
    Gpu(Gpu, GpuOptions),
}

impl Engine {
    /// Collective. The one that the flags ask for.
    pub(crate) fn start(
        world: &World,
        binding: &Binding,
        device: &DeviceFlags,
        format: &FormatFlags,
        halo: &HaloFlags,
    ) -> Result<Self> {
        if halo.force_direct && halo.staging != Staging::Direct {
            return Err(flags::usage("--force-direct needs --staging direct"));
        }
        if format.wants_gpu(device) {
            let mut options = GpuOptions::default();
            options.format = chosen(world, format.gpu).unwrap_or_default();
            (options.staging, options.chunk_bytes) = (halo.staging, halo.chunk_bytes);
            options.force_direct = halo.force_direct;
            return Ok(Self::Gpu(binding.gpu(world)?, options));
        }
        if halo.staging != Staging::default() {
            return Err(flags::usage(format!("--staging {} needs --gpu=TRUE", halo.staging)));
        }
        Ok(Self::Cpu(binding.cpu(world)?, chosen(world, format.cpu).unwrap_or_default()))
    }

    /// Collective.
    pub(crate) fn convert(&self, matrix: &Matrix) -> spmv_core::Result<Operator> {
        watchdog::preparing(format!("while converting the matrix to {}", self.format()));
        match self {
            Self::Cpu(cpu, format) => Operator::on_cpu(matrix, cpu, *format),
            Self::Gpu(gpu, options) => Operator::on_gpu(matrix, gpu, *options),
        }
    }

    /// Collective.
    pub(crate) fn operator(&self, matrix: &Matrix, halo: &HaloFlags) -> Result<Operator> {
        let mut operator = self.convert(matrix)?;
        operator.set_overlap(!halo.no_overlap);
        if let Some(window) = halo.window {
            operator.set_window(window);
        }
        Ok(operator)
    }

    pub(crate) fn device(&self) -> &'static str {
        match self {
            Self::Cpu(..) => "cpu",
            Self::Gpu(..) => "cuda",
        }
    }

    pub(crate) fn format(&self) -> &'static str {
        match self {
            Self::Cpu(_, format) => format.name(),
            Self::Gpu(_, options) => options.format.name(),
        }
    }

    pub(crate) fn staging(&self) -> Option<Staging> {
        match self {
            Self::Cpu(..) => None,
            Self::Gpu(_, options) => Some(options.staging),
        }
    }

    pub(crate) fn is_emulated(&self) -> bool {
        matches!(self, Self::Gpu(gpu, _) if gpu.is_emulated())
    }

    /// The hardware, for people.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Cpu(cpu, _) if cpu.threads() == 1 => "cpu, 1 thread a rank".to_owned(),
            Self::Cpu(cpu, _) => format!("cpu, {} threads a rank", cpu.threads()),
            Self::Gpu(gpu, _) if gpu.is_emulated() => {
                "cuda, emulated: these times say nothing of a GPU".to_owned()
            }
            Self::Gpu(gpu, _) => format!("cuda, {}", gpu.name()),
        }
    }

    /// Where this rank runs.
    pub(crate) fn placement(&self, binding: &Binding) -> Placement {
        match self {
            Self::Cpu(cpu, _) => Placement {
                cache_bytes: host::cache_bytes(),
                ..binding.placement(cpu.threads() as u32)
            },
            Self::Gpu(gpu, _) => Placement {
                cache_bytes: Some(gpu.cache_bytes()),
                gpu: Some(study::Gpu {
                    ordinal: gpu.ordinal() as u32,
                    name: gpu.name().to_owned(),
                    pci_bus_id: gpu.id(),
                    emulated: gpu.is_emulated(),
                }),
                ..binding.placement(1)
            },
        }
    }

    /// Collective. That, with the bandwidth that the rank gets while all ranks stream.
    pub(crate) fn survey(&self, world: &World, binding: &Binding) -> Placement {
        let placement = self.placement(binding);
        watchdog::preparing("while measuring the memory's bandwidth");
        let free = memory::available(binding.node_ranks);
        world.barrier();
        let memory_bandwidth = match self {
            Self::Cpu(cpu, _) => {
                // Large processors have a cache for every few cores, hence the floor for a thread.
                let past_cache = |cache| {
                    (8 * cache as usize / binding.node_ranks).max(cpu.threads().min(256) << 24)
                };
                // A matrix may leave no room for the measurement.
                let bytes = placement.cache_bytes.map(past_cache);
                let bytes = bytes.filter(|&bytes| bytes as u64 <= free / 2);
                bytes.map(|bytes| cpu.memory_bandwidth(bytes))
            }
            Self::Gpu(gpu, _) => gpu.memory_bandwidth().ok(),
        };
        Placement { memory_bandwidth, ..placement }
    }
}

/// The format that runs for the one that the user named, with a warning if it is another.
pub(crate) fn chosen<F: Format>(world: &World, named: Option<Named<F>>) -> Option<F> {
    let named = named?;
    named.warning().inspect(|warning| terminal::warn(world, warning));
    Some(named.format)
}

/// The fewest bytes that a product moves through memory: the stored matrix, x and y once.
pub(crate) fn product_bytes(matrix: &Matrix, operator: &Operator) -> u64 {
    let vectors = (matrix.local_rows() + matrix.local_cols()) * size_of::<f64>();
    (operator.storage().bytes + vectors) as u64
}
