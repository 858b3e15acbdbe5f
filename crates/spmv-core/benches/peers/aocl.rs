//! AMD's AOCL-Sparse, with 32-bit integers. The constants are from aoclsparse_types.h.

use std::ptr::null_mut;

use libloading::Library;

use crate::Outcome;
use crate::call::{Handle, Work, call};
use crate::input::Rows;

const PLAIN: i32 = 111;
const BY_COLUMNS: i32 = 1;
const MANY_CALLS: i32 = 1_000_000;

/// The matrix's type, its stored triangle, and whether its diagonal is 1.
type Kind = [i32; 3];

const GENERAL: Kind = [0, 0, 0];
const SYMMETRIC_LOWER: Kind = [1, 0, 0];
const UNIT_LOWER: Kind = [3, 0, 1];
const UPPER: Kind = [3, 1, 0];

pub(crate) struct Aocl(Library);

struct Matrix<'a> {
    library: &'a Library,
    handle: Handle,
    descriptor: Handle,
}

impl Drop for Matrix<'_> {
    fn drop(&mut self) {
        // SAFETY: the handles are live, and not used again.
        unsafe {
            _ = call!(self.library, aoclsparse_destroy(&mut self.handle => *mut Handle));
            _ = call!(self.library, aoclsparse_destroy_mat_descr(self.descriptor => Handle));
        }
    }
}

impl Aocl {
    /// `path` is that of the `aoclda` package's libaocl-da, which brings in the sparse library.
    pub(crate) fn load(path: &str) -> Outcome<Self> {
        // SAFETY: the library may be loaded at any time.
        Ok(Self(unsafe { Library::new(path) }?))
    }

    /// With a `block` above 1, `rows` are block rows.
    fn matrix<'a>(
        &'a self,
        rows: &'a Rows,
        block: usize,
        [kind, fill, diagonal]: Kind,
    ) -> Outcome<Matrix<'a>> {
        let (mut handle, mut descriptor) = (null_mut(), null_mut());
        let (count, cols) = (rows.count() as i32, rows.cols as i32);
        let (starts, columns, values) =
            (rows.starts.as_ptr(), rows.columns.as_ptr(), rows.values.as_ptr());
        // SAFETY: the signatures are AOCL's, and the arrays outlive the handle.
        unsafe {
            if block > 1 {
                call!(self.0, aoclsparse_create_dbsr(&mut handle => *mut Handle, 0 => i32, BY_COLUMNS => i32,
                    count => i32, cols => i32, block as i32 => i32, starts => *const i32,
                    columns => *const i32, values => *const f64, false => bool))?;
            } else {
                call!(self.0, aoclsparse_create_dcsr(&mut handle => *mut Handle, 0 => i32, count => i32,
                    cols => i32, rows.values.len() as i32 => i32, starts => *const i32,
                    columns => *const i32, values => *const f64))?;
            }
            call!(self.0, aoclsparse_create_mat_descr(&mut descriptor => *mut Handle))?;
            call!(self.0, aoclsparse_set_mat_type(descriptor => Handle, kind => i32))?;
            call!(self.0, aoclsparse_set_mat_fill_mode(descriptor => Handle, fill => i32))?;
            call!(self.0, aoclsparse_set_mat_diag_type(descriptor => Handle, diagonal => i32))?;
        }
        Ok(Matrix { library: &self.0, handle, descriptor })
    }

    /// A symmetric matrix is given by its lower triangle.
    pub(crate) fn product<'a>(
        &'a self,
        rows: &'a Rows,
        is_symmetric: bool,
        block: usize,
    ) -> Outcome<Work<'a>> {
        let matrix =
            self.matrix(rows, block, if is_symmetric { SYMMETRIC_LOWER } else { GENERAL })?;
        // SAFETY: the signatures are AOCL's, and the vectors fit the matrix.
        unsafe {
            if block == 1 {
                call!(self.0, aoclsparse_set_mv_hint(matrix.handle => Handle, PLAIN => i32,
                    matrix.descriptor => Handle, MANY_CALLS => i32))?;
                call!(self.0, aoclsparse_optimize(matrix.handle => Handle))?;
            }
            Ok(Box::new(move |x, y| {
                let matrix = &matrix;
                _ = call!(self.0, aoclsparse_dmv(PLAIN => i32, &1.0 => *const f64, matrix.handle => Handle,
                    matrix.descriptor => Handle, x.as_ptr() => *const f64, &0.0 => *const f64,
                    y.as_mut_ptr() => *mut f64));
            }))
        }
    }

    /// Solves with L, whose unit diagonal is not stored, and then with U.
    pub(crate) fn solve<'a>(&'a self, [lower, upper]: &'a [Rows; 2]) -> Outcome<Work<'a>> {
        let factors = [self.matrix(lower, 1, UNIT_LOWER)?, self.matrix(upper, 1, UPPER)?];
        let mut middle = vec![0.0; lower.count()];
        // SAFETY: the signatures are AOCL's, and the vectors fit the factors.
        unsafe {
            for factor in &factors {
                call!(self.0, aoclsparse_set_sv_hint(factor.handle => Handle, PLAIN => i32,
                    factor.descriptor => Handle, MANY_CALLS => i32))?;
                call!(self.0, aoclsparse_optimize(factor.handle => Handle))?;
            }
            Ok(Box::new(move |b, x| {
                let middle = middle.as_mut_ptr();
                let steps = [(b.as_ptr(), middle), (middle.cast_const(), x.as_mut_ptr())];
                for (factor, (from, to)) in factors.iter().zip(steps) {
                    _ = call!(self.0, aoclsparse_dtrsv(PLAIN => i32, 1.0 => f64, factor.handle => Handle,
                        factor.descriptor => Handle, from => *const f64, to => *mut f64));
                }
            }))
        }
    }
}
