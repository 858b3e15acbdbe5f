//! Timing blocks of repeated work.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::world::World;

/// Tiny matrices gain nothing from longer blocks, and timelines would grow with them.
const LONGEST_BLOCK: u32 = 2000;
/// How many times longer than expected a block may keep the faster ranks waiting.
const SLOWEST_BLOCK: f64 = 10.0;

/// What a block repeats.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    Product,
    Compute,
    Exchange,
}

/// Something with a halo exchange and compute beside it.
pub(crate) trait Workload {
    /// This rank's seconds for `count` repetitions and the device's catching up.
    fn time(&mut self, work: Work, count: u32) -> Result<f64>;

    /// Collective. [`Self::time`], with all ranks setting off together.
    fn block(&mut self, world: &World, work: Work, count: u32) -> Result<f64> {
        world.barrier();
        self.time(work, count)
    }

    /// Collective. How long a rank may wait for the others to finish a block.
    fn longest_wait(&mut self, world: &World, work: Work, count: u32) -> Result<Duration> {
        let block_s = world.max(self.block(world, work, 1)?) * f64::from(count);
        Ok(Duration::from_secs_f64(SLOWEST_BLOCK * block_s))
    }
}

/// Collective. How many repetitions take about `target_s` on the slowest rank. `block` times some.
pub(crate) fn block_length(
    world: &World,
    target_s: f64,
    mut block: impl FnMut(u32) -> Result<f64>,
) -> Result<u32> {
    let mut count = 1;
    loop {
        // The better of two, so that one hiccup does not shorten every block.
        let [first, second] = [block(count)?, block(count)?];
        let took = world.max(first).min(world.max(second));
        if took > target_s / 4.0 || count >= LONGEST_BLOCK {
            return Ok(
                ((f64::from(count) * target_s / took).round() as u32).clamp(1, LONGEST_BLOCK)
            );
        }
        count *= 4;
    }
}

pub(crate) fn seconds(work: impl FnOnce() -> spmv_core::Result<()>) -> spmv_core::Result<f64> {
    let began = Instant::now();
    work()?;
    Ok(began.elapsed().as_secs_f64())
}

/// Collective. The slowest rank's time for each of these samples.
pub(crate) fn slowest(world: &World, own: impl IntoIterator<Item = f64>) -> Vec<f64> {
    own.into_iter().map(|sample| world.max(sample)).collect()
}

/// Collective. The median of those, or nothing without samples.
pub(crate) fn median_of_slowest(world: &World, own: impl Iterator<Item = f64>) -> Option<f64> {
    paired_stats::median(slowest(world, own))
}
