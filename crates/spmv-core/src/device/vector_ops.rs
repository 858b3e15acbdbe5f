//! What a Krylov solver does to vectors between its products.

use std::rc::Rc;

use mpi::collective::SystemOperation;
use mpi::traits::CommunicatorCollectives;
use tracing::info_span;

use super::interface::VectorKernels;
use super::vector::Vector;
use crate::comm::Comm;
use crate::error::Result;

/// Operations on distributed [`Vector`]s, on an operator's threads or GPU.
/// [`Operator::vector_ops`](crate::Operator::vector_ops) makes one.
///
/// Those that return numbers are collective, and are sums over all ranks. The same vectors give the
/// same bits every time and, on a CPU, with any number of threads. On a GPU only those sums cross to
/// the host, and the other operations return while it may still be at work.
///
/// # Panics
///
/// Each operation panics if its vectors differ in length.
///
/// ```
/// # use spmv_core::{Cpu, CpuFormat, Matrix, Operator};
/// # let mpi = mpi::initialize().unwrap();
/// let matrix = Matrix::from_rows(&mpi.world(), 2, [[(1, 2.0)], [(0, 3.0)]])?;
/// let a = Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Auto)?;
/// let ops = a.vector_ops()?;
///
/// let (x, mut y) = (a.vector(&[1.0, 2.0])?, a.vector(&[1.0, 0.0])?);
/// ops.axpby(2.0, &x, 1.0, &mut y)?;
/// assert_eq!((ops.dot(&x, &y)?, ops.norm(&y)?), (11.0, 5.0));
/// # Ok::<(), spmv_core::Error>(())
/// ```
pub struct VectorOps {
    kernels: Box<dyn VectorKernels>,
    comm: Rc<Comm>,
}

impl VectorOps {
    pub(crate) fn new(kernels: Box<dyn VectorKernels>, comm: Rc<Comm>) -> Self {
        Self { kernels, comm }
    }

    /// `x·y`
    pub fn dot(&self, x: &Vector, y: &Vector) -> Result<f64> {
        self.scaled_dot(1.0, x, y)
    }

    /// The Euclidean norm, also of entries whose squares overflow or underflow.
    pub fn norm(&self, x: &Vector) -> Result<f64> {
        // A power of two scales exactly.
        let far = 2_f64.powi(600);
        let scale = match self.dot(x, x)? {
            f64::INFINITY => 1.0 / far,
            squared if squared < f64::MIN_POSITIVE / f64::EPSILON => far,
            squared => return Ok(squared.sqrt()),
        };
        Ok(self.scaled_dot(scale, x, x)?.sqrt() / scale)
    }

    /// `y = αx + βy`. With `β = 0`, what y held is ignored.
    pub fn axpby(&self, alpha: f64, x: &Vector, beta: f64, y: &mut Vector) -> Result<()> {
        expect_alike(x, [&*y]);
        self.kernels.axpby(alpha, x, beta, y)
    }

    /// `product[i] = x[i] * y[i]`
    pub fn pointwise(&self, x: &Vector, y: &Vector, product: &mut Vector) -> Result<()> {
        expect_alike(x, [y, &*product]);
        self.kernels.pointwise(x, y, product)
    }

    /// `y += αx`, and in the same pass the new `y·y` and `y·Wy`. W is the diagonal matrix of the
    /// `weights`, or else the identity.
    ///
    /// This is CG's update of the residual, with Jacobi's inverse diagonal as the weights.
    pub fn axpy_dots(
        &self,
        alpha: f64,
        x: &Vector,
        weights: Option<&Vector>,
        y: &mut Vector,
    ) -> Result<[f64; 2]> {
        expect_alike(x, weights.into_iter().chain([&*y]));
        Ok(self.sum_over_ranks(self.kernels.axpy_dots(alpha, x, weights, y)?))
    }

    /// `x += αp`, and in the same pass `p = Wr + βp`, with W as in [`axpy_dots`](Self::axpy_dots).
    ///
    /// This is CG's update of the solution and the direction. Under a preconditioner that is not
    /// diagonal, give its result as r, and no weights.
    pub fn cg_update(
        &self,
        alpha: f64,
        beta: f64,
        weights: Option<&Vector>,
        r: &Vector,
        p: &mut Vector,
        x: &mut Vector,
    ) -> Result<()> {
        expect_alike(r, weights.into_iter().chain([&*p, &*x]));
        self.kernels.cg_update([alpha, beta], weights, r, [p, x])
    }

    fn scaled_dot(&self, scale: f64, x: &Vector, y: &Vector) -> Result<f64> {
        expect_alike(x, [y]);
        Ok(self.sum_over_ranks([self.kernels.dot(scale, x, y)?])[0])
    }

    fn sum_over_ranks<const N: usize>(&self, own: [f64; N]) -> [f64; N] {
        let bytes = size_of_val(&own);
        let _region =
            info_span!(target: "vector", "allreduce", role = "communication", bytes).entered();
        let mut all = [0.0; N];
        self.comm.all_reduce_into(&own[..], &mut all[..], SystemOperation::sum());
        all
    }
}

fn expect_alike<'a>(first: &Vector, others: impl IntoIterator<Item = &'a Vector>) {
    for other in others {
        assert_eq!(first.len(), other.len(), "the vectors differ in length");
    }
}
