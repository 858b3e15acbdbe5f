//! `--partition-file`, and the same in the library.

use std::fs;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use profile_format::study::Study;
use spmv_core::{Backend, Cpu, CpuFormat, Matrix, Operator, Partition, Result};

use crate::launch::{Launch, documents, on_ranks, scratch};

fn with_file(matrix: Matrix, bytes: impl AsRef<[u8]>) -> Result<Matrix> {
    let folder = scratch();
    let path = folder.path().join("a.part");
    fs::write(&path, bytes).unwrap();
    matrix.with_partition_file(&path)
}

fn generated(world: &SimpleCommunicator, generator: &str, partition: Partition) -> Matrix {
    Matrix::generate(world, &generator.parse().unwrap(), partition).unwrap()
}

fn lines(owners: &[u64]) -> String {
    owners.iter().map(|owner| format!("{owner}\n")).collect()
}

/// Row `i` has `i + 1` in two columns. The last rank gives all of x, unlike any partition.
fn given_rows(world: &SimpleCommunicator, cols: u64) -> Matrix {
    let (rank, ranks) = (world.rank() as u64, world.size() as u64);
    let row = |i: u64| [i % cols, (7 * i + 3) % cols].map(|column| (column, (i + 1) as f64));
    let rows = (60 * rank / ranks..60 * (rank + 1) / ranks).map(row);
    Matrix::from_rows(world, if rank + 1 == ranks { cols as usize } else { 0 }, rows).unwrap()
}

fn rows_go_where_the_file_says(world: &SimpleCommunicator) {
    let (rank, ranks) = (world.rank() as u64, world.size() as u64);
    let scattered: Vec<_> = (0..60).map(|row| (row * row + row / 7) % ranks).collect();
    for cols in [60, 11, 200] {
        let mut matrix = given_rows(world, cols);
        let checksum = matrix.checksum();
        // Each file after the first meets a matrix that is renumbered already.
        for owners in [&scattered, &vec![ranks - 1; 60], &scattered] {
            matrix = with_file(matrix, lines(owners)).unwrap();
            assert!(matrix.row_ids().eq((0..60).filter(|&row| owners[row as usize] == rank)));
            assert!(cols != 60 || matrix.column_ids().eq(matrix.row_ids()));
            assert_eq!(matrix.checksum(), checksum);
            assert_eq!(matrix.warnings().count(), usize::from(ranks > 1 && owners != &scattered));

            let x: Vec<_> = matrix.column_ids().map(|column| column as f64).collect();
            let mut y = vec![0.0; matrix.local_rows()];
            let mut a = Operator::on_cpu(&matrix, &Cpu::new(1).unwrap(), CpuFormat::Csr).unwrap();
            a.open(Backend::P2p).unwrap();
            a.multiply(1.0, &x, 0.0, &mut y).unwrap();
            let right = |i: u64| ((i + 1) * (i % cols + (7 * i + 3) % cols)) as f64;
            assert_eq!(y, Vec::from_iter(matrix.row_ids().map(right)));
            let reference = matrix.reference_product(|column| column as f64);
            assert!(reference.iter().map(|row| row.value).eq(y));
        }
    }

    // Several chunks of the file, and several rounds of rows.
    let owners: Vec<_> = (0..30_000).map(|row| row % 5 % ranks).collect();
    let padded = lines(&owners).replace('\n', "                  \n");
    let matrix = with_file(generated(world, "rails:30000", Partition::Block), padded).unwrap();
    assert!(matrix.row_ids().eq((0..30_000).filter(|&row| owners[row as usize] == rank)));
}

fn files_are_read_as_people_save_them(world: &SimpleCommunicator) {
    let ranks = world.size() as u64;
    let read = |bytes: &[u8]| with_file(generated(world, "stencil7:2", Partition::Graph), bytes);
    let owners = [2, 0, 1, 1, 0, 2, 2, 1].map(|owner| owner % ranks);
    let (clean, other) = (lines(&owners), lines(&[0; 8]));
    let name = |bytes: &[u8]| read(bytes).unwrap().partition_name().to_owned();
    let expected = name(clean.as_bytes());
    assert!(
        expected.starts_with("a.part (") && (ranks == 1) == (expected == name(other.as_bytes()))
    );
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for text in [
        marked.clone(),
        clean.replace('\n', "\r"),
        clean.trim_end().to_owned(),
        owners.map(|owner| format!("\"{owner}\",\n")).concat(),
        format!("\n# ranks\n{}\n", clean.replace('\n', " \t% a row\n\n\u{a0}")),
        clean.replace('\n', ".000000000000000000e+00\n"),
        format!("%%MatrixMarket matrix array real general\n8 1\n{clean}"),
    ] {
        assert_eq!(name(text.as_bytes()), expected, "{text:?}");
    }
    assert_eq!(name(&Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes))), expected);

    let too_high = format!("line 2: rank {ranks} is given, but the last rank here is");
    for (text, cause) in [
        ("", "line 1: the file gives ranks for 0 rows, but the matrix has 8 rows"),
        ("0\n0\n0\n", "line 3: the file gives ranks for 3 rows"),
        (&"0\n".repeat(10), "line 9: the file gives ranks for 10 rows"),
        (&format!("0\n{ranks}\n"), &too_high),
        ("0\n4294967296\n", "line 2: rank 4294967296 is given"),
        ("0\n-1\n", "line 2: expected one rank"),
        ("0\n0,5\n", "line 2: expected one rank"),
        ("0\n0.5\n", "line 2: expected one rank"),
        ("0 0 0 0 0 0 0 0\n", "line 1: expected one rank"),
        ("rank\n0\n", "line 1: expected one rank, a whole number from 0, but found \"rank\""),
        ("\0\0\0\0", "this is binary data"),
        (
            "%%MatrixMarket matrix coordinate real general\n8 8 0\n",
            "line 1: this is a sparse matrix",
        ),
    ] {
        let message = read(text.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(&format!("a.part: {cause}")), "{message}");
    }
}

on_ranks!(library, [1, 3].into_iter(), Launch::new(), |world| {
    rows_go_where_the_file_says(world);
    files_are_read_as_people_save_them(world);
});

#[test]
fn a_study_has_the_halo_of_its_partition_file() {
    let folder = scratch();
    let run = |ranks, arguments: &str| Launch::bench(ranks, arguments).within(&folder).run();
    // Halves of a 4 x 4 x 4 grid, cut across x with a step. 16 points of each touch the other.
    let half = |row: u64| u64::from(row % 4 > u64::from(row < 32) + 1);
    fs::write(folder.path().join("grid.2"), lines(&Vec::from_iter((0..64).map(half)))).unwrap();
    let flags = "--dim 4 --partition-file grid.{ranks}";
    run(2, &format!("{flags} --backends P2P --rounds 2 --times 2 --out results")).succeeds();
    let studies = documents::<Study>(folder.path().join("results"));
    let halves = studies.iter().map(|study| (study.share.rows, study.share.sends[0].bytes));
    assert_eq!(Vec::from_iter(halves), [(40, 8 * 16), (24, 8 * 16)]);
    assert!(studies[0].configuration.partition.starts_with("grid.2 ("));

    run(1, &format!("check {flags}")).fails(1, "grid.1: cannot be read");
    run(1, "formats --dim 4 --partition-file grid.2").fails(1, "line 4: rank 1 is given");
    run(1, &format!("check {flags} --partition graph")).fails(2, "cannot be used with");
}
