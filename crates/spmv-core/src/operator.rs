//! The distributed SpMV, on whichever device.

use std::collections::BTreeMap;
use std::rc::Rc;

use tracing::info_span;

use crate::comm::Comm;
use crate::device::{
    Cpu, CpuDevice, Device, Gpu, GpuDevice, GpuOptions, Steps, Storage, Vector, VectorOps,
};
use crate::error::{Error, Result};
use crate::format::cpu::CpuFormat;
use crate::halo::{Backend, Halo, Window};
use crate::matrix::Matrix;

/// A [`Matrix`] converted for a device, with its halo exchange: computes `y = αAx + βy`.
///
/// Every rank must make the same calls in the same order. x and y are this rank's parts, of
/// [`Matrix::local_cols`] and [`Matrix::local_rows`] entries. With `β = 0`, what y held is
/// ignored. The backend is P2P unless another is [open](Self::open).
///
/// On several ranks, a panic that drops an operator or its matrix exits the process, because the
/// other ranks would wait for this one for ever.
///
/// ```
/// use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator, Partition};
///
/// let universe = mpi::initialize().unwrap();
/// let matrix = Matrix::generate(&universe.world(), &"laplacian:8".parse()?, Partition::Block)?;
/// let mut a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
///
/// let x = vec![1.0; matrix.local_cols()];
/// let mut y = vec![0.0; matrix.local_rows()];
/// a.open(Backend::Neighbor)?;
/// a.multiply(1.0, &x, 0.0, &mut y)?;
/// a.close()?;
/// assert!(y[0] > 0.0);
/// # Ok::<(), spmv_core::Error>(())
/// ```
pub struct Operator {
    device: Box<dyn Device>,
    comm: Rc<Comm>,
    storage: Storage,
    rows: usize,
    cols: usize,
    steps: Steps,
    window: Option<Window>,
}

impl Operator {
    /// Converts `matrix` for this rank's threads. Collective.
    pub fn on_cpu(matrix: &Matrix, cpu: &Cpu, format: CpuFormat) -> Result<Self> {
        let (device, storage) = CpuDevice::new(matrix, cpu, format)?;
        Ok(Self::new(matrix, Box::new(device), storage))
    }

    /// Converts `matrix` for this rank's GPU. Collective.
    pub fn on_gpu(matrix: &Matrix, gpu: &Gpu, options: GpuOptions) -> Result<Self> {
        let (device, storage) = GpuDevice::new(matrix, gpu, options)?;
        Ok(Self::new(matrix, Box::new(device), storage))
    }

    fn new(matrix: &Matrix, device: Box<dyn Device>, storage: Storage) -> Self {
        Self {
            device,
            comm: Rc::clone(&matrix.comm),
            storage,
            rows: matrix.local_rows(),
            cols: matrix.local_cols(),
            steps: Steps::Overlapped,
            window: None,
        }
    }

    /// Takes the values that [`Matrix::set_values`] gave the matrix that this was made from. The
    /// backend stays open. Collective.
    ///
    /// It takes the time of a few products. A call whose values are the first not to be symmetric
    /// converts the matrix once more. On a GPU so does the first, to learn where each value goes.
    /// After an error, products are wrong until a call succeeds.
    pub fn update_values(&mut self, matrix: &Matrix) -> Result<()> {
        let _region = info_span!(target: "spmv", "update", role = "compute").entered();
        let is_ours = Rc::ptr_eq(&self.comm, &matrix.comm).then_some(());
        let foreign = || Error::input("the operator was made from another matrix");
        self.comm.agree(is_ours.ok_or_else(foreign))?;
        if let Some(storage) = self.device.update_values(matrix)? {
            self.storage = storage;
        }
        Ok(())
    }

    /// Whether the exchange runs beside the product with the rank's own columns, as it does at first.
    pub fn set_overlap(&mut self, overlap: bool) {
        self.steps = if overlap { Steps::Overlapped } else { Steps::InTurn };
    }

    /// Chooses the window of the one-sided backends that are opened from now on.
    pub fn set_window(&mut self, window: Window) {
        self.window = Some(window);
    }

    /// That window. Unless set, MPI allocates it wherever halos pass through host memory.
    pub fn window(&self) -> Window {
        self.window.unwrap_or_else(|| self.device.default_window())
    }

    /// Closes the current backend and opens `backend`. Collective.
    ///
    /// After an error of the kind [`Unsupported`](crate::ErrorKind::Unsupported), another backend
    /// can be tried.
    pub fn open(&mut self, backend: Backend) -> Result<()> {
        if self.device.halos().iter().any(Halo::is_open) {
            self.disconnect()?;
        }
        let _region = info_span!(target: "halo", "setup", role = "communication").entered();
        let _entered = self.device.enter()?;
        let window = self.window();
        let opened =
            self.device.halos_mut().iter_mut().try_for_each(|halo| halo.open(backend, window));
        let ready = opened.and_then(|()| self.device.adopt_backend_memory());
        ready.or_else(|error| self.disconnect().and(Err(error)))
    }

    /// Frees the backend's windows and communicators. Collective, which is why dropping does not.
    pub fn close(&mut self) -> Result<()> {
        let _region = info_span!(target: "halo", "close", role = "communication").entered();
        self.disconnect()
    }

    /// Collective. Every rank closes every halo whatever fails, since the others wait for it there.
    fn disconnect(&mut self) -> Result<()> {
        let _entered = self.device.enter()?;
        let released = self.device.release_backend_memory();
        let mut outcome = Ok(());
        for halo in self.device.halos_mut() {
            if let Err(error) = &released {
                halo.fail(error.clone());
            }
            outcome = outcome.and(halo.close());
        }
        outcome
    }

    /// `y = αAx + βy` on host memory. On a GPU this copies the vectors, and waits.
    ///
    /// # Panics
    /// If a vector has the wrong length.
    pub fn multiply(&mut self, alpha: f64, x: &[f64], beta: f64, y: &mut [f64]) -> Result<()> {
        self.expect_lengths(x.len(), y.len());
        let _region = product_region();
        self.device.multiply_host(self.steps, alpha, x, beta, y)
    }

    /// Copies `values` to the device, where they stay between products.
    pub fn vector(&self, values: &[f64]) -> Result<Vector> {
        self.device.vector(values)
    }

    /// Dot products and updates for such vectors, on the same device and ranks. Collective.
    pub fn vector_ops(&self) -> Result<VectorOps> {
        Ok(VectorOps::new(self.comm.agree(self.device.vector_kernels())?, Rc::clone(&self.comm)))
    }

    /// `y = αAx + βy` on the device. A GPU may still be at work when this returns.
    ///
    /// # Panics
    /// If a vector has the wrong length.
    pub fn multiply_resident(
        &mut self,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()> {
        self.run(self.steps, alpha, x, beta, y)
    }

    /// For timing: a product's kernels without its exchange. y is meaningless afterwards.
    pub fn compute_only(&mut self, x: &Vector, y: &mut Vector) -> Result<()> {
        self.run(Steps::ComputeOnly, 1.0, x, 0.0, y)
    }

    /// For timing: a product's packing, copies and exchange without its kernels. y is untouched.
    pub fn exchange_only(&mut self, x: &Vector, y: &mut Vector) -> Result<()> {
        self.run(Steps::ExchangeOnly, 1.0, x, 0.0, y)
    }

    fn run(
        &mut self,
        steps: Steps,
        alpha: f64,
        x: &Vector,
        beta: f64,
        y: &mut Vector,
    ) -> Result<()> {
        self.expect_lengths(x.len(), y.len());
        let _region = product_region();
        self.device.multiply(steps, alpha, x, beta, y)
    }

    fn expect_lengths(&self, x: usize, y: usize) {
        assert_eq!(
            (x, y),
            (self.cols, self.rows),
            "x and y must have this rank's columns and rows"
        );
    }

    /// Waits until the device has finished every product so far.
    pub fn synchronize(&mut self) -> Result<()> {
        self.device.synchronize()
    }

    /// Waits likewise, and emits the times of the work on CUDA streams as `tracing` events.
    /// They count towards the caller's phase. Dropping the operator emits what is left.
    pub fn report_stream_times(&mut self) -> Result<()> {
        self.device.report_stream_times()
    }

    /// The ranks whose values arrived changed in the latest product, which was with `x`.
    /// Checksums are compared, which travel apart from the backend. Collective.
    pub fn damaged_peers(&mut self, x: &Vector) -> Result<Vec<usize>> {
        let transferred = self.comm.agree(x.to_vec().and_then(|x| self.device.transferred(&x)))?;
        let mut peers = Vec::new();
        for (halo, [sent, received]) in self.device.halos().iter().zip(transferred) {
            peers.extend(halo.damaged_peers(&sent, &received)?);
        }
        peers.sort_unstable();
        peers.dedup();
        Ok(peers)
    }

    /// The bytes that this rank sends to each of its neighbours in a product, by rank.
    pub fn traffic(&self) -> BTreeMap<usize, u64> {
        let mut traffic = BTreeMap::new();
        for (peer, places) in self.device.halos().iter().flat_map(|halo| halo.pattern().sends()) {
            *traffic.entry(peer).or_default() += (places.len() * size_of::<f64>()) as u64;
        }
        traffic
    }

    /// How this rank's rows are stored.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }
}

fn product_region() -> tracing::span::EnteredSpan {
    info_span!(target: "spmv", "product").entered()
}
