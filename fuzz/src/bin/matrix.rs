//! Any matrix file: the seeds decide which reader is tried. What is read must survive a save.
#![no_main]

use std::mem::ManuallyDrop;

use haloscope_fuzz::saved;
use mpi::environment::Universe;
use spmv_core::{Matrix, Partition};

thread_local! {
    static MPI: ManuallyDrop<Universe> =
        ManuallyDrop::new(mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap().0);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (world, path) = (MPI.with(|mpi| mpi.world()), saved("matrix", bytes));
    let Ok(matrix) = Matrix::read(&world, &path, Partition::Block) else { return };
    if matrix.rows() < 1000 {
        for save in [Matrix::save_binary, Matrix::save_matrix_market] {
            save(&matrix, &path).unwrap();
            let again = Matrix::read(&world, &path, Partition::Block).unwrap();
            assert_eq!(again.checksum(), matrix.checksum());
        }
    }
});
