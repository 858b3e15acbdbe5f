//! What the ranks of a probe do.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use spmv_core::{CpuFormat, ErrorKind, Gpu, GpuOptions, Matrix, Partition, Staging};

use crate::engine::Engine;
use crate::flags::DeviceFlags;
use crate::placement::Binding;
use crate::verify::{self, Verifier};
use crate::world::World;
use crate::{environment, terminal};

/// Starts the line with the answer, among whatever MPI and the launcher print.
pub(super) const ANSWER: &str = "haloscope probe: ";
/// MPI sends the halos of the first at once, and those of the second by another protocol.
const MATRICES: [&str; 2] = ["laplacian:6", "powerlaw:40000"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Probe {
    /// Answers with a [`RankPlace`] for each rank.
    Survey,
    /// Answers with why this backend is unsupported, if it is.
    Halo(String, Buffers),
}

/// Where a halo lies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Buffers {
    Host,
    /// On a GPU, and copied through the host.
    Staged,
    /// On a GPU, and handed to MPI there.
    Device,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RankPlace {
    pub(super) rank: usize,
    pub(super) host: String,
    pub(super) cpus: Vec<usize>,
    pub(super) threads: usize,
    pub(super) bound_by: String,
    pub(super) gpu: Option<GpuPlace>,
    /// Why there is none.
    pub(super) no_gpu: Option<String>,
    /// The same, where the rank sees a GPU and cannot open it.
    pub(super) unusable_gpu: Option<Obstacle>,
}

/// Why something cannot be done, and what would mend that, if the library knows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Obstacle {
    pub(super) cause: String,
    pub(super) remedy: Option<String>,
}

impl From<&spmv_core::Error> for Obstacle {
    fn from(error: &spmv_core::Error) -> Self {
        Self { cause: error.cause().to_owned(), remedy: error.remedy().map(str::to_owned) }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct GpuPlace {
    pub(super) ordinal: usize,
    pub(super) visible: usize,
    pub(super) name: String,
    pub(super) pci_bus_id: String,
    /// Unlike the bus id, it tells MIG instances apart.
    pub(super) id: String,
}

impl GpuPlace {
    fn of(ordinal: usize) -> spmv_core::Result<Self> {
        let (gpu, visible) = (Gpu::open(ordinal)?, Gpu::visible()?.len());
        let (name, pci_bus_id) = (gpu.name().to_owned(), gpu.pci_bus_id().to_owned());
        Ok(Self { ordinal, visible, name, pci_bus_id, id: gpu.id() })
    }

    pub(super) fn is_mig_instance(&self) -> bool {
        self.id != self.pci_bus_id
    }
}

impl Probe {
    /// Collective.
    pub(super) fn run(&self, world: &World, flags: &DeviceFlags) -> Result<()> {
        let answer = match self {
            Self::Survey => serde_json::to_string(&survey(world, flags)?),
            Self::Halo(backend, buffers) => {
                serde_json::to_string(&exchange(world, flags, backend, *buffers)?)
            }
        };
        terminal::print(world, format_args!("{ANSWER}{}", answer?))
    }
}

/// Collective. The binding that a study would take, with a GPU if all ranks see one.
fn binding(world: &World, flags: &DeviceFlags) -> Result<Binding> {
    let all_see_one = || world.max(u32::from(Gpu::visible().is_err())) == 0;
    Binding::find(world, flags, flags.gpu.unwrap_or_else(all_see_one))
}

/// Collective. Every rank's place on rank 0, and nothing on the others.
pub(super) fn survey(world: &World, flags: &DeviceFlags) -> Result<Vec<RankPlace>> {
    world.expect_alike("their flags", flags)?;
    let binding = binding(world, flags)?;
    let opened = binding.gpu.as_ref().map(|&(ordinal, _)| GpuPlace::of(ordinal));
    let no_gpu = match (&opened, flags.gpu) {
        (Some(opened), _) => opened.as_ref().err().map(ToString::to_string),
        (None, Some(false)) => Some("left out by --gpu=FALSE".to_owned()),
        (None, _) => Some(
            Gpu::visible()
                .map_or_else(|it| it.to_string(), |_| "another rank sees none".to_owned()),
        ),
    };
    Ok(world.gather(&RankPlace {
        rank: world.rank() as usize,
        host: environment::host(),
        cpus: binding.cpus,
        threads: binding.threads,
        bound_by: binding.bound_by.to_owned(),
        no_gpu,
        unusable_gpu: opened.as_ref().and_then(|it| it.as_ref().err()).map(Obstacle::from),
        gpu: opened.and_then(Result::ok),
    }))
}

/// Collective. Fails unless every value arrives intact.
fn exchange(
    world: &World,
    flags: &DeviceFlags,
    backend: &str,
    buffers: Buffers,
) -> Result<Option<Obstacle>> {
    let binding = binding(world, flags)?;
    let engine = if buffers == Buffers::Host {
        Engine::Cpu(binding.cpu(world)?, CpuFormat::Csr)
    } else {
        let mut options = GpuOptions::default();
        options.staging = if buffers == Buffers::Device { Staging::Direct } else { Staging::Host };
        Engine::Gpu(binding.gpu(world)?, options)
    };
    for generator in MATRICES {
        let matrix = Matrix::generate(&**world, &generator.parse()?, Partition::Block)?;
        let mut operator = engine.convert(&matrix)?;
        match operator.open(backend.parse()?) {
            Err(error) if error.kind() != ErrorKind::Device => return Ok(Some((&error).into())),
            opened => opened?,
        }
        let difference = Verifier::new(&matrix).check(world, &mut operator)?;
        let x = operator.vector(&verify::x_vector(&matrix, 0))?;
        let mut y = operator.vector(&vec![0.0; matrix.local_rows()])?;
        operator.multiply_resident(1.0, &x, 0.0, &mut y)?;
        let damaged = world.sum(operator.damaged_peers(&x)?.len() as u64);
        operator.close()?;
        if damaged > 0 || verify::mismatch(difference).is_some() {
            bail!("a halo arrived damaged");
        }
    }
    Ok(None)
}
