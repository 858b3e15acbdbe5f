//! Times a small matrix on the study's own device and format.

use anyhow::Result;
use spmv_core::Matrix;

use crate::engine::Engine;
use crate::flags::HaloFlags;
use crate::products::Products;
use crate::timing::{self, Work, Workload};
use crate::watchdog;
use crate::world::World;

const BLOCK_S: f64 = 0.5e-3;
const MOST_SAMPLES: u32 = 5;
/// Enough to use every link and both of a backend's alternating buffers.
const WARMUP: u32 = 2;

pub(super) struct Prober<'a> {
    pub(super) world: &'a World,
    engine: Engine,
    halo: HaloFlags,
    samples: u32,
}

/// A converted matrix, and the length of its blocks once that is known.
pub(super) struct Probe<'a> {
    prober: &'a Prober<'a>,
    pub(super) products: Products,
    count: Option<u32>,
}

impl<'a> Prober<'a> {
    pub(super) fn new(world: &'a World, engine: Engine, halo: HaloFlags, rounds: u32) -> Self {
        Self { world, engine, halo, samples: rounds.min(MOST_SAMPLES) }
    }

    /// Collective. Nothing if the format or the memory refuses it, which must not cost the study.
    pub(super) fn probe(&self, matrix: &Matrix) -> Option<Probe<'_>> {
        let operator = self.engine.operator(matrix, &self.halo).ok()?;
        let x = vec![1.0; matrix.local_cols()];
        let products = Products::new(self.world, operator, &x, matrix.local_rows()).ok()?;
        watchdog::multiplying("while calibrating the forecasts");
        Some(Probe { prober: self, products, count: None })
    }
}

impl Probe<'_> {
    /// Collective. The slowest rank's median seconds for `work`.
    pub(super) fn seconds(&mut self, work: Work) -> Result<f64> {
        let (Prober { world, samples, .. }, products) = (self.prober, &mut self.products);
        products.time(work, WARMUP)?;
        let mut block = |count| products.block(world, work, count);
        let count = match self.count {
            Some(count) => count,
            None => *self.count.insert(timing::block_length(world, BLOCK_S, &mut block)?),
        };
        let own: Vec<_> = (0..*samples).map(|_| block(count)).collect::<Result<_>>()?;
        let block_s = timing::median_of_slowest(world, own.into_iter());
        Ok(block_s.expect("a study has a round") / f64::from(count))
    }
}
