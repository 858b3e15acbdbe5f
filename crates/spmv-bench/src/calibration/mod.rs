//! The measurements that forecasts rest on. `docs/forecasts.md` has the method.

mod compute;
mod messages;
mod probe;
mod routes;

use anyhow::Result;
use profile_format::calibration::Calibration;
use spmv_core::{Backend, Matrix, Operator};

use crate::engine::Engine;
use crate::flags::HaloFlags;
use crate::placement;
use crate::world::World;
use probe::Prober;

/// A calibration that has its compute, and still lacks its messages.
pub(crate) struct Calibrator<'a> {
    prober: Prober<'a>,
    compute: Vec<(u64, f64)>,
    /// The bytes of the launch's largest message.
    largest_message: u64,
}

impl<'a> Calibrator<'a> {
    /// Collective. Times the compute, for which the matrix must still be at hand. A study of few
    /// `rounds` takes few samples here too.
    pub(crate) fn begin(
        world: &'a World,
        engine: &Engine,
        halo: &HaloFlags,
        (matrix, operator): (&Matrix, &Operator),
        rounds: u32,
    ) -> Result<Self> {
        let prober = Prober::new(world, engine.clone(), halo.clone(), rounds);
        let largest_message = world.max(operator.traffic().into_values().fold(0, u64::max));
        Ok(Self { compute: compute::by_size(&prober, matrix)?, prober, largest_message })
    }

    /// Collective. Times the messages. That opens `backends`, so it must follow their cold trials.
    pub(crate) fn finish(self, backends: &[Backend]) -> Result<Calibration> {
        let messages = messages::costs(&self.prober, backends, self.largest_message)?;
        Ok(Calibration { node_cores: placement::node_cores(), compute: self.compute, messages })
    }
}
