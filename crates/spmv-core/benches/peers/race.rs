//! Times several ways to compute the same vector, in turn.

use std::time::{Duration, Instant};

use crate::call::Work;

const ROUNDS: usize = 9;
/// A turn repeats its work until it has been through this many entries.
const ENTRIES_IN_A_TURN: usize = 10_000_000;

/// The median seconds of each runner, over rounds in which they take turns to go first.
pub(crate) fn race(
    entries: usize,
    input: &[f64],
    output: &mut [f64],
    runners: &mut [&mut Work],
) -> Vec<f64> {
    let repeats = ENTRIES_IN_A_TURN.div_ceil(entries.max(1));
    let mut times = vec![Vec::new(); runners.len()];
    for round in 0..ROUNDS {
        for runner in
            (0..times.len()).map(|turn| (round + turn) % runners.len()).collect::<Vec<_>>()
        {
            // The last runner's threads fall asleep, and this one's data comes into the cache.
            std::thread::sleep(Duration::from_millis(2));
            runners[runner](input, output);
            let began = Instant::now();
            (0..repeats).for_each(|_| runners[runner](input, output));
            times[runner].push(began.elapsed().as_secs_f64() / repeats as f64);
        }
    }
    times.into_iter().map(median).collect()
}

/// The median seconds of a few calls.
pub(crate) fn time_alone(mut work: impl FnMut()) -> f64 {
    let mut once = || {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64()
    };
    median((0..5).map(|_| once()).collect())
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Whether `work` gives the expected vector, up to rounding.
pub(crate) fn agrees(work: &mut Work, input: &[f64], expected: &[f64]) -> bool {
    let mut output = vec![0.0; expected.len()];
    work(input, &mut output);
    output.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-10 * (1.0 + b.abs()))
}
