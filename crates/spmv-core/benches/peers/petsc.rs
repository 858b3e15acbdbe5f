//! PETSc's `MatSolve` with its own ILU(0) factors. Its integers must be 32-bit.

use std::ffi::c_char;
use std::ptr::{null, null_mut};

use libloading::Library;
use mpi::ffi::{MPI_Comm, RSMPI_COMM_SELF};

use crate::Outcome;
use crate::call::{Handle, Work, call};
use crate::input::Rows;

pub(crate) struct Petsc(Library);

impl Petsc {
    pub(crate) fn load() -> Outcome<Self> {
        // SAFETY: MPI is running, and the call takes no argument.
        unsafe {
            let library = Library::new("libpetsc_real.so")?;
            call!(library, PetscInitializeNoArguments())?;
            Ok(Self(library))
        }
    }

    pub(crate) fn solve<'a>(&'a self, rows: &'a Rows) -> Outcome<Work<'a>> {
        let ([mut matrix, mut pc, mut b, mut x], len) = ([null_mut(); 4], rows.count() as i32);
        // SAFETY: the types are those of PETSc's headers, and the arrays have the lengths given.
        unsafe {
            let alone = RSMPI_COMM_SELF;
            call!(self.0, MatCreateSeqAIJWithArrays(alone => MPI_Comm, len => i32, len => i32,
                rows.starts.as_ptr() => *const i32, rows.columns.as_ptr() => *const i32,
                rows.values.as_ptr() => *const f64, &mut matrix => *mut Handle))?;
            call!(self.0, PCCreate(alone => MPI_Comm, &mut pc => *mut Handle))?;
            call!(self.0, PCSetType(pc => Handle, c"ilu".as_ptr() => *const c_char))?;
            call!(self.0, PCSetOperators(pc => Handle, matrix => Handle, matrix => Handle))?;
            call!(self.0, PCSetUp(pc => Handle))?;
            for vector in [&mut b, &mut x] {
                call!(self.0, VecCreateSeqWithArray(alone => MPI_Comm, 1 => i32, len => i32,
                    null() => *const f64, vector => *mut Handle))?;
            }
            Ok(Box::new(move |from, to| {
                _ = call!(self.0, VecPlaceArray(b => Handle, from.as_ptr() => *const f64));
                _ = call!(self.0, VecPlaceArray(x => Handle, to.as_mut_ptr() => *mut f64));
                _ = call!(self.0, PCApply(pc => Handle, b => Handle, x => Handle));
                _ = call!(self.0, VecResetArray(b => Handle));
                _ = call!(self.0, VecResetArray(x => Handle));
            }))
        }
    }
}
