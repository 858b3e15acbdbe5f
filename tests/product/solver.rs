//! What a solver needs beside the product: CSR arrays, new values, the transpose, the diagonal and
//! operations on vectors. All numbers are small integers, so every order of summing gives the same bits.

use std::ops::Range;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use spmv_core::{Backend, Cpu, CpuFormat, ErrorKind, Matrix, Operator, Partition};

use crate::launch::{Launch, on_ranks};

/// Uneven parts of `len`. Of three ranks, the second has none.
fn part(world: &SimpleCommunicator, len: u64) -> Range<u64> {
    let cuts: &[u64] = [&[0, 8][..], &[0, 3, 8], &[0, 5, 5, 8]][world.size() as usize - 1];
    let rank = world.rank() as usize;
    len * cuts[rank] / 8..len * cuts[rank + 1] / 8
}

struct Pattern {
    rows: u64,
    cols: u64,
    columns: fn(u64) -> Vec<u64>,
}

const PATTERNS: [Pattern; 3] = [
    // Nodes of three unknowns, sorted and symmetric.
    Pattern {
        rows: 300,
        cols: 300,
        columns: |row| {
            (0..300).filter(|col| [0, 1, 7].contains(&(row / 3).abs_diff(col / 3))).collect()
        },
    },
    // Unsorted, with repeats in some rows.
    Pattern {
        rows: 90,
        cols: 50,
        columns: |row| {
            (0..row % 7)
                .map(|k| (row + k * k * 23) % 50)
                .chain((row % 9 == 1).then_some(row % 50))
                .collect()
        },
    },
    // The diagonal first, as hypre has it.
    Pattern { rows: 70, cols: 70, columns: |row| vec![row, (row + 69) % 70, (row + 35) % 70] },
];

/// Symmetric in the first two steps.
fn value(step: u64, row: u64, column: u64) -> f64 {
    ((row * if step < 2 { 1 } else { 4 } + column + step) % 7) as f64 - 2.0
}

fn x_entry(index: u64) -> f64 {
    (index % 5) as f64 - 1.0
}

impl Pattern {
    fn entries(&self, rows: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        rows.flat_map(|row| (self.columns)(row).into_iter().map(move |column| (row, column)))
    }

    /// The sum of the terms that `place` puts on each of `wanted`.
    fn sums(&self, wanted: Range<u64>, place: impl Fn(u64, u64) -> (u64, f64)) -> Vec<f64> {
        let mut sums = vec![0.0; self.rows.max(self.cols) as usize];
        for (at, term) in self.entries(0..self.rows).map(|(row, column)| place(row, column)) {
            sums[at as usize] += term;
        }
        sums[wanted.start as usize..wanted.end as usize].to_vec()
    }
}

fn product(a: &mut Operator, matrix: &Matrix) -> Vec<f64> {
    let (x, mut y) =
        (Vec::from_iter(matrix.column_ids().map(x_entry)), vec![0.0; matrix.local_rows()]);
    a.multiply(1.0, &x, 0.0, &mut y).unwrap();
    y
}

pub(crate) fn check_new_values(world: &SimpleCommunicator, convert: impl Fn(&Matrix) -> Operator) {
    for pattern in PATTERNS {
        let (rows, cols) = (part(world, pattern.rows), part(world, pattern.cols));
        let values =
            |step| Vec::from_iter(pattern.entries(rows.clone()).map(|(i, j)| value(step, i, j)));
        let offsets: Vec<_> = (rows.start..=rows.end)
            .map(|end| pattern.entries(rows.start..end).count() as i32)
            .collect();
        let columns =
            Vec::from_iter(pattern.entries(rows.clone()).map(|(_, column)| column as i64));
        let mut matrix =
            Matrix::from_csr(world, cols.clone().count(), &offsets, &columns, &values(0)).unwrap();
        let mut transpose = matrix.transposed().unwrap();
        let (mut a, mut at) = (convert(&matrix), convert(&transpose));
        a.open(Backend::Put).unwrap();
        for step in 0..4 {
            if step > 0 {
                for (matrix, a) in [(&mut matrix, &mut a), (&mut transpose, &mut at)] {
                    matrix.set_values(&values(step)).unwrap();
                    a.update_values(matrix).unwrap();
                }
            }
            let expected = pattern.sums(rows.clone(), |i, j| (i, value(step, i, j) * x_entry(j)));
            assert_eq!(product(&mut a, &matrix), expected, "step {step}");
            let expected = pattern.sums(cols.clone(), |i, j| (j, value(step, i, j) * x_entry(i)));
            assert_eq!(product(&mut at, &transpose), expected, "transposed, step {step}");
            let expected =
                pattern.sums(rows.clone(), |i, j| (i, value(step, i, j) * f64::from(i == j)));
            assert_eq!(matrix.diagonal(), expected, "diagonal, step {step}");
        }
        a.close().unwrap();
    }
}

/// Any operator will do, since vectors need not have its lengths.
pub(crate) fn check_vector_ops(world: &SimpleCommunicator, a: &Operator, len: u64) {
    let (ops, own) = (a.vector_ops().unwrap(), part(world, len));
    let local = |entry: &dyn Fn(u64) -> f64| Vec::from_iter(own.clone().map(entry));
    let vector = |entry: &dyn Fn(u64) -> f64| a.vector(&local(entry)).unwrap();
    let sum = |term: &dyn Fn(u64) -> f64| (0..len).map(term).sum::<f64>();
    let (x, y, w) = (x_entry, |i| (i % 3) as f64, |i| (1 + i % 4) as f64);

    assert_eq!(ops.dot(&vector(&x), &vector(&y)).unwrap(), sum(&|i| x(i) * y(i)));
    for scale in [1.0, 2_f64.powi(900), 2_f64.powi(-1040)] {
        let norm = ops.norm(&vector(&|i| scale * x(i))).unwrap();
        assert_eq!(norm, scale * sum(&|i| x(i) * x(i)).sqrt());
    }
    let mut out = vector(&|_| f64::NAN);
    ops.axpby(2.0, &vector(&y), 0.0, &mut out).unwrap();
    ops.axpby(3.0, &vector(&x), -1.0, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), local(&|i| 3.0 * x(i) - 2.0 * y(i)));
    ops.pointwise(&vector(&x), &vector(&w), &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), local(&|i| x(i) * w(i)));

    for weights in [Some(&vector(&w)), None] {
        let (w, new) = (|i| weights.map_or(1.0, |_| w(i)), |i| y(i) - 2.0 * x(i));
        let mut r = vector(&y);
        let dots = ops.axpy_dots(-2.0, &vector(&x), weights, &mut r).unwrap();
        assert_eq!(dots, [sum(&|i| new(i) * new(i)), sum(&|i| new(i) * w(i) * new(i))]);
        let (mut p, mut solution) = (vector(&x), vector(&y));
        ops.cg_update(3.0, 0.5, weights, &r, &mut p, &mut solution).unwrap();
        assert_eq!(solution.to_vec().unwrap(), local(&|i| y(i) + 3.0 * x(i)));
        assert_eq!(p.to_vec().unwrap(), local(&|i| w(i) * new(i) + 0.5 * x(i)));
    }
}

pub(crate) fn any_matrix(world: &SimpleCommunicator) -> Matrix {
    Matrix::generate(world, &"laplacian:3".parse().unwrap(), Partition::Block).unwrap()
}

fn on_threads(matrix: &Matrix, threads: usize) -> Operator {
    Operator::on_cpu(matrix, &Cpu::new(threads).unwrap(), CpuFormat::Auto).unwrap()
}

on_ranks!(
    new_values_reach_the_product_the_transpose_and_the_diagonal,
    1..=3,
    Launch::new(),
    |world| {
        let cpu = Cpu::new(1).unwrap();
        for &format in CpuFormat::ALL {
            check_new_values(world, |matrix| Operator::on_cpu(matrix, &cpu, format).unwrap());
        }
    }
);

on_ranks!(vector_operations_are_right_and_alike_on_any_threads, 1..=3, Launch::new(), |world| {
    let matrix = any_matrix(world);
    let dots = [1, 3].map(|threads| {
        let a = on_threads(&matrix, threads);
        [0, 1, 100_003].into_iter().for_each(|len| check_vector_ops(world, &a, len));
        let x = a.vector(&Vec::from_iter((0..70_001).map(|i| f64::from(i).sin()))).unwrap();
        a.vector_ops().unwrap().dot(&x, &x).unwrap()
    });
    assert_eq!(dots[0].to_bits(), dots[1].to_bits());
});

on_ranks!(
    a_partitioned_matrix_transposes_in_its_sources_numbering,
    3..=3,
    Launch::new(),
    |world| {
        let generate = |partition| Matrix::generate(world, &"rmat:500".parse().unwrap(), partition);
        let (block, mut graph) =
            (generate(Partition::Block).unwrap(), generate(Partition::Graph).unwrap());
        let transpose = graph.transposed().unwrap();
        assert_eq!(transpose.checksum(), block.transposed().unwrap().checksum());
        assert_ne!(transpose.checksum(), block.checksum());
        assert_eq!(transpose.transposed().unwrap().checksum(), block.checksum());
        assert_eq!(transpose.diagonal(), graph.diagonal());
        let found = product(&mut on_threads(&transpose, 1), &transpose);
        for (found, expected) in found.iter().zip(transpose.reference_product(x_entry)) {
            assert!((found - expected.value).abs() <= 1e-13 * expected.magnitude);
        }
        let refusal = graph.set_values(&vec![1.0; graph.local_entries()]).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Unsupported);
    }
);

on_ranks!(one_ranks_bad_arrays_are_an_error_on_all, 2..=2, Launch::new(), |world| {
    let good: (&[i32], &[i32]) = (&[0, 1, 2], &[0, 3]);
    let cases: [(&[i32], &[i32], &str); 7] = [
        (&[], &[0, 3], "no row offsets"),
        (&[1, 2, 3], &[0, 3], "run from 1 to 3, and not from 0 to 2"),
        (&[0, 3, 2], &[0, 3], "local row 0 runs from offset 0 to 3"),
        (&[0, -1, 2], &[0, 3], "local row 0 runs from offset 0 to -1"),
        (&[0, 1, 2], &[0], "1 columns came with 2 values"),
        (&[0, 1, 2], &[0, -3], "local row 1 has column -3"),
        (&[0, 1, 2], &[0, 4], "local row 1 has column 4"),
    ];
    let make = |(offsets, columns)| Matrix::from_csr(world, 2, offsets, columns, &[1.0, 2.0]);
    for (offsets, columns, cause) in cases {
        let error = make(if world.rank() == 1 { (offsets, columns) } else { good }).unwrap_err();
        assert!(error.cause().contains(cause) && error.cause().ends_with("(on rank 1)"), "{error}");
    }
    let mut matrix = make(good).unwrap();
    let before = matrix.diagonal();
    let error = matrix.set_values(&[7.0; 3][..2 + world.rank() as usize]).unwrap_err();
    assert!(error.cause().starts_with("3 values were given for 2") && matrix.diagonal() == before);
    let error = on_threads(&matrix, 1).update_values(&make(good).unwrap()).unwrap_err();
    assert!(error.cause().contains("another matrix"));
});

on_ranks!(new_values_are_saved, 1..=1, Launch::new(), |world| {
    let (mut matrix, folder) = (any_matrix(world), crate::launch::scratch());
    matrix.set_values(&vec![2.5; matrix.local_entries()]).unwrap();
    let path = folder.path().join("matrix.bin");
    matrix.save_binary(&path).unwrap();
    assert_eq!(Matrix::read(world, &path, Partition::Block).unwrap().diagonal(), [2.5; 27]);
});
