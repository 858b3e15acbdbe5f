//! Checks products against the plain sequential one, with an x that changes.

use anyhow::Result;
use spmv_core::{Matrix, Operator, ReferenceRow};

use crate::world::World;
use crate::{terminal, watchdog};

/// Relative to a row's sum of absolute terms. Rounding stays far below it, a wrong term far above.
const TOLERANCE: f64 = 1e-11;
/// α, β and what y holds beforehand. Three in a row reach both of a backend's alternating buffers.
const CASES: [(f64, f64, f64); 3] =
    [(1.0, 0.0, f64::NAN), (-0.5, 0.0, f64::INFINITY), (2.0, 0.5, 0.0)];

/// Entry `column` of the x with this number: between 0.5 and 1.5, and the same on every rank.
pub(crate) fn x_entry(number: u64, column: u64) -> f64 {
    0.5 + fastrand::Rng::with_seed(column.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ number).f64()
}

/// This rank's part of that x.
pub(crate) fn x_vector(matrix: &Matrix, number: u64) -> Vec<f64> {
    matrix.column_ids().map(|column| x_entry(number, column)).collect()
}

/// The largest difference between `y` and `alpha` times the reference, relative as [`TOLERANCE`] is.
pub(crate) fn difference(y: &[f64], alpha: f64, reference: &[ReferenceRow]) -> f64 {
    let row =
        |(&found, expected): (&f64, &ReferenceRow)| match (found - alpha * expected.value).abs() {
            0.0 => 0.0,
            // Where terms overflow, the order of summing decides what comes out.
            _ if !(alpha * expected.magnitude).is_finite() => 0.0,
            gap if gap.is_nan() => f64::MAX,
            gap => (gap / (alpha.abs() * expected.magnitude).max(f64::MIN_POSITIVE)).min(f64::MAX),
        };
    y.iter().zip(reference).map(row).fold(0.0, f64::max)
}

/// Why a product with this difference is wrong, if it is.
pub(crate) fn mismatch(difference: f64) -> Option<String> {
    (difference > TOLERANCE).then(|| {
        format!("wrong result: it differs from the reference by {difference:.1e} of a row's terms")
    })
}

pub(crate) struct Verifier {
    /// x and the reference for each of [`CASES`].
    expected: Vec<(Vec<f64>, Vec<ReferenceRow>)>,
}

impl Verifier {
    /// The vectors like x and like y that it keeps. A reference has two numbers a row.
    pub(crate) const VECTORS_KEPT: [usize; 2] = [CASES.len(), 2 * CASES.len()];
    /// Those that a check needs besides, with a copy of each kind on its way to or from the device.
    pub(crate) const VECTORS_USED: [usize; 2] = [CASES.len() + 1; 2];

    /// Uses the vectors numbered from 1, so that number 0 differs from all of them.
    pub(crate) fn new(matrix: &Matrix) -> Self {
        let case = |number| {
            (x_vector(matrix, number), matrix.reference_product(|column| x_entry(number, column)))
        };
        Self { expected: (1..=CASES.len() as u64).map(case).collect() }
    }

    /// Collective. Says so if the terms of some rows overflow, because any result passes there.
    pub(crate) fn warn_of_overflow(&self, world: &World) {
        let overflows = |row: usize| {
            let mut cases = self.expected.iter().zip(CASES);
            cases.any(|((_, rows), (alpha, ..))| !(alpha * rows[row].magnitude).is_finite())
        };
        let rows =
            world.sum((0..self.expected[0].1.len()).filter(|&row| overflows(row)).count() as u64);
        if rows > 0 {
            let text =
                format!("{rows} of the matrix's rows overflow a double, and cannot be verified");
            terminal::warn(world, text);
        }
    }

    /// Collective. The largest [`difference`] on any rank.
    pub(crate) fn check(&self, world: &World, operator: &mut Operator) -> Result<f64> {
        let cases = || self.expected.iter().zip(CASES);
        let vectors = cases().map(|((x, reference), (_, _, held))| {
            Ok((operator.vector(x)?, operator.vector(&vec![held; reference.len()])?))
        });
        let mut vectors: Vec<_> = world.agree(vectors.collect())?;
        // Nothing is read back in between: waiting for the device would hide a missing wait.
        for ((x, y), (alpha, beta, _)) in vectors.iter_mut().zip(CASES) {
            watchdog::product(|| operator.multiply_resident(alpha, x, beta, y))?;
        }
        let mut worst = 0.0_f64;
        for (((_, reference), (alpha, ..)), (_, y)) in cases().zip(&vectors) {
            worst = worst.max(difference(&y.to_vec()?, alpha, reference));
        }
        Ok(world.max(worst))
    }
}
