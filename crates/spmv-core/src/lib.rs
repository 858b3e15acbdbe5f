//! A distributed sparse matrix-vector product (SpMV), `y = αAx + βy`, on CPUs and CUDA GPUs.
//!
//! A [`Matrix`] holds this rank's rows. An [`Operator`] converts them to a format on a [`Cpu`] or a
//! [`Gpu`], and multiplies while a [`Backend`] exchanges the halo. A [`Halo`] runs such an exchange
//! without a matrix. [`VectorOps`] has the rest of what an iterative solver needs.
//!
//! ```
//! use mpi::traits::Communicator;
//! use spmv_core::{Cpu, CpuFormat, Matrix, Operator};
//!
//! let mpi = mpi::initialize().unwrap();
//! let world = mpi.world();
//!
//! // Sums of neighbours on a ring, with 100 points a rank. Columns are global.
//! let (first, points) = (100 * world.rank() as u64, 100 * world.size() as u64);
//! let rows = (first..first + 100).map(|i| [(i, 1.0), ((i + 1) % points, 1.0)]);
//! let matrix = Matrix::from_rows(&world, 100, rows)?;
//!
//! let mut a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
//! let mut y = [1.0; 100];
//! a.multiply(3.0, &[1.0; 100], 1.0, &mut y)?;
//! assert_eq!(y, [7.0; 100]);
//! # Ok::<(), spmv_core::Error>(())
//! ```
//!
//! - Every rank makes the same calls in the same order. Those marked collective return the same
//!   [`Error`] on all ranks. An error from a product is one rank's own: abort the job.
//! - With more than one thread, start MPI with at least `Threading::Funneled`.
//! - Drop matrices and operators before MPI is finalized.
//! - Products emit plain `tracing` spans, which the `tracing-regions` crate records.

mod choice;
mod comm;
mod csr;
mod cuda;
mod device;
mod error;
mod format;
mod generate;
mod halo;
mod halo_plan;
mod hash;
#[doc(hidden)]
pub mod local;
mod matrix;
mod operator;
mod pool;
mod read;
mod resources;
mod router;
mod save;

#[doc(hidden)]
pub use comm::{first_failure, never_exit_on_panic};
pub use device::{Cpu, Gpu, GpuOptions, Staging, Storage, Vector, VectorOps, load_cray_gtl};
pub use error::{Error, ErrorKind, Result};
pub use format::cpu::CpuFormat;
pub use format::gpu::GpuFormat;
pub use generate::Generator;
pub use halo::{Backend, Halo, Pattern, Window};
#[doc(hidden)]
pub use halo_plan::HaloPlan;
pub use matrix::{Matrix, Partition, ReferenceRow};
pub use operator::Operator;
