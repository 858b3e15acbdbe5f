//! Every layout on every instruction set, against the textbook's loops.

use std::collections::BTreeMap;

use super::*;
use crate::csr::Csr;
use crate::format::cpu::samples::{around, awkward, hash, matrix, mesh, scalar_mesh, skewed};

const STRUCTURES: [Structure; 3] = [Structure::Diagonals, Structure::Nodes, Structure::Irregular];

/// The square part of each awkward shape and a few more, with a diagonal that dominates.
fn shapes() -> Vec<(&'static str, Csr)> {
    let mut shapes = awkward();
    shapes.push(("far diagonals alone", matrix(203, 203, |row| around(row, &[32, 70]))));
    shapes.push(("wide stencil", skewed(matrix(333, 333, |row| around(row, &[1, 32, 33, 100])))));
    shapes.push(("several windows", skewed(scalar_mesh(4500, 300))));
    shapes.into_iter().map(|(name, csr)| (name, dominant(&csr))).collect()
}

fn dominant(csr: &Csr) -> Csr {
    let mut square = Csr::new(csr.rows());
    for row in 0..csr.rows() {
        let (columns, values) = csr.row(row);
        let mut entries = BTreeMap::from_iter(columns.iter().copied().zip(values.iter().copied()));
        entries.retain(|&column, _| (column as usize) < csr.rows());
        entries.insert(row as u32, 1.0 + columns.len() as f64);
        square.push_row(entries);
    }
    square
}

fn noise(len: usize, seed: usize) -> Vec<f64> {
    (0..len).map(|row| (hash(row, seed) % 200) as f64 / 100.0 - 1.0).collect()
}

fn assert_close(name: &str, got: &[f64], expected: &[f64]) {
    for (row, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!((got - expected).abs() < 1e-12, "{name}: row {row} is {got}, not {expected}");
    }
}

fn calls(omegas: &[f64]) -> Vec<Sor> {
    let mut calls = Vec::new();
    for &omega in omegas {
        for (forward, backward) in [(true, false), (false, true), (true, true)] {
            for (starts_from_zero, iterations) in [(true, 1), (true, 2), (false, 1)] {
                calls.push(Sor { omega, forward, backward, starts_from_zero, iterations });
            }
        }
    }
    calls
}

/// SOR over `nodes`. A node of several rows is solved by Gauss-Seidel steps until it has settled.
fn plain_sor(csr: &Csr, nodes: &[std::ops::Range<usize>], sor: Sor, b: &[f64], x: &mut [f64]) {
    let mut relax = |node: &std::ops::Range<usize>| {
        for _ in 0..if node.len() > 1 { 40 } else { 1 } {
            for row in node.clone() {
                let (columns, values) = csr.row(row);
                let diagonal = values[columns.binary_search(&(row as u32)).unwrap()];
                let residual = b[row] - csr.terms(row, |column| x[column]).sum::<f64>();
                x[row] += sor.omega * residual / diagonal;
            }
        }
    };
    for _ in 0..sor.iterations {
        if sor.forward {
            nodes.iter().for_each(&mut relax);
        }
        if sor.backward {
            nodes.iter().rev().for_each(&mut relax);
        }
    }
}

fn assert_relaxes(
    name: &str,
    sweeps: &[Sweeps],
    csr: &Csr,
    nodes: &[std::ops::Range<usize>],
    sor: Sor,
) {
    let (b, guess) = (noise(csr.rows(), 1), noise(csr.rows(), 2));
    let mut expected = if sor.starts_from_zero { vec![0.0; b.len()] } else { guess.clone() };
    plain_sor(csr, nodes, sor, &b, &mut expected);
    for sweeps in sweeps {
        let mut x = if sor.starts_from_zero { vec![f64::NAN; b.len()] } else { guess.clone() };
        sweeps.relax(&csr.values, sor, &b, &mut x);
        assert_close(&format!("{name}, {}, {sor:?}", sweeps.describe()), &x, &expected);
    }
}

fn every_layout(split: &Split) -> Vec<Sweeps> {
    let of_isa =
        |isa| STRUCTURES.map(|structure| Sweeps::with_structure(split, structure, isa).unwrap());
    Isa::available().flat_map(of_isa).collect()
}

#[test]
fn sor_agrees_with_the_plain_loop_after_new_values_too() {
    for (name, first) in shapes() {
        let mut sweeps = every_layout(&Split::of_matrix(&first.view()).unwrap());
        let csr = dominant(&skewed(first));
        let split = Split::of_matrix(&csr.view()).unwrap();
        sweeps.iter_mut().for_each(|sweeps| sweeps.update(&split).unwrap());
        let rows = Vec::from_iter((0..csr.rows()).map(|row| row..row + 1));
        for sor in calls(&[1.0, 1.3]) {
            assert_relaxes(name, &sweeps, &csr, &rows, sor);
        }
    }
}

#[test]
fn the_block_method_solves_each_node_exactly() {
    let height = |node| 1 + hash(node, 0) % 5;
    let csr = dominant(&skewed(mesh(40, height)));
    let heights = Vec::from_iter((0..40).map(height));
    let nodes = Vec::from_iter(
        (0..40).map(|node| heights[..node].iter().sum()..heights[..=node].iter().sum()),
    );
    let split = Split::of_matrix(&csr.view()).unwrap();
    let sweeps = [Sweeps::by_blocks(&split, &heights).unwrap()];
    for sor in calls(&[1.0]) {
        assert_relaxes("nodes", &sweeps, &csr, &nodes, sor);
    }
    assert!(Sweeps::by_blocks(&split, &vec![2; csr.rows() / 2]).is_err());
}

#[test]
fn a_block_with_zeros_on_its_diagonal_is_pivoted_and_a_singular_one_refused() {
    let mut csr = matrix(2, 2, |_| 0..2);
    csr.values = vec![0.0, 2.0, 4.0, 0.0];
    let sor = calls(&[1.0])[0];
    let mut x = [0.0; 2];
    let split = Split::of_matrix(&csr.view()).unwrap();
    Sweeps::by_blocks(&split, &[2]).unwrap().relax(&csr.values, sor, &[6.0, 4.0], &mut x);
    assert_eq!(x, [1.0, 3.0]);
    assert!(Sweeps::new(&split).is_err());
    csr.values = vec![1.0, 2.0, 2.0, 4.0];
    assert!(Sweeps::by_blocks(&Split::of_matrix(&csr.view()).unwrap(), &[2]).is_err());
}

#[test]
fn a_solve_undoes_the_product_with_both_factors() {
    for (name, csr) in shapes() {
        // The matrix's own triangles serve as factors, with L scaled to stay well conditioned.
        let (rows, solution) = (csr.rows(), noise(csr.rows(), 3));
        let entries = |row: usize| {
            csr.span(row..row + 1).map(|entry| (csr.columns[entry], csr.values[entry]))
        };
        let lower = |row: usize| {
            let below = entries(row).filter(move |&(column, _)| (column as usize) < row);
            below.map(move |(column, value)| (column, value / entries(row).len() as f64))
        };
        let upper = |row: usize| entries(row).filter(move |&(column, _)| column as usize >= row);
        let times = |x: &[f64], (column, value): (u32, f64)| value * x[column as usize];
        let y = Vec::from_iter(
            (0..rows).map(|row| upper(row).map(|it| times(&solution, it)).sum::<f64>()),
        );
        let b = Vec::from_iter(
            (0..rows).map(|row| y[row] + lower(row).map(|it| times(&y, it)).sum::<f64>()),
        );

        let mut factors = Csr::new(rows);
        (0..rows).for_each(|row| factors.push_row(lower(row)));
        for row in (0..rows).rev() {
            let pivot = upper(row).take(1).map(|(column, value)| (column, value.recip()));
            factors.push_row(upper(row).skip(1).chain(pivot));
        }
        let pivots = factors.starts[rows..].iter().rev().map(|end| end.wrapping_sub(1)).collect();
        let split =
            Split::of_factors(&factors.starts[..=rows], pivots, &factors.columns, &factors.values)
                .unwrap();
        for sweeps in every_layout(&split) {
            let (mut x, mut in_place) = (vec![f64::NAN; rows], b.clone());
            sweeps.solve(&factors.values, Some(&b), &mut x);
            sweeps.solve(&factors.values, None, &mut in_place);
            assert_close(&format!("{name}, {}", sweeps.describe()), &x, &solution);
            assert_eq!(x, in_place);
        }
    }
}

#[test]
fn each_structure_is_recognised_and_gets_its_layout() {
    for (csr, structure, layout) in [
        (
            matrix(900, 900, |row| around(row, &[0, 1, 40, 100])),
            Structure::Diagonals,
            "two triangles",
        ),
        (mesh(300, |_| 3), Structure::Nodes, "an index"),
        (scalar_mesh(900, 20), Structure::Irregular, "slices"),
    ] {
        let split = Split::of_matrix(&csr.view()).unwrap();
        assert_eq!(Structure::of(&split), structure);
        assert!(Sweeps::new(&split).unwrap().describe().starts_with(layout));
    }
}
