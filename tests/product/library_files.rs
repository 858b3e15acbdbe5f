//! Matrices as PETSc, hypre, SciPy and AMGX save them.
//!
//! The samples in `tests/matrices/libraries` hold `plain.mtx`. Those named `petsc32`, `petsc64`,
//! `hypre` and `.npz` were written by PETSc 3.18, hypre 2.26 and SciPy 1.17.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use spmv_core::{Matrix, Partition, Result};

use crate::launch::{Launch, on_ranks, scratch, workspace};

type Entries = Vec<(u64, u64, f64)>;

const PLAIN: [[f64; 4]; 4] =
    [[4.0, -1.0, 0.0, 0.0], [-2.0, 5.0, -1.0, 0.0], [0.0, -2.0, 6.0, -1.0], [0.5, 0.0, -2.0, 7.0]];
const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn sample(name: &str) -> PathBuf {
    workspace().join("tests/matrices/libraries").join(name)
}

fn bytes_of(name: &str) -> Vec<u8> {
    fs::read(sample(name)).unwrap()
}

/// Reads the first of these files. Each rank has its own copies.
fn read_files(world: &SimpleCommunicator, files: &[(&str, impl AsRef<[u8]>)]) -> Result<Matrix> {
    let folder = scratch();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    Matrix::read(world, &folder.path().join(files[0].0), Partition::Saved)
}

fn read(world: &SimpleCommunicator, bytes: impl AsRef<[u8]>) -> Result<Matrix> {
    read_files(world, &[("matrix", bytes)])
}

#[track_caller]
fn assert_refused(outcome: Result<Matrix>, cause: &str) {
    let message = outcome.expect_err(cause).to_string();
    assert!(message.contains(cause) && !message.contains("\\u{"), "no {cause:?} in {message:?}");
}

/// Compares every entry of this rank's rows.
#[track_caller]
fn assert_plain(matrix: &Matrix, scale: f64, entries: u64) {
    assert_eq!((matrix.rows(), matrix.cols(), matrix.entries()), (4, 4, entries));
    for column in 0..4 {
        let found = matrix.reference_product(|other| f64::from(other == column));
        let expected = matrix.row_ids().map(|row| scale * PLAIN[row as usize][column as usize]);
        assert!(found.iter().map(|row| row.value).eq(expected), "column {column}: {found:?}");
    }
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn samples_are_read_or_named(world: &SimpleCommunicator) {
    let read = |name: &str| Matrix::read(world, &sample(name), Partition::Saved);
    for name in "petsc.bin petsc32_rhs.bin petsc64_rhs.bin hypre3 hypre3.00002 hypre_from_1.00000 \
        csr.npz csc_single_stored.npz coo.npz dia.npz dia_fortran.npz amgx_diagonal.mtx \
        amgx_rhs.mtx amgx_rhs_doc.mtx system.tar.gz"
        .split(' ')
    {
        println!("reading {name}");
        assert_plain(&read(name).unwrap(), 1.0, 11);
    }
    assert_plain(&read("bsr.npz").unwrap(), 1.0, 14);
    assert_plain(&read("doubled_int8.npz").unwrap(), 2.0, 11);
    assert_eq!(read("spd.mtx").unwrap().entries(), 4);
    for (name, cause) in [
        ("matlab.mat", "a MATLAB or Octave file. Save its matrix as Matrix Market"),
        ("petsc_matlab.m", "ascii:A.mtx:ascii_matrixmarket"),
        ("psblas.bin", "call mm_mat_write"),
        ("triplets.txt", "a list of triplets"),
        ("edges.txt", "an edge list"),
        ("complex.npz", "complex values are not supported"),
        ("vector.npz", "has 1 dimensions"),
        ("savez.npz", "not one of scipy.sparse.save_npz"),
    ] {
        assert_refused(read(name), cause);
    }
    assert_refused(self::read(world, b"PK\x03\x04"), "this zip archive is truncated");
    assert_refused(self::read(world, b"\x07\x00\x01\x02"), "a binary file of no format");
}

/// PETSc's file, with 32-bit integers and these bytes for a value. The entries are in order of rows.
fn petsc(shape: [u64; 2], entries: &Entries, value: impl Fn(f64) -> Vec<u8>) -> Vec<u8> {
    let mut lengths = vec![0; shape[0] as usize];
    entries.iter().for_each(|entry| lengths[entry.0 as usize] += 1);
    let header = [1_211_216, shape[0], shape[1], entries.len() as u64];
    let integers = header.into_iter().chain(lengths).chain(entries.iter().map(|entry| entry.1));
    let values = entries.iter().flat_map(|entry| value(entry.2));
    integers.flat_map(|integer| (integer as u32).to_be_bytes()).chain(values).collect()
}

fn double(value: f64) -> Vec<u8> {
    value.to_be_bytes().into()
}

fn plain_entries() -> Entries {
    let all = (0..16).map(|at| (at / 4, at % 4, PLAIN[at as usize / 4][at as usize % 4]));
    all.filter(|entry| entry.2 != 0.0).collect()
}

fn petsc_says_nothing_of_its_values(world: &SimpleCommunicator) {
    let file = |value: fn(f64) -> Vec<u8>| petsc([4, 4], &plain_entries(), value);
    let single = read(world, file(|value| (value as f32).to_be_bytes().into())).unwrap();
    assert_plain(&single, 1.0, 11);
    assert!(single.warnings().any(|warning| warning.contains("single precision")));
    let warned = |matrix: Matrix| matrix.warnings().any(|it| it.contains("PETSC_VIEWER_NATIVE"));
    assert_eq!(warned(read(world, gzip(file(double))).unwrap()), world.size() > 1);
    assert!(!warned(Matrix::read(world, &sample("petsc.bin"), Partition::Block).unwrap()));

    let good = file(double);
    let with =
        |at: usize, integer: i32| [&good[..at], &integer.to_be_bytes(), &good[at + 4..]].concat();
    for (bytes, cause) in [
        (file(|value| [double(value), double(0.0)].concat()), "complex"),
        (file(|_| double(f64::NAN)), "entry (0, 0), counting from 0, is NaN"),
        ([&good[..], b"more"].concat(), "the size of its values is unknown"),
        (good[..good.len() - 1].to_vec(), "truncated"),
        (with(0, 1_211_214), "starts with a vector"),
        (with(4, i32::MAX), "truncated"),
        (with(12, -1), "a dense PETSc matrix"),
        (with(16, 3), "the rows have 12 entries, but 11 are stored"),
        (with(16, -2), "a negative length"),
        (with(72, -4), "entry (3, -4), counting from 0, is out of range"),
    ] {
        assert_refused(read(world, bytes), cause);
    }
}

/// `plain.mtx` in blocks of 2 x 2, with the diagonal ones apart and then a right-hand side.
fn amgx_binary() -> Vec<u8> {
    let integers = [1_u32, 1, 0, 0, 1, 2, 2, 2, 2, 0, 1, 2, 1, 0];
    let block = |(i, j): (usize, usize)| [0, 1, 2, 3].map(|at| PLAIN[i + at / 2][j + at % 2]);
    let values = [(0, 2), (2, 0), (0, 0), (2, 2)].into_iter().flat_map(block).chain([1.0; 4]);
    let numbers =
        integers.into_iter().flat_map(u32::to_le_bytes).chain(values.flat_map(f64::to_le_bytes));
    b"%%NVAMGBinary\n".iter().copied().chain(numbers).collect()
}

fn amgx_has_blocks_and_a_separate_diagonal(world: &SimpleCommunicator) {
    assert_plain(&read(world, amgx_binary()).unwrap(), 1.0, 16);
    let head = format!("{BANNER}%%AMGX 2 2 diagonal rhs base0\n4 4 3\n1 2 -1\n2 1 -2\n3 0 0.5\n");
    let (diagonal, rhs) = ("4 -1 -2 5\n6 -1 -2 7\n", "1\n1\n1\n1\n");
    for text in [format!("{head}{diagonal}{rhs}"), format!("{head}{diagonal}4\n{rhs}")] {
        assert_plain(&read(world, gzip(&text)).unwrap(), 1.0, 11);
        assert_plain(&read(world, text.replace('\n', "\r\n")).unwrap(), 1.0, 11);
    }
    for (text, cause) in [
        (format!("{head}{rhs}{rhs}"), "need 12 numbers, but 8 follow the entries"),
        (format!("{head}0 3 1\n{diagonal}{rhs}"), "line 7: too many entries"),
        (format!("{head}x -1 -2 5\n"), "line 7: the value \"x\""),
        (head.replace("2 2 d", "3 d"), "square blocks that divide it"),
        (format!("{BANNER}%%AMGX rhs\n1 1 1\n1 1 1\n2 2 1\n"), "line 5: expected one number"),
        (format!("{BANNER}% AMGX rhs\n1 1 1\n1 1 1\n1\n"), "line 5: expected a row"),
    ] {
        assert_refused(read(world, text), cause);
    }
}

fn hypre_keeps_its_partition(world: &SimpleCommunicator) {
    let matrix = Matrix::read(world, &sample("hypre3.00000"), Partition::Saved).unwrap();
    assert_eq!(matrix.partition_name().starts_with("saved ("), world.size() == 3);
    assert!(world.size() != 3 || matrix.local_rows() == [3, 0, 1][world.rank() as usize]);
    let warnings = Vec::from_iter(matrix.warnings());
    assert_eq!(warnings.len(), usize::from(![1, 3].contains(&world.size())));
    assert!(warnings.iter().all(|warning| warning.contains("for a rank count of 3, not")));

    let piece = |number| String::from_utf8(bytes_of(&format!("hypre3.0000{number}"))).unwrap();
    let [a, b, c] = [0, 1, 2].map(piece);
    let saved = |text: &str| gzip(format!("\u{feff}\n{}", text.replace('\n', "\r\n").trim_end()));
    let packed = [("A.00000.gz", saved(&a)), ("A.00001.gz", saved(&b)), ("A.00002.gz", saved(&c))];
    assert_plain(&read_files(world, &packed).unwrap(), 1.0, 11);
    let cut_off = read(world, "0 1 0 1\n0 0 1\n").unwrap();
    assert!(cut_off.warnings().any(|warning| warning.contains("may be cut off")));

    let (stale, bad) = ("2 3 2 3\n".to_owned(), c.replace("3 0 ", "3 x "));
    let cases: [(&[_], _); 4] = [
        (&[("A.00000", &a), ("A.00002", &c)], "the piece A.00001 is missing"),
        (
            &[("A.00000", &a), ("A.00001", &b)],
            "range in a 3 x 3 matrix (in the pieces up to A.00001)",
        ),
        (&[("A.00000", &a), ("A.00001", &stale)], "A.00001 starts at row 2, but"),
        (&[("A.00000", &a), ("A.00001", &bad)], "A.00001: line 3: the index \"x\""),
    ];
    cases.into_iter().for_each(|(files, cause)| assert_refused(read_files(world, files), cause));
}

/// A rectangle with empty rows and one long one, of which each rank decodes several runs.
fn large_files_are_shared_out(world: &SimpleCommunicator) {
    let length = |row: u64| if row == 700 { 20_000 } else { row % 7 * u64::from(row > 99) };
    let row = |i| (0..length(i)).map(move |k| (i, (i + 3 * k) % 70_001, (i + k) as f64));
    let entries: Entries = (0..6000).flat_map(row).collect();
    let rows =
        (0..6000).filter(|_| world.rank() == 0).map(|i| row(i).map(|(_, j, value)| (j, value)));
    let local_cols = if world.rank() == 0 { 70_001 } else { 0 };
    let expected = Matrix::from_rows(world, local_cols, rows).unwrap().checksum();

    assert_eq!(read(world, petsc([6000, 70_001], &entries, double)).unwrap().checksum(), expected);
    let piece = |header: &str, rows: std::ops::Range<u64>| {
        let lines = rows.flat_map(row).map(|(i, j, value)| format!("{i} {j} {value:.14e}\n"));
        header.to_owned() + &String::from_iter(lines)
    };
    let first = ("A.00000", piece("0 799 0 9\n", 0..800));
    let pieces = [first, ("A.00001", piece("800 5999 10 70000\n", 800..6000))];
    assert_eq!(read_files(world, &pieces).unwrap().checksum(), expected);
}

/// No rank may panic or wait, and an archive's checksums must notice what matters.
fn damage_is_survived(world: &SimpleCommunicator, step: usize) {
    let files = ["csr.npz", "csc_single_stored.npz", "petsc64_rhs.bin"].map(bytes_of);
    for good in files.into_iter().chain([amgx_binary()]) {
        let checksum = read(world, &good).unwrap().checksum();
        for at in (0..good.len()).step_by(step) {
            let mut flipped = good.clone();
            flipped[at] ^= 1 << (at % 8);
            if let Ok(matrix) = read(world, flipped) {
                assert!(matrix.checksum() == checksum || !good.starts_with(b"PK"), "bit {at}");
            }
            if let Ok(matrix) = read(world, &good[..at]) {
                let is_doubted = matrix.warnings().any(|warning| warning.contains("cut off"));
                assert!(matrix.checksum() == checksum || is_doubted, "{at} bytes");
            }
        }
    }
}

on_ranks!(on_any_ranks, [1, 3, 4].into_iter(), Launch::new(), |world| {
    samples_are_read_or_named(world);
    petsc_says_nothing_of_its_values(world);
    amgx_has_blocks_and_a_separate_diagonal(world);
    hypre_keeps_its_partition(world);
    large_files_are_shared_out(world);
    damage_is_survived(world, if world.size() == 1 { 3 } else { 97 });
});

#[test]
fn public_samples_give_their_known_norms() {
    let folder = workspace().join("../shared/corpus/libraries");
    if !folder.exists() {
        return eprintln!("skipped: no corpus at {}", folder.display());
    }
    let check = |name| Launch::bench(2, "check --json --matrix").arg(folder.join(name)).run();
    for (name, nnz, norm) in
        [("A.00000", 16348, 7.60373088947), ("ns-real-int32-float64", 46, 7.69379259172)]
    {
        let found = check(name).json();
        assert!(found["nnz"] == nnz && (found["norm2_y"].as_f64().unwrap() - norm).abs() < 1e-10);
    }
}
