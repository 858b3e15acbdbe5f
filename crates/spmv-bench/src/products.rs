//! An operator's products, as something to time.

use anyhow::Result;
use spmv_core::{Operator, Vector};

use crate::timing::{Work, Workload, seconds};
use crate::watchdog;
use crate::world::World;

/// An operator and the vectors that it is timed on.
pub(crate) struct Products {
    pub(crate) operator: Operator,
    x: Vector,
    y: Vector,
}

impl Products {
    /// The vectors like x and like y that it holds.
    pub(crate) const VECTORS: [usize; 2] = [1, 1];

    /// Collective.
    pub(crate) fn new(world: &World, operator: Operator, x: &[f64], rows: usize) -> Result<Self> {
        let vectors = operator.vector(x).and_then(|x| Ok((x, operator.vector(&vec![0.0; rows])?)));
        let (x, y) = world.agree(vectors.map_err(Into::into))?;
        Ok(Self { operator, x, y })
    }

    /// This rank's seconds for `count` products that each begin by copying `host_x` to the device.
    pub(crate) fn time_with_host_x(&mut self, host_x: &[f64], count: u32) -> Result<f64> {
        let Self { operator, x, y } = self;
        Ok(seconds(|| {
            for _ in 0..count {
                x.write(host_x)?;
                watchdog::product(|| operator.multiply_resident(1.0, x, 0.0, y))?;
            }
            operator.synchronize()
        })?)
    }
}

impl Workload for Products {
    fn time(&mut self, work: Work, count: u32) -> Result<f64> {
        let Self { operator, x, y } = self;
        Ok(seconds(|| {
            for _ in 0..count {
                watchdog::product(|| match work {
                    Work::Product => operator.multiply_resident(1.0, x, 0.0, y),
                    Work::Compute => operator.compute_only(x, y),
                    Work::Exchange => operator.exchange_only(x, y),
                })?;
            }
            operator.synchronize()
        })?)
    }
}
