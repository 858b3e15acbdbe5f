//! The operations on vectors, on host threads.
//!
//! Vectors are cut into blocks of a fixed length, whose sums are added in order. So the bits do not
//! depend on which thread takes a block, or when.

use std::ops::Range;
use std::rc::Rc;

use tracing::info_span;

use super::interface::VectorKernels;
use super::vector::Vector;
use crate::error::Result;
use crate::format::buffer::Buffer;
use crate::pool::ThreadPool;

const BLOCK: usize = 1 << 13;
/// Fewer blocks than this do not pay for waking a thread.
const BLOCKS_A_THREAD: usize = 2;
/// Independent sums within a block, which the compiler keeps in vector registers.
const LANES: usize = 8;

/// The order of a thread's blocks. In CG, each pass starts where the one before it ended, on
/// entries that are still in the cache.
#[derive(Clone, Copy)]
enum Order {
    Ascending,
    Descending,
}

pub(super) struct CpuVectors(pub(super) Rc<ThreadPool>);

impl CpuVectors {
    /// Each page is first touched by the thread that will work on it.
    pub(super) fn copy_of(&self, values: &[f64]) -> Buffer<f64> {
        let mut copy = Buffer::zeroed(values.len());
        self.each_block(values.len(), Order::Ascending, [&mut copy], |block, [copy]| {
            copy.copy_from_slice(&values[block]);
            []
        });
        copy
    }

    /// Calls `kernel` with each block and its part of the outputs, and adds up what it returns.
    fn each_block<const OUTPUTS: usize, const SUMS: usize>(
        &self,
        len: usize,
        order: Order,
        mut outputs: [&mut [f64]; OUTPUTS],
        kernel: impl Fn(Range<usize>, [&mut [f64]; OUTPUTS]) -> [f64; SUMS] + Sync,
    ) -> [f64; SUMS] {
        let mut sums = vec![[0.0; SUMS]; len.div_ceil(BLOCK)];
        let share = sums.len().div_ceil(self.0.threads()).max(BLOCKS_A_THREAD);
        let parts =
            sums.chunks_mut(share).zip((0..).step_by(share * BLOCK)).map(|(sums, start)| {
                let count = (len - start).min(share * BLOCK);
                let own = outputs.each_mut().map(|rest| rest.split_off_mut(..count));
                (start, count, sums, own.map(|own| own.expect("outputs have that length")))
            });
        self.0.each(parts, |(start, count, sums, mut outputs)| {
            for turn in 0..sums.len() {
                let block = match order {
                    Order::Ascending => turn,
                    Order::Descending => sums.len() - 1 - turn,
                };
                let (from, to) = (block * BLOCK, count.min((block + 1) * BLOCK));
                let outputs = outputs.each_mut().map(|output| &mut output[from..to]);
                sums[block] = kernel(start + from..start + to, outputs);
            }
        });
        std::array::from_fn(|which| sums.iter().fold(0.0, |all, sums| all + sums[which]))
    }
}

/// The sum of `term(x[i], y[i])`.
#[inline(always)]
fn sum_terms(x: &[f64], y: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (x, y) in x.iter().zip(y) {
        for lane in 0..LANES {
            sums[lane] += term(x[lane], y[lane]);
        }
    }
    let rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| term(x, y));
    sums.into_iter().chain(rest).sum()
}

/// `y += αx`, and the sums of the new `y[i]²` and of `y[i] * weigh(weights[i], y[i])`.
#[inline(always)]
fn axpy_dots(
    (alpha, x): (f64, &[f64]),
    (weights, weigh): (&[f64], impl Fn(f64, f64) -> f64),
    y: &mut [f64],
) -> [f64; 2] {
    let (mut plain, mut weighted) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |x: &[f64], weights: &[f64], y: &mut [f64]| {
        for (lane, ((x, &weight), y)) in x.iter().zip(weights).zip(y).enumerate() {
            *y += alpha * x;
            plain[lane] += *y * *y;
            weighted[lane] += *y * weigh(weight, *y);
        }
    };
    let ((x, x_rest), (weights, weights_rest)) =
        (x.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
    let (y, y_rest) = y.as_chunks_mut::<LANES>();
    x.iter().zip(weights).zip(y).for_each(|((x, weights), y)| add(x, weights, y));
    add(x_rest, weights_rest, y_rest);
    [plain, weighted].map(|sums| sums.iter().sum())
}

/// `x += αp`, and `p = z + βp`.
#[inline(always)]
fn cg_update([alpha, beta]: [f64; 2], z: impl Iterator<Item = f64>, p: &mut [f64], x: &mut [f64]) {
    for ((z, p), x) in z.zip(p).zip(x) {
        *x += alpha * *p;
        *p = z + beta * *p;
    }
}

impl VectorKernels for CpuVectors {
    fn dot(&self, scale: f64, x: &Vector, y: &Vector) -> Result<f64> {
        let _region = info_span!(target: "vector", "dot", role = "compute").entered();
        let (x, y) = (x.as_slice()?, y.as_slice()?);
        let [sum] = self.each_block(x.len(), Order::Descending, [], |block, []| {
            let (x, y) = (&x[block.clone()], &y[block]);
            [match scale {
                1.0 => sum_terms(x, y, |x, y| x * y),
                _ => sum_terms(x, y, |x, y| (scale * x) * (scale * y)),
            }]
        });
        Ok(sum)
    }

    fn axpby(&self, alpha: f64, x: &Vector, beta: f64, y: &mut Vector) -> Result<()> {
        let _region = info_span!(target: "vector", "axpby", role = "compute").entered();
        let x = x.as_slice()?;
        self.each_block(x.len(), Order::Ascending, [y.as_mut_slice()?], |block, [y]| {
            let pairs = y.iter_mut().zip(&x[block]);
            match beta {
                0.0 => pairs.for_each(|(y, x)| *y = alpha * x),
                _ => pairs.for_each(|(y, x)| *y = alpha * x + beta * *y),
            }
            []
        });
        Ok(())
    }

    fn pointwise(&self, x: &Vector, y: &Vector, product: &mut Vector) -> Result<()> {
        let _region = info_span!(target: "vector", "pointwise", role = "compute").entered();
        let (x, y) = (x.as_slice()?, y.as_slice()?);
        self.each_block(
            x.len(),
            Order::Ascending,
            [product.as_mut_slice()?],
            |block, [product]| {
                let factors = x[block.clone()].iter().zip(&y[block]);
                product.iter_mut().zip(factors).for_each(|(product, (x, y))| *product = x * y);
                []
            },
        );
        Ok(())
    }

    fn axpy_dots(
        &self,
        alpha: f64,
        x: &Vector,
        weights: Option<&Vector>,
        y: &mut Vector,
    ) -> Result<[f64; 2]> {
        let _region = info_span!(target: "vector", "axpy_dots", role = "compute").entered();
        let (x, weights) = (x.as_slice()?, weights.map(Vector::as_slice).transpose()?);
        Ok(self.each_block(x.len(), Order::Ascending, [y.as_mut_slice()?], |block, [y]| {
            let x = &x[block.clone()];
            match weights {
                Some(weights) => axpy_dots((alpha, x), (&weights[block], |w, y| w * y), y),
                None => axpy_dots((alpha, x), (x, |_, y| y), y),
            }
        }))
    }

    fn cg_update(
        &self,
        factors: [f64; 2],
        weights: Option<&Vector>,
        r: &Vector,
        [p, x]: [&mut Vector; 2],
    ) -> Result<()> {
        let _region = info_span!(target: "vector", "cg_update", role = "compute").entered();
        let (r, weights) = (r.as_slice()?, weights.map(Vector::as_slice).transpose()?);
        let outputs = [p.as_mut_slice()?, x.as_mut_slice()?];
        self.each_block(r.len(), Order::Descending, outputs, |block, [p, x]| {
            let r = r[block.clone()].iter();
            match weights {
                Some(weights) => {
                    cg_update(factors, r.zip(&weights[block]).map(|(r, w)| w * r), p, x)
                }
                None => cg_update(factors, r.copied(), p, x),
            }
            []
        });
        Ok(())
    }
}
