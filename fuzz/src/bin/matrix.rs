//! Any matrix file: the seeds decide which reader is tried. What is read must survive a save.
//!
//! What follows a line `====` is both hypre's second piece and the partition file.
#![no_main]

use std::mem::ManuallyDrop;

use haloscope_fuzz::saved;
use mpi::environment::Universe;
use spmv_core::{Matrix, Partition};

thread_local! {
    static MPI: ManuallyDrop<Universe> =
        ManuallyDrop::new(mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap().0);
}

const SEPARATOR: &[u8] = b"\n====\n";

/// Mends the checksums of a zip archive's stored members, or no change would reach their arrays.
fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut mended = bytes.to_vec();
    let Ok(archive) = rawzip::ZipArchive::from_slice(bytes) else { return mended };
    for record in archive.entries().map_while(Result::ok) {
        let at = record.central_directory_offset() as usize + 16;
        if let Ok(member) = archive.get_entry(record.wayfinder())
            && record.compression_method() == rawzip::CompressionMethod::STORE
            && let Some(checksum) = mended.get_mut(at..at + 4)
        {
            checksum.copy_from_slice(&crc32fast::hash(member.data()).to_le_bytes());
        }
    }
    mended
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (first, second) = match bytes.windows(SEPARATOR.len()).position(|it| it == SEPARATOR) {
        Some(at) => (&bytes[..at], &bytes[at + SEPARATOR.len()..]),
        None => (bytes, &b"0 -1 0 -1\n"[..]),
    };
    let (path, second) = (saved("A.00000", &with_checksums(first)), saved("A.00001", second));
    let world = MPI.with(|mpi| mpi.world());
    let Ok(matrix) = Matrix::read(&world, &path, Partition::Saved) else { return };
    if matrix.rows() < 1000 {
        for save in [Matrix::save_binary, Matrix::save_matrix_market] {
            save(&matrix, &path).unwrap();
            let again = Matrix::read(&world, &path, Partition::Block).unwrap();
            assert_eq!(again.checksum(), matrix.checksum());
        }
        let rows = matrix.rows();
        assert!(matrix.with_partition_file(&second).map_or(true, |it| it.row_ids().eq(0..rows)));
    }
});
