//! The order of a product on the compute stream and the halo stream.

use std::rc::Rc;

use super::blocks::GpuBlocks;
use super::handle::Gpu;
use super::options::{GpuOptions, Staging};
use super::staging::{Stage, ghosts_by_stage};
use super::vectors::GpuVectors;
use crate::comm::Comm;
use crate::cuda::{Address, Context, DeviceArray, Entered, Event, Registration, queue};
use crate::device::interface::{Device, Steps, Storage, VectorKernels};
use crate::device::vector::{Place, Vector, download, upload};
use crate::error::{Error, Result};
use crate::format::gpu::{GpuLayout, GpuOperands, Kernels};
use crate::halo::{Halo, Window};
use crate::matrix::Matrix;

pub(crate) struct GpuDevice {
    blocks: GpuBlocks,
    ghosts: Rc<DeviceArray<f64>>,
    /// Orders one stream after the other.
    handover: Event,
    staging: Staging,
    halos: Vec<Halo>,
    stages: Vec<Stage>,
    /// The buffers that the open backend brought.
    registrations: Vec<Registration>,
    /// x and y for callers who keep theirs on the host.
    mirrors: Option<[DeviceArray<f64>; 2]>,
    comm: Rc<Comm>,
    context: Context,
    kernels: Rc<Kernels>,
    /// Set by `drop`. It is last, so that MPI and cuSPARSE free the other fields in our context.
    entered_for_drop: Option<Entered>,
}

impl GpuDevice {
    pub(crate) fn new(matrix: &Matrix, gpu: &Gpu, options: GpuOptions) -> Result<(Self, Storage)> {
        let (comm, kernels) = (&matrix.comm, &gpu.0);
        let _entered = comm.agree(kernels.context.enter())?;
        let staged_ghosts = ghosts_by_stage(matrix, options);
        let (blocks, storage) =
            comm.agree(GpuBlocks::new(matrix, kernels, options.format, &staged_ghosts))?;
        let unset = vec![f64::NAN; matrix.block.ghost_columns.len()];
        let ghosts = Rc::new(comm.agree(DeviceArray::new(&kernels.context, &unset))?);
        let handover = comm.agree(Event::untimed(kernels.context.halo()))?;
        let (stages, halos) = Stage::all(matrix, kernels, options, &staged_ghosts, &ghosts)?;
        let device = Self {
            blocks,
            ghosts,
            handover,
            staging: options.staging,
            halos,
            stages,
            registrations: Vec::new(),
            mirrors: None,
            comm: Rc::clone(comm),
            context: kernels.context.clone(),
            kernels: Rc::clone(kernels),
            entered_for_drop: None,
        };
        Ok((device, storage))
    }

    fn product(&mut self, steps: Steps, operands: GpuOperands) -> Result<()> {
        let _entered = self.context.enter()?;
        self.context.report_stream_times_if_many()?;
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
        self.halos.iter().any(|halo| !halo.pattern().is_empty())
    }

    fn queue_packs(&mut self, x: Address) -> Result<()> {
        if !self.has_neighbours() {
            return Ok(());
        }
        // x may be the last product's y, and that product's ghost block may still be reading the
        // ghosts that this one will overwrite. So even a rank that sends nothing waits here.
        self.context.compute().record(&self.handover)?;
        self.context.halo().wait_for(&self.handover)?;
        let mut stages = self.stages.iter().zip(&self.halos);
        stages.try_for_each(|(stage, halo)| stage.queue_outbound(&self.context, halo, x))
    }

    fn exchange(&mut self) -> Result<()> {
        let has_neighbours = self.has_neighbours();
        for (stage, halo) in self.stages.iter().zip(&mut self.halos) {
            if has_neighbours {
                self.context.waiting(|_| stage.ready.synchronize())?;
            }
            halo.start()?;
        }
        for (stage, halo) in self.stages.iter().zip(&mut self.halos) {
            halo.finish()?;
            stage.queue_inbound(&self.context, halo)?;
        }
        if self.blocks.ghost.is_some() {
            self.context.halo().record(&self.handover)?;
            self.context.compute().wait_for(&self.handover)?;
        }
        Ok(())
    }

    fn queue_owned_block(&mut self, operands: GpuOperands) -> Result<()> {
        let (stream, owned) = (self.context.compute(), &self.blocks.owned);
        // SAFETY: x and y have the matrix's lengths, and wait for the device before they go.
        queue!(self.context, stream, "kernel"::"owned" as "compute", unsafe { owned.multiply(stream, operands) })
    }

    fn queue_ghost_block(&mut self, operands: GpuOperands) -> Result<()> {
        let Some(ghost) = &self.blocks.ghost else { return Ok(()) };
        let stream = self.context.compute();
        let operands = GpuOperands { x: self.ghosts.address(), ..operands.adding() };
        // SAFETY: as for the owned block.
        queue!(self.context, stream, "kernel"::"ghost" as "compute", unsafe { ghost.multiply(stream, operands) })
    }
}

impl Device for GpuDevice {
    fn multiply(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()> {
        let (x, y) = (x.on(&self.context)?.address(), y.on(&self.context)?.address());
        self.product(steps, GpuOperands { alpha, x, beta, y })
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
            None => [
                DeviceArray::uninit(&self.context, x.len())?,
                DeviceArray::uninit(&self.context, y.len())?,
            ],
        };
        upload(&mut device_x, x)?;
        if beta != 0.0 {
            upload(&mut device_y, y)?;
        }
        let operands = GpuOperands { alpha, x: device_x.address(), beta, y: device_y.address() };
        self.product(steps, operands)?;
        download(&device_y, y)?;
        self.mirrors = Some([device_x, device_y]);
        Ok(())
    }

    fn vector(&self, values: &[f64]) -> Result<Vector> {
        let mut array = DeviceArray::uninit(&self.context, values.len())?;
        upload(&mut array, values)?;
        Ok(Vector(Place::Gpu(array)))
    }

    fn vector_kernels(&self) -> Result<Box<dyn VectorKernels>> {
        Ok(Box::new(GpuVectors::new(&self.kernels)?))
    }

    fn update_values(&mut self, matrix: &Matrix) -> Result<Option<Storage>> {
        self.blocks.update_values(matrix, &self.kernels).map(|()| None)
    }

    fn halos(&self) -> &[Halo] {
        &self.halos
    }

    fn halos_mut(&mut self) -> &mut [Halo] {
        &mut self.halos
    }

    fn transferred(&self, x: &[f64]) -> Result<Vec<[Vec<f64>; 2]>> {
        let mut ghosts = self.ghosts.to_vec()?.into_iter();
        let of_stage = |(stage, halo): (&Stage, &Halo)| {
            let sent = stage.send_indices.to_vec()?.into_iter().map(|index| x[index as usize]);
            Ok([sent.collect(), ghosts.by_ref().take(halo.pattern().receive_len()).collect()])
        };
        self.stages.iter().zip(&self.halos).map(of_stage).collect()
    }

    fn enter(&self) -> Result<Option<Entered>> {
        self.context.enter().map(Some)
    }

    fn default_window(&self) -> Window {
        if self.staging == Staging::Direct { Window::Create } else { Window::Allocate }
    }

    fn adopt_backend_memory(&mut self) -> Result<()> {
        let supplied =
            self.halos.iter().filter_map(Halo::supplied).filter(|memory| !memory.is_empty());
        // SAFETY: the registrations are dropped before the backend closes.
        let registrations =
            supplied.map(|memory| unsafe { Registration::new(&self.context, memory) });
        let registrations =
            registrations.filter_map(Result::transpose).collect::<Result<_>>().map_err(|error| {
                Error::unsupported(format!(
                    "the memory that MPI allocated cannot be pinned: {error}"
                ))
                .with_remedy("with MPI_GET or MPI_PUT, use a created window")
            });
        self.registrations = self.comm.agree(registrations)?;
        Ok(())
    }

    fn release_backend_memory(&mut self) -> Result<()> {
        self.context.synchronize()?;
        self.registrations.clear();
        Ok(())
    }

    fn synchronize(&mut self) -> Result<()> {
        self.context.waiting(Context::synchronize)
    }

    fn report_stream_times(&mut self) -> Result<()> {
        self.context.report_stream_times()
    }
}

impl Drop for GpuDevice {
    fn drop(&mut self) {
        self.entered_for_drop = self.context.enter().ok();
        // A device that fails here has no times to give.
        let _ = self.report_stream_times();
    }
}
