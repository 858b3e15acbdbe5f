//! Times the reduction of a dot product, with which the halo's time is to be compared.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;

use crate::world::World;
use crate::{timing, watchdog};

const BLOCK_S: f64 = 1e-3;

/// Blocks of `MPI_Allreduce` of one double over all ranks.
pub(super) struct Allreduces {
    count: u32,
}

impl Allreduces {
    /// Collective.
    pub(super) fn sized(world: &World) -> Result<Self> {
        Ok(Self { count: timing::block_length(world, BLOCK_S, |count| Ok(block(world, count)))? })
    }

    /// Collective. This rank's seconds for one of a block.
    pub(super) fn time(&self, world: &World) -> f64 {
        watchdog::using(None);
        block(world, self.count) / f64::from(self.count)
    }
}

fn block(world: &World, count: u32) -> f64 {
    world.barrier();
    let began = Instant::now();
    (0..count).for_each(|_| _ = black_box(world.sum(1.0_f64)));
    let seconds = began.elapsed().as_secs_f64();
    watchdog::advance();
    seconds
}
