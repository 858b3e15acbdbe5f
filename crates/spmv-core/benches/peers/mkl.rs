//! MKL's inspector-executor routines, with 32-bit integers. The constants are from mkl_spblas.h.

use std::ptr::null_mut;

use libloading::Library;

use crate::Outcome;
use crate::call::{Handle, Work, call};
use crate::input::Rows;

const PLAIN: i32 = 10;
const ROW_MAJOR: i32 = 101;
const MANY_CALLS: i32 = 1_000_000;

/// The matrix's type, its stored triangle, and whether its diagonal is 1.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor(i32, i32, i32);

const GENERAL: Descriptor = Descriptor(20, 42, 50);
const SYMMETRIC_LOWER: Descriptor = Descriptor(21, 40, 50);
const UNIT_LOWER: Descriptor = Descriptor(23, 40, 51);
const UPPER: Descriptor = Descriptor(23, 41, 50);

pub(crate) struct Mkl(Library);

/// A handle that frees its matrix.
struct Matrix<'a>(&'a Library, Handle);

impl Drop for Matrix<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and not used again.
        _ = unsafe { call!(self.0, mkl_sparse_destroy(self.1 => Handle)) };
    }
}

impl Mkl {
    /// `path` is libmkl_rt's.
    pub(crate) fn load(path: &str, threads: usize) -> Outcome<Self> {
        // SAFETY: the signature is MKL's.
        unsafe {
            let library = Library::new(path)?;
            library.get::<unsafe extern "C" fn(i32)>("MKL_Set_Num_Threads")?(threads as i32);
            Ok(Self(library))
        }
    }

    fn csr<'a>(&'a self, rows: &'a Rows) -> Outcome<Matrix<'a>> {
        let (mut handle, starts) = (null_mut(), rows.starts.as_ptr());
        // SAFETY: the signature is MKL's, and the arrays outlive the handle.
        unsafe {
            call!(self.0, mkl_sparse_d_create_csr(&mut handle => *mut Handle, 0 => i32,
                rows.count() as i32 => i32, rows.cols as i32 => i32, starts => *const i32,
                starts.add(1) => *const i32, rows.columns.as_ptr() => *const i32,
                rows.values.as_ptr() => *const f64))?;
        }
        Ok(Matrix(&self.0, handle))
    }

    /// A symmetric matrix is given by its lower triangle, with whole diagonal blocks.
    pub(crate) fn product<'a>(
        &'a self,
        rows: &'a Rows,
        is_symmetric: bool,
        block: usize,
    ) -> Outcome<Work<'a>> {
        let (mut matrix, kind) =
            (self.csr(rows)?, if is_symmetric { SYMMETRIC_LOWER } else { GENERAL });
        // SAFETY: the signatures are MKL's, and the vectors fit the matrix.
        unsafe {
            if block > 1 {
                let mut blocked = null_mut();
                call!(self.0, mkl_sparse_convert_bsr(matrix.1 => Handle, block as i32 => i32,
                    ROW_MAJOR => i32, PLAIN => i32, &mut blocked => *mut Handle))?;
                matrix = Matrix(&self.0, blocked);
            }
            // MKL declines to optimise some kinds, and multiplies them all the same.
            _ = call!(self.0, mkl_sparse_set_mv_hint(matrix.1 => Handle, PLAIN => i32,
                kind => Descriptor, MANY_CALLS => i32));
            _ = call!(self.0, mkl_sparse_optimize(matrix.1 => Handle));
            Ok(Box::new(move |x, y| {
                let matrix = &matrix;
                _ = call!(self.0, mkl_sparse_d_mv(PLAIN => i32, 1.0 => f64, matrix.1 => Handle,
                    kind => Descriptor, x.as_ptr() => *const f64, 0.0 => f64, y.as_mut_ptr() => *mut f64));
            }))
        }
    }

    /// Solves with L, whose unit diagonal is not stored, and then with U.
    pub(crate) fn solve<'a>(&'a self, [lower, upper]: &'a [Rows; 2]) -> Outcome<Work<'a>> {
        let factors = [(self.csr(lower)?, UNIT_LOWER), (self.csr(upper)?, UPPER)];
        let mut middle = vec![0.0; lower.count()];
        // SAFETY: the signatures are MKL's, and the vectors fit the factors.
        unsafe {
            for (factor, kind) in &factors {
                call!(self.0, mkl_sparse_set_sv_hint(factor.1 => Handle, PLAIN => i32,
                    *kind => Descriptor, MANY_CALLS => i32))?;
                call!(self.0, mkl_sparse_optimize(factor.1 => Handle))?;
            }
            Ok(Box::new(move |b, x| {
                let middle = middle.as_mut_ptr();
                let steps = [(b.as_ptr(), middle), (middle.cast_const(), x.as_mut_ptr())];
                for ((factor, kind), (from, to)) in factors.iter().zip(steps) {
                    _ = call!(self.0, mkl_sparse_d_trsv(PLAIN => i32, 1.0 => f64, factor.1 => Handle,
                        *kind => Descriptor, from => *const f64, to => *mut f64));
                }
            }))
        }
    }
}
