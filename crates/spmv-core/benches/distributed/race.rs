//! Timing in turns, and printing from one rank.

use std::error::Error;
use std::time::Instant;

use mpi::collective::SystemOperation;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};

pub(crate) type Outcome = Result<(), Box<dyn Error>>;
pub(crate) type Runner<'a> = Box<dyn FnMut() + 'a>;

pub(crate) fn say(world: &SimpleCommunicator, line: &str) {
    if world.rank() == 0 {
        println!("{line}");
    }
}

/// The median of each runner's [`rounds`].
pub(crate) fn race(
    world: &SimpleCommunicator,
    count: usize,
    repeats: usize,
    runners: Vec<Runner>,
) -> Vec<f64> {
    rounds(world, count, repeats, runners).into_iter().map(median).collect()
}

/// Each runner's seconds on the slower rank, in rounds in which they take turns to go first.
pub(crate) fn rounds(
    world: &SimpleCommunicator,
    count: usize,
    repeats: usize,
    mut runners: Vec<Runner>,
) -> Vec<Vec<f64>> {
    let mut samples = vec![Vec::new(); runners.len()];
    for round in 0..count {
        for runner in
            (0..runners.len()).map(|turn| (round + turn) % samples.len()).collect::<Vec<_>>()
        {
            runners[runner]();
            world.barrier();
            let began = Instant::now();
            (0..repeats).for_each(|_| runners[runner]());
            let (own, mut slower) = (began.elapsed().as_secs_f64() / repeats as f64, 0.0);
            world.all_reduce_into(&own, &mut slower, SystemOperation::max());
            samples[runner].push(slower);
        }
    }
    samples
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
