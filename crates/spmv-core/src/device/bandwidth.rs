//! How fast the host's threads can read memory, which is the limit for any product.

use std::hint::black_box;
use std::time::Instant;

use crate::pool::ThreadPool;

const PASSES: usize = 5;
/// Words in a cache line. Reading one of them fetches all.
const LINE: usize = 8;
/// A core keeps more fetches in flight over several streams than over one.
const STREAMS: usize = 4;

pub(super) fn measure(pool: &ThreadPool, bytes: usize) -> f64 {
    let stream =
        (bytes / size_of::<u64>() / pool.threads() / STREAMS).max(1).next_multiple_of(LINE);
    // Each thread touches its own part first, so that it lies in that thread's memory.
    let parts = pool.map(pool.threads(), |_| vec![1_u64; STREAMS * stream]);
    let pass = || {
        let began = Instant::now();
        pool.run(&|thread| {
            let words = &parts[thread];
            let lines = (0..stream).step_by(LINE);
            black_box(
                lines
                    .map(|at| (0..STREAMS).map(|k| words[k * stream + at]).sum::<u64>())
                    .sum::<u64>(),
            );
        });
        began.elapsed().as_secs_f64()
    };
    let best = (0..PASSES).map(|_| pass()).fold(f64::INFINITY, f64::min);
    (pool.threads() * STREAMS * stream * size_of::<u64>()) as f64 / best
}

/// Brings `values` into this core's cache.
pub(super) fn fetch(values: &[f64]) {
    black_box(values.iter().step_by(LINE).fold(0, |bits, value| bits | value.to_bits()));
}
