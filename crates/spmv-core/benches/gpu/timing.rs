//! Verifies operators, and times them in turn.

use std::time::Instant;

use spmv_core::{Gpu, GpuFormat, GpuOptions, Matrix, Operator, ReferenceRow, Result, Vector};

const ROUNDS: usize = 9;
/// Long enough that the wait at its end hardly counts.
const BLOCK_S: f64 = 5e-3;

/// A matrix, with an x and its right product.
pub(crate) struct Problem {
    matrix: Matrix,
    x: Vec<f64>,
    expected: Vec<ReferenceRow>,
}

/// An operator and the vectors that it is timed on.
pub(crate) struct Candidate {
    operator: Operator,
    x: Vector,
    y: Vector,
}

/// Medians.
pub(crate) struct CgTimes {
    pub(crate) iteration_s: f64,
    /// Of vectors so short that only the launches and the wait count.
    pub(crate) short_dot_s: f64,
}

impl Problem {
    pub(crate) fn new(matrix: Matrix) -> Self {
        let x_entry = |column: u64| 1.0 + (column % 17) as f64;
        let x = matrix.column_ids().map(x_entry).collect();
        Self { expected: matrix.reference_product(x_entry), x, matrix }
    }

    pub(crate) fn convert(&self, gpu: &Gpu, format: GpuFormat) -> Result<Candidate> {
        let mut options = GpuOptions::default();
        options.format = format;
        let operator = Operator::on_gpu(&self.matrix, gpu, options)?;
        let y = operator.vector(&vec![0.0; self.expected.len()])?;
        Ok(Candidate { x: operator.vector(&self.x)?, y, operator })
    }

    pub(crate) fn verified(
        &self,
        mut candidate: Candidate,
        format: GpuFormat,
    ) -> std::result::Result<Candidate, Box<dyn std::error::Error>> {
        candidate.time(1)?;
        let is_right =
            |(y, row): (f64, &ReferenceRow)| (y - row.value).abs() <= 1e-11 * row.magnitude;
        match candidate.y.to_vec()?.into_iter().zip(&self.expected).all(is_right) {
            true => Ok(candidate),
            false => Err(format!("{format} gives a wrong product").into()),
        }
    }
}

impl Candidate {
    pub(crate) fn description(&self) -> &str {
        &self.operator.storage().description
    }

    /// The least that a product moves: the stored matrix, and x and y once.
    pub(crate) fn bytes(&self) -> f64 {
        (self.operator.storage().bytes + size_of::<f64>() * (self.x.len() + self.y.len())) as f64
    }

    /// Times the calls of one iteration of CG with Jacobi. The scalars are fixed, so that the
    /// matrix need not be positive definite and no value grows.
    pub(crate) fn time_cg(&mut self) -> Result<CgTimes> {
        let (a, ones) = (&mut self.operator, vec![1.0; self.x.len()]);
        let (ops, jacobi, short) = (a.vector_ops()?, a.vector(&ones)?, a.vector(&[1.0; 1000])?);
        let (mut residual, mut direction, mut solution) =
            (a.vector(&ones)?, a.vector(&ones)?, a.vector(&ones)?);
        let iteration_s = median_time(|| {
            a.multiply_resident(1.0, &direction, 0.0, &mut self.y)?;
            ops.dot(&direction, &self.y)?;
            ops.axpy_dots(-1e-9, &self.y, Some(&jacobi), &mut residual)?;
            ops.cg_update(1e-9, 0.5, Some(&jacobi), &residual, &mut direction, &mut solution)
        })?;
        let short_dot_s = median_time(|| ops.dot(&short, &short).map(drop))?;
        Ok(CgTimes { iteration_s, short_dot_s })
    }

    /// The seconds of a product, in a block of so many.
    fn time(&mut self, products: u32) -> Result<f64> {
        let began = Instant::now();
        for _ in 0..products {
            self.operator.multiply_resident(1.0, &self.x, 0.0, &mut self.y)?;
        }
        self.operator.synchronize()?;
        Ok(began.elapsed().as_secs_f64() / f64::from(products))
    }
}

/// The median seconds of each one's product, over rounds in which they take turns to go first.
pub(crate) fn median_times(candidates: &mut [&mut Candidate]) -> Result<Vec<f64>> {
    let block = |it: &mut &mut Candidate| Ok((BLOCK_S / it.time(1)?).ceil() as u32);
    let blocks = candidates.iter_mut().map(block).collect::<Result<Vec<_>>>()?;
    let mut samples = vec![Vec::new(); candidates.len()];
    for round in 0..ROUNDS {
        for turn in (0..blocks.len()).map(|turn| (round + turn) % blocks.len()) {
            samples[turn].push(candidates[turn].time(blocks[turn])?);
        }
    }
    Ok(samples.into_iter().map(median).collect())
}

/// For work that waits for the device by itself.
fn median_time(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut samples = Vec::new();
    for _ in 0..3 * ROUNDS {
        let began = Instant::now();
        work()?;
        samples.push(began.elapsed().as_secs_f64());
    }
    Ok(median(samples))
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
