//! PETSc's `MatMult` on an `MPIAIJ` matrix, loaded at run time. Its integers must be 32-bit.

use std::ffi::{c_int, c_void};
use std::{ptr, slice};

use libloading::Library;
use mpi::ffi::{MPI_Comm, RSMPI_COMM_WORLD};

type Object = *mut c_void;

const DETERMINE: c_int = -1;
const INSERT_VALUES: c_int = 1;
const FINAL_ASSEMBLY: c_int = 0;

/// Calls a PETSc function, each argument with its C type, and expects success.
macro_rules! petsc {
    ($library:expr, $function:ident($($argument:expr => $kind:ty),*)) => {{
        let function = $library.get::<unsafe extern "C" fn($($kind),*) -> c_int>(stringify!($function));
        assert_eq!(function.expect("PETSc has it")($($argument),*), 0, stringify!($function));
    }};
}

pub(crate) struct Product {
    library: Library,
    matrix: Object,
    x: Object,
    y: Object,
    len: usize,
}

impl Product {
    /// `rows` are this rank's, by number, with at most 7 entries each; it owns as much of `x`.
    pub(crate) fn new(
        rows: impl Iterator<Item = (u64, Vec<(u64, f64)>)>,
        x: &[f64],
    ) -> Result<Self, libloading::Error> {
        let (len, none) = (x.len() as c_int, ptr::null());
        let [mut matrix, mut input, mut y, mut entries] = [ptr::null_mut(); 4];
        // SAFETY: the types are those of PETSc's headers, and the arrays have the lengths given.
        unsafe {
            let library = Library::new("libpetsc_real.so")?;
            petsc!(library, PetscInitializeNoArguments());
            petsc!(library, MatCreateAIJ(RSMPI_COMM_WORLD => MPI_Comm, len => c_int, len => c_int,
                DETERMINE => c_int, DETERMINE => c_int, 7 => c_int, none => *const c_int, 1 => c_int,
                none => *const c_int, &mut matrix => *mut Object));
            for (row, entries) in rows {
                let (columns, values): (Vec<_>, Vec<_>) =
                    entries.iter().map(|&(column, value)| (column as c_int, value)).unzip();
                petsc!(library, MatSetValues(matrix => Object, 1 => c_int, &(row as c_int) => *const c_int,
                    columns.len() as c_int => c_int, columns.as_ptr() => *const c_int,
                    values.as_ptr() => *const f64, INSERT_VALUES => c_int));
            }
            petsc!(library, MatAssemblyBegin(matrix => Object, FINAL_ASSEMBLY => c_int));
            petsc!(library, MatAssemblyEnd(matrix => Object, FINAL_ASSEMBLY => c_int));
            petsc!(library, MatCreateVecs(matrix => Object, &mut input => *mut Object, &mut y => *mut Object));
            petsc!(library, VecGetArray(input => Object, &mut entries => *mut Object));
            ptr::copy_nonoverlapping(x.as_ptr(), entries.cast(), x.len());
            petsc!(library, VecRestoreArray(input => Object, &mut entries => *mut Object));
            Ok(Self { library, matrix, x: input, y, len: x.len() })
        }
    }

    pub(crate) fn multiply(&self) {
        // SAFETY: the objects are live.
        unsafe {
            petsc!(self.library, MatMult(self.matrix => Object, self.x => Object, self.y => Object))
        }
    }

    pub(crate) fn y(&self) -> Vec<f64> {
        let mut entries = ptr::null();
        // SAFETY: y has `len` entries on this rank.
        unsafe {
            petsc!(self.library, VecGetArrayRead(self.y => Object, &mut entries => *mut *const f64));
            let y = slice::from_raw_parts(entries, self.len).to_vec();
            petsc!(self.library, VecRestoreArrayRead(self.y => Object, &mut entries => *mut *const f64));
            y
        }
    }
}

impl Drop for Product {
    fn drop(&mut self) {
        // SAFETY: PETSc leaves alone an MPI that it did not start.
        unsafe { petsc!(self.library, PetscFinalize()) }
    }
}
