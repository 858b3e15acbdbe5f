//! Awkward distributed matrices, and a check of products on them that any device goes through.
//! All values are small integers, so every order of summing gives the same bits.

use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use spmv_core::{Backend, Matrix, Operator, Window};

pub(crate) struct Shape {
    pub(crate) name: &'static str,
    rows: u64,
    cols: u64,
    /// Ranks at the end that own nothing, where there are enough.
    idle_ranks: u64,
    /// The distinct columns of a row.
    columns: fn(u64) -> Vec<u64>,
}

const fn shape(name: &'static str, rows: u64, cols: u64, columns: fn(u64) -> Vec<u64>) -> Shape {
    Shape { name, rows, cols, idle_ranks: 0, columns }
}

/// Shapes that try the exchange.
pub(crate) const TRAFFIC: [Shape; 6] = [
    shape("nothing", 0, 0, |_| vec![]),
    shape("one way", 90, 90, |row| if row < 3 { vec![row] } else { vec![row % 3, row] }),
    shape("a rank without neighbours", 90, 90, |row| vec![if row < 50 { 49 - row } else { row }]),
    shape("a rank without columns", 9, 1, |_| vec![0]),
    shape("past the eager limit", 1200, 48_000, |row| (0..40).map(|k| k * 1200 + row).collect()),
    Shape {
        idle_ranks: 1,
        ..shape("a rank without rows", 70, 70, |row| vec![row, (row + 33) % 70])
    },
];

/// Shapes that try the formats.
pub(crate) const STRUCTURE: [Shape; 9] = [
    shape("nothing", 0, 0, |_| vec![]),
    shape("no entries", 40, 7, |_| vec![]),
    shape("empty rows", 333, 333, |row| if row % 3 == 1 { vec![row * 7 % 333] } else { vec![] }),
    shape("banded", 1001, 1001, |row| {
        (row.saturating_sub(4)..1001.min(row + 5)).filter(|col| (col + row) % 11 != 0).collect()
    }),
    shape("rows that share columns", 301, 3000, |row| {
        (0..9 + row / 3 % 4).map(|k| (row / 3 * 977 + k * 31) % 3000).collect()
    }),
    shape("columns past 16 bits", 200, 400_009, |row| {
        (0..4).map(|k| ((row / 2 + 1) * 77_777 * (k + 1)) % 400_009).collect()
    }),
    shape("skewed", 150, 9000, |row| {
        (0..[9000, 700, 0, 2, 255, 1, 40][row as usize % 7] / (1 + row / 7)).collect()
    }),
    shape("scattered", 100, 900_001, |row| {
        (0..3 + row % 19).map(|k| (row * 70_001 + k * 40_009) % 900_001).collect()
    }),
    shape("more steps than lanes", 41_000, 41_100, |row| (row..row + 36).collect()),
];

fn value(row: u64, column: u64) -> f64 {
    ((row * 5 + column * 3) % 7 + 1) as f64
}

/// Changes with every product. In the last, one entry is infinite, which must touch no other row.
fn x_entry(product: usize, column: u64) -> f64 {
    if product == PRODUCTS.len() - 1 && column == 0 {
        f64::INFINITY
    } else {
        ((column + 3 * product as u64) % 13) as f64 - 4.0
    }
}

/// α, β and what y holds.
const PRODUCTS: [(f64, f64, f64); 4] =
    [(1.0, 0.0, f64::NAN), (-2.0, 0.5, 6.0), (1.0, 1.0, -3.0), (3.0, 0.0, f64::INFINITY)];

/// One shape's matrix on this rank, and the right answers.
pub(crate) struct Problem {
    pub(crate) name: &'static str,
    pub(crate) matrix: Matrix,
    products: Vec<(Vec<f64>, Vec<f64>)>,
    is_late: bool,
}

impl Shape {
    fn part(&self, world: &SimpleCommunicator, len: u64) -> Range<u64> {
        let busy = (world.size() as u64).saturating_sub(self.idle_ranks).max(1);
        let start = |rank: u64| len * rank.min(busy) / busy;
        start(world.rank() as u64)..start(world.rank() as u64 + 1)
    }

    pub(crate) fn on(&self, world: &SimpleCommunicator) -> Problem {
        let (rows, cols) = (self.part(world, self.rows), self.part(world, self.cols));
        let entries =
            |row| (self.columns)(row).into_iter().map(move |column| (column, value(row, column)));
        let answer = |(product, (alpha, beta, held)): (usize, (f64, f64, f64))| {
            let sum = |row| {
                entries(row).map(|(column, value)| value * x_entry(product, column)).sum::<f64>()
            };
            let y = rows
                .clone()
                .map(|row| alpha * sum(row) + if beta == 0.0 { 0.0 } else { beta * held });
            (cols.clone().map(|column| x_entry(product, column)).collect(), y.collect())
        };
        Problem {
            name: self.name,
            matrix: Matrix::from_rows(world, cols.clone().count(), rows.clone().map(entries))
                .unwrap(),
            products: PRODUCTS.into_iter().enumerate().map(answer).collect(),
            is_late: world.rank() == 1,
        }
    }
}

impl Problem {
    /// Runs the products back to back, one rank late for the second, and only then looks at y.
    #[track_caller]
    pub(crate) fn check(&self, operator: &mut Operator, how: impl std::fmt::Debug) {
        let mut vectors: Vec<_> = (self.products.iter().zip(PRODUCTS))
            .map(|((x, y), (_, _, held))| {
                (operator.vector(x).unwrap(), operator.vector(&vec![held; y.len()]).unwrap())
            })
            .collect();
        for (product, ((x, y), (alpha, beta, _))) in vectors.iter_mut().zip(PRODUCTS).enumerate() {
            if self.is_late && product == 1 {
                sleep(Duration::from_millis(1));
            }
            operator.multiply_resident(alpha, x, beta, y).unwrap();
        }
        for (product, ((_, found), (_, expected))) in vectors.iter().zip(&self.products).enumerate()
        {
            assert!(
                found.to_vec().unwrap() == *expected,
                "wrong y in product {product} on '{}' with {how:?}",
                self.name
            );
        }
        assert_eq!(operator.damaged_peers(&vectors[PRODUCTS.len() - 1].0).unwrap(), [0; 0]);
    }

    /// The same through host slices, for one product.
    pub(crate) fn check_on_host(&self, operator: &mut Operator) {
        let ((x, expected), (alpha, beta, held)) = (&self.products[1], PRODUCTS[1]);
        let mut y = vec![held; expected.len()];
        operator.multiply(alpha, x, beta, &mut y).unwrap();
        assert!(y == *expected, "wrong y on '{}' through host slices", self.name);
    }

    /// Checks every backend with every window that `is_expected` to open, with and without overlap.
    pub(crate) fn check_backends(
        &self,
        operator: &mut Operator,
        is_expected: impl Fn(Backend, Window) -> bool,
    ) {
        for (&backend, &window) in Backend::ALL
            .iter()
            .flat_map(|backend| Window::ALL.iter().map(move |window| (backend, window)))
        {
            if window != Window::Create && !matches!(backend, Backend::Get | Backend::Put) {
                continue;
            }
            operator.set_window(window);
            let opened = operator.open(backend);
            assert_eq!(
                opened.is_ok(),
                is_expected(backend, window),
                "{backend}, {window}: {opened:?}"
            );
            if opened.is_ok() {
                for overlap in [false, true] {
                    operator.set_overlap(overlap);
                    self.check(operator, (backend, window, overlap));
                }
                operator.close().unwrap();
            }
        }
    }
}
