//! The order of a product on the compute stream and the halo stream.

use std::rc::Rc;
use std::time::Instant;

use tracing::info_span;

use super::driver::Event;
use super::memory::{Address, DeviceArray, Pin};
use super::staging::{Stage, ghosts_by_stage};
use super::stream_time::{StreamClock, queue};
use super::{Gpu, Staging};
use crate::comm::Comm;
use crate::device::vector::Place;
use crate::device::{Device, Steps, Vector};
use crate::format::gpu::{self, Balanced, Operands, Stored};
use crate::halo::{Halo, Plan};
use crate::{Error, GpuFormat, Matrix, Result, Storage, Window};

/// How an [`Operator`](crate::Operator) uses its GPU. The same on all ranks.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GpuOptions {
    /// The format of the block in the rank's own columns.
    pub format: GpuFormat,
    /// How halos reach MPI.
    pub staging: Staging,
    /// [`Staging::Pipelined`] cuts messages above this size into up to four chunks. 128 KiB at first.
    pub chunk_bytes: usize,
}

impl Default for GpuOptions {
    fn default() -> Self {
        Self { format: GpuFormat::default(), staging: Staging::default(), chunk_bytes: 128 << 10 }
    }
}

pub(crate) struct CudaDevice {
    blocks: Blocks,
    staging: Staging,
    halos: Vec<Halo>,
    stages: Vec<Stage>,
    /// The buffers that the open backend brought.
    pins: Vec<Pin>,
    clock: StreamClock,
    /// x and y for callers who keep theirs on the host.
    mirrors: Option<[DeviceArray<f64>; 2]>,
    comm: Rc<Comm>,
    gpu: Gpu,
}

/// The matrix on the device.
struct Blocks {
    owned: Box<dyn Stored>,
    ghost: Option<Balanced>,
    ghosts: DeviceArray<f64>,
    /// Orders one stream after the other.
    handover: Event,
}

impl Blocks {
    fn new(
        matrix: &Matrix,
        gpu: &Gpu,
        format: GpuFormat,
        stages: &[Vec<u32>],
    ) -> Result<(Self, Storage)> {
        let (block, began) = (&matrix.block, Instant::now());
        let (owned, description) = gpu::convert(gpu, &block.owned, format)?;
        // On the device, ghosts lie stage after stage, so that each stage is one copy.
        let mut place_of = vec![0; block.ghost_columns.len()];
        for (place, &ghost) in stages.iter().flatten().enumerate() {
            place_of[ghost as usize] = place as u32;
        }
        let columns: Vec<_> =
            block.ghost.columns.iter().map(|&ghost| place_of[ghost as usize]).collect();
        let ghost = (!columns.is_empty())
            .then(|| Balanced::for_rows(gpu, &block.ghost, &columns, &block.ghost_rows))
            .transpose()?;
        let bytes = owned.bytes() + ghost.as_ref().map_or(0, Balanced::bytes);
        let storage = Storage { bytes, description, conversion: began.elapsed() };
        let ghosts = DeviceArray::new(gpu, &vec![f64::NAN; place_of.len()])?;
        Ok((Self { owned, ghost, ghosts, handover: Event::untimed()? }, storage))
    }
}

impl CudaDevice {
    pub(crate) fn new(matrix: &Matrix, gpu: &Gpu, options: GpuOptions) -> Result<(Self, Storage)> {
        let comm = &matrix.comm;
        let staged_ghosts = ghosts_by_stage(matrix, options);
        let (blocks, storage) =
            comm.agree(Blocks::new(matrix, gpu, options.format, &staged_ghosts))?;
        let (mut halos, mut stages, mut landing) =
            (Vec::new(), Vec::new(), blocks.ghosts.address());
        for ghosts in staged_ghosts {
            let column = |&ghost: &u32| matrix.block.ghost_columns[ghost as usize];
            let columns: Vec<_> = ghosts.iter().map(column).collect();
            let plan = Plan::negotiate(comm, &columns, &matrix.column_starts)?;
            let stage = comm.agree(Stage::new(gpu, &plan, landing, options.staging))?;
            let (buffers, memory) = stage.buffers();
            // SAFETY: the stage sized its buffers by the plan, and lives beside the halo.
            halos.push(unsafe { Halo::new(comm, plan, buffers, memory) });
            stages.push(stage);
            landing += (ghosts.len() * size_of::<f64>()) as Address;
        }
        let device = Self {
            blocks,
            staging: options.staging,
            halos,
            stages,
            pins: Vec::new(),
            clock: StreamClock::default(),
            mirrors: None,
            comm: Rc::clone(comm),
            gpu: gpu.clone(),
        };
        Ok((device, storage))
    }

    fn product(&mut self, steps: Steps, operands: Operands) -> Result<()> {
        self.gpu.bind()?;
        if self.clock.is_full() {
            self.report_stream_times()?;
        }
        if steps != Steps::ComputeOnly {
            self.queue_packs(operands.x)?;
            if steps == Steps::Overlapped {
                self.queue_owned_block(operands)?;
            }
            self.exchange()?;
        }
        if matches!(steps, Steps::InTurn | Steps::ComputeOnly) {
            self.queue_owned_block(operands)?;
        }
        if steps != Steps::ExchangeOnly {
            self.queue_ghost_block(operands)?;
        }
        Ok(())
    }

    /// A rank without neighbours still joins collectives, but never waits for its device.
    fn has_neighbours(&self) -> bool {
        self.halos.iter().any(|halo| !halo.plan().is_empty())
    }

    fn queue_packs(&mut self, x: Address) -> Result<()> {
        if !self.has_neighbours() {
            return Ok(());
        }
        // x may be the last product's y, and that product's ghost block may still be reading the
        // ghosts that this one will overwrite. So even a rank that sends nothing waits here.
        self.gpu.compute().record(&self.blocks.handover)?;
        self.gpu.halo().wait_for(&self.blocks.handover)?;
        let mut stages = self.stages.iter().zip(&mut self.halos);
        stages
            .try_for_each(|(stage, halo)| stage.queue_outbound(&self.gpu, &mut self.clock, halo, x))
    }

    fn exchange(&mut self) -> Result<()> {
        let has_neighbours = self.has_neighbours();
        for (stage, halo) in self.stages.iter().zip(&mut self.halos) {
            if has_neighbours {
                let _region = device_wait_region();
                stage.ready.synchronize()?;
            }
            halo.start()?;
        }
        for (stage, halo) in self.stages.iter().zip(&mut self.halos) {
            halo.finish()?;
            stage.queue_inbound(&self.gpu, &mut self.clock, halo)?;
        }
        if self.blocks.ghost.is_some() {
            self.gpu.halo().record(&self.blocks.handover)?;
            self.gpu.compute().wait_for(&self.blocks.handover)?;
        }
        Ok(())
    }

    fn queue_owned_block(&mut self, operands: Operands) -> Result<()> {
        let (stream, owned) = (self.gpu.compute(), &self.blocks.owned);
        // SAFETY: x and y have the matrix's lengths, and wait for the device before they go.
        queue!(self.clock, stream, "kernel"::"owned" as "compute", unsafe { owned.multiply(stream, operands) })
    }

    fn queue_ghost_block(&mut self, operands: Operands) -> Result<()> {
        let Some(ghost) = &self.blocks.ghost else { return Ok(()) };
        let stream = self.gpu.compute();
        let operands = Operands { x: self.blocks.ghosts.address(), ..operands.adding() };
        // SAFETY: as for the owned block.
        queue!(self.clock, stream, "kernel"::"ghost" as "compute", unsafe { ghost.multiply(stream, operands) })
    }
}

fn device_wait_region() -> tracing::span::EnteredSpan {
    info_span!(target: "device", "wait", role = "device_wait").entered()
}

impl Device for CudaDevice {
    fn multiply(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()> {
        let (x, y) = (x.on(&self.gpu)?.address(), y.on(&self.gpu)?.address());
        self.product(steps, Operands { alpha, x, beta, y })
    }

    fn multiply_host(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &[f64],
        beta: f64,
        y: &mut [f64],
    ) -> Result<()> {
        let [mut device_x, mut device_y] = match self.mirrors.take() {
            Some(mirrors) => mirrors,
            None => {
                [DeviceArray::uninit(&self.gpu, x.len())?, DeviceArray::uninit(&self.gpu, y.len())?]
            }
        };
        device_x.write(x)?;
        if beta != 0.0 {
            device_y.write(y)?;
        }
        let operands = Operands { alpha, x: device_x.address(), beta, y: device_y.address() };
        self.product(steps, operands)?;
        self.synchronize()?;
        device_y.read(y)?;
        self.mirrors = Some([device_x, device_y]);
        Ok(())
    }

    fn vector(&self, values: &[f64]) -> Result<Vector> {
        Ok(Vector(Place::Gpu(DeviceArray::new(&self.gpu, values)?)))
    }

    fn halos(&self) -> &[Halo] {
        &self.halos
    }

    fn halos_mut(&mut self) -> &mut [Halo] {
        &mut self.halos
    }

    fn ghosts(&mut self) -> Result<Vec<f64>> {
        self.blocks.ghosts.to_vec()
    }

    fn default_window(&self) -> Window {
        if self.staging == Staging::Direct { Window::Create } else { Window::Allocate }
    }

    fn adopt_backend_memory(&mut self) -> Result<()> {
        let supplied =
            self.halos.iter().filter_map(Halo::supplied).filter(|memory| !memory.is_empty());
        // SAFETY: the pins are dropped before the backend closes.
        let pins = supplied.map(|memory| unsafe { Pin::new(&self.gpu, memory) });
        let pins = pins.collect::<Result<_>>().map_err(|error| {
            Error::unsupported(format!("the memory that MPI allocated cannot be pinned: {error}"))
        });
        self.pins = self.comm.agree(pins)?;
        Ok(())
    }

    fn release_backend_memory(&mut self) -> Result<()> {
        self.gpu.synchronize()?;
        self.pins.clear();
        Ok(())
    }

    fn synchronize(&mut self) -> Result<()> {
        let _region = device_wait_region();
        self.gpu.synchronize()
    }

    fn report_stream_times(&mut self) -> Result<()> {
        self.clock.report(&self.gpu)
    }
}

impl Drop for CudaDevice {
    fn drop(&mut self) {
        // A device that fails here has no times to give.
        let _ = self.report_stream_times();
    }
}
