//! Awkward matrices that every format goes through, and the check they must pass.

use std::collections::BTreeSet;

use crate::csr::Csr;

/// Seeded noise.
pub(crate) fn hash(a: usize, b: usize) -> usize {
    let mixed = ((a as u64) << 32 ^ b as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 33) as usize
}

/// Noise between -1 and 1, never 0.
fn noise(a: usize, b: usize) -> f64 {
    ((hash(a, b) % 2000) as f64 - 999.5) / 1000.0
}

/// A matrix with the columns `pattern(row)`, less those out of range. Its values are symmetric
/// wherever its pattern is.
pub(crate) fn matrix<P>(rows: usize, cols: usize, pattern: impl Fn(usize) -> P) -> Csr
where
    P: IntoIterator<Item = usize>,
{
    let mut csr = Csr::new(cols);
    for row in 0..rows {
        let columns: BTreeSet<_> = pattern(row).into_iter().filter(|&col| col < cols).collect();
        csr.push_row(
            columns.into_iter().map(|col| (col as u32, noise(row.min(col), row.max(col)))),
        );
    }
    csr
}

/// The same pattern with values that are not symmetric.
pub(crate) fn skewed(mut csr: Csr) -> Csr {
    csr.values = (0..csr.entries()).map(|entry| noise(entry, 0)).collect();
    csr
}

/// The places at each distance before and after `center`.
pub(crate) fn around(center: usize, distances: &[usize]) -> Vec<usize> {
    distances.iter().flat_map(|&d| [center.wrapping_sub(d), center + d]).collect()
}

/// A symmetric finite-element matrix whose nodes have `unknowns(node)` rows each.
pub(crate) fn mesh(nodes: usize, unknowns: impl Fn(usize) -> usize) -> Csr {
    let node_of: Vec<_> = (0..nodes).flat_map(|node| vec![node; unknowns(node)]).collect();
    let rows_of =
        |node| node_of.partition_point(|&n| n < node)..node_of.partition_point(|&n| n <= node);
    matrix(node_of.len(), node_of.len(), |row| {
        let node = node_of[row];
        let near = around(node, &[0, 1, 3, 7, 8, 12, 20]).into_iter();
        near.filter(move |&other| {
            other == node || !hash(node.min(other), node.max(other)).is_multiple_of(3)
        })
        .flat_map(rows_of)
    })
}

/// A symmetric mesh with about 15 entries a row, on no diagonals. They lie near the row, and near
/// `band` before and after it.
pub(crate) fn scalar_mesh(rows: usize, band: usize) -> Csr {
    let mut columns = Vec::from_iter((0..rows).map(|row| vec![row]));
    for (row, link) in (0..rows).flat_map(|row| (0..7).map(move |link| (row, link))) {
        let other = row + hash(row, link) % 100 + link % 2 * band;
        if other < rows {
            columns[row].push(other);
            columns[other].push(row);
        }
    }
    matrix(rows, rows, |row| columns[row].clone())
}

/// Named shapes. A sample of `n` rows and columns is the same on every call.
pub(crate) fn awkward() -> Vec<(&'static str, Csr)> {
    let scattered = |rows, cols, most: usize| {
        matrix(rows, cols, |row| (0..hash(row, 0) % most).map(move |k| hash(row, k + 1) % cols))
    };
    let stencil = matrix(333, 333, |row| around(row, &[0, 1, 9, 70]));
    let with_strays = matrix(400, 400, |row| {
        around(row, &[0, 1, 2, 40])
            .into_iter()
            .chain((row.min(399 - row) % 9 == 0).then_some(399 - row))
    });
    vec![
        ("0 by 0", Csr::new(0)),
        ("no rows", Csr::new(5)),
        ("no columns", matrix(5, 0, |_| [])),
        ("no entries", matrix(70, 70, |_| [])),
        ("1 by 1", matrix(1, 1, |_| [0])),
        ("diagonal", matrix(65, 65, |row| [row])),
        ("anti-diagonal", matrix(97, 97, |row| [96 - row])),
        ("empty rows", matrix(130, 130, |row| if row % 50 < 40 { 0..0 } else { row - 9..row })),
        ("one dense row", matrix(100, 300, |row| if row == 37 { 0..300 } else { row..row + 1 })),
        ("one dense column", matrix(100, 1, |_| [0])),
        ("arrow", matrix(150, 150, |row| if row == 0 { (0..150).collect() } else { vec![0, row] })),
        ("dense", matrix(37, 37, |_| 0..37)),
        ("tall band", matrix(200, 90, |row| around(row, &[0, 1, 30]))),
        ("wide band", matrix(90, 200, |row| around(row, &[0, 1, 30]))),
        ("stencil", skewed(stencil.clone())),
        ("symmetric stencil", stencil),
        ("stencil with strays", skewed(with_strays.clone())),
        ("symmetric stencil with strays", with_strays),
        ("3 unknowns a node", skewed(mesh(50, |_| 3))),
        ("symmetric, 3 unknowns a node", mesh(50, |_| 3)),
        ("symmetric, 1 to 9 unknowns a node", mesh(40, |node| 1 + hash(node, 0) % 9)),
        ("symmetric scalar mesh", scalar_mesh(900, 20)),
        ("symmetric, with a dense row", {
            let ring = |row| around(row, &[0, 2, 5, 9, 14, 20]).into_iter().chain([150]);
            matrix(151, 151, |row| {
                if row == 150 { (0..151).collect() } else { Vec::from_iter(ring(row)) }
            })
        }),
        ("scattered", scattered(300, 300, 12)),
        ("scattered past 16 bits", scattered(100, 140_000, 40)),
    ]
}

/// Checks `multiply(α, x, β, y)` against the sequential product: for several α and β, with NaN in
/// a y that is to be ignored, and with infinities and NaN in x, which must reach only their rows.
pub(crate) fn assert_multiplies(
    name: &str,
    csr: &Csr,
    mut multiply: impl FnMut(f64, &[f64], f64, &mut [f64]),
) {
    let finite: Vec<f64> = (0..csr.cols).map(|col| noise(col, 1)).collect();
    let mut poisoned = finite.clone();
    poisoned.iter_mut().step_by(61).for_each(|x| *x = f64::INFINITY);
    poisoned.last_mut().into_iter().for_each(|x| *x = f64::NAN);
    let cases =
        [(1.0, &finite, 0.0), (-0.5, &finite, 1.0), (2.0, &finite, -3.0), (1.5, &poisoned, 0.0)];
    for (alpha, x, beta) in cases {
        let before = |row| if beta == 0.0 { f64::NAN } else { noise(row, 2) };
        let mut y: Vec<f64> = (0..csr.rows()).map(before).collect();
        multiply(alpha, x, beta, &mut y);
        for (row, &got) in y.iter().enumerate() {
            let expected = alpha * csr.terms(row, |col| x[col]).sum::<f64>() + beta * noise(row, 2);
            let close = (got - expected).abs() <= 1e-14 * (csr.row_len(row) + 1) as f64;
            assert!(
                close || got == expected || (got.is_nan() && expected.is_nan()),
                "{name}, α = {alpha}, β = {beta}: row {row} is {got}, not {expected}"
            );
        }
    }
}
