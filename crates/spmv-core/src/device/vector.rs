//! A rank's part of x or y, kept where the products run.

use crate::cuda::{Context, DeviceArray, queue};
use crate::error::{Error, Result};
use crate::format::buffer::Buffer;

/// A rank's part of a vector, in the memory of the device that multiplies it.
/// [`Operator::vector`](crate::Operator::vector) makes one.
///
/// ```
/// # use spmv_core::{Cpu, CpuFormat, Matrix, Operator};
/// # let mpi = mpi::initialize().unwrap();
/// let matrix = Matrix::from_rows(&mpi.world(), 2, [[(1, 2.0)], [(0, 3.0)]])?;
/// let mut a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
///
/// let (mut x, mut y) = (a.vector(&[1.0, 1.0])?, a.vector(&[0.0, 0.0])?);
/// for _ in 0..3 {
///     a.multiply_resident(1.0, &x, 0.0, &mut y)?;
///     std::mem::swap(&mut x, &mut y);
/// }
/// assert_eq!(x.to_vec()?, [12.0, 18.0]);
/// # Ok::<(), spmv_core::Error>(())
/// ```
pub struct Vector(pub(super) Place);

pub(super) enum Place {
    Host(Buffer<f64>),
    Gpu(DeviceArray<f64>),
}

impl Vector {
    /// The number of entries on this rank.
    pub fn len(&self) -> usize {
        match &self.0 {
            Place::Host(values) => values.len(),
            Place::Gpu(array) => array.len(),
        }
    }

    /// Whether this rank has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the entries, after the products so far.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn write(&mut self, values: &[f64]) -> Result<()> {
        match &mut self.0 {
            Place::Host(own) => own.copy_from_slice(values),
            Place::Gpu(array) => upload(array, values)?,
        }
        Ok(())
    }

    /// The entries, after the products so far.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        match &self.0 {
            Place::Host(values) => Ok(values.to_vec()),
            Place::Gpu(array) => {
                let mut values = vec![0.0; array.len()];
                download(array, &mut values).map(|()| values)
            }
        }
    }

    /// The entries themselves. It is an error to ask this of a vector on a GPU.
    pub fn as_slice(&self) -> Result<&[f64]> {
        match &self.0 {
            Place::Host(values) => Ok(values),
            Place::Gpu(_) => Err(on_gpu()),
        }
    }

    /// The same, for writing.
    pub fn as_mut_slice(&mut self) -> Result<&mut [f64]> {
        match &mut self.0 {
            Place::Host(values) => Ok(values),
            Place::Gpu(_) => Err(on_gpu()),
        }
    }

    /// Where the entries are in device memory, for the program's own kernels. Nothing on the host.
    pub fn device_address(&self) -> Option<*mut f64> {
        match &self.0 {
            Place::Host(_) => None,
            Place::Gpu(array) => {
                Some(std::ptr::with_exposed_provenance_mut(array.address() as usize))
            }
        }
    }

    pub(super) fn on(&self, context: &Context) -> Result<&DeviceArray<f64>> {
        match &self.0 {
            Place::Gpu(array) if array.context().is(context) => {
                array.expect_reachable()?;
                Ok(array)
            }
            _ => Err(misplaced()),
        }
    }
}

/// Copies a whole vector to the device, after the products so far.
pub(super) fn upload(array: &mut DeviceArray<f64>, values: &[f64]) -> Result<()> {
    let context = array.context().clone();
    let _entered = context.enter()?;
    prepare_copy(array)?;
    queue!(context, context.compute(), "copy"::"vector_h2d" as "copy", array.write(values))
}

/// Copies a whole vector to the host, after the products so far.
pub(super) fn download(array: &DeviceArray<f64>, values: &mut [f64]) -> Result<()> {
    let context = array.context().clone();
    let _entered = context.enter()?;
    prepare_copy(array)?;
    queue!(context, context.compute(), "copy"::"vector_d2h" as "copy", array.read(values))
}

/// A copy waits for the kernels before it anyway. Waiting first keeps their time out of its own.
fn prepare_copy(array: &DeviceArray<f64>) -> Result<()> {
    array.expect_reachable()?;
    let context = array.context();
    context.waiting(|context| context.compute().synchronize())?;
    context.report_stream_times_if_many()
}

fn on_gpu() -> Error {
    Error::input("the vector is on a GPU, where host memory is needed")
}

pub(super) fn misplaced() -> Error {
    Error::input("the vector belongs to another device than the operator")
}
