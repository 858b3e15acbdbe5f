//! Each backend's cost for a message, by its size and its route.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::iter;

use anyhow::Result;
use mpi::traits::CommunicatorCollectives;
use profile_format::calibration::MessageCosts;
use spmv_core::{Backend, ErrorKind, Matrix};

use super::probe::Prober;
use super::routes::{self, Pair, RouteProbes};
use crate::timing::Work;
use crate::world::World;
use crate::{environment, watchdog};

const VALUE_BYTES: u64 = size_of::<f64>() as u64;
/// Bounds on the largest message, in values. More ranks seldom make a message longer.
const LARGEST: [u64; 2] = [1 << 7, 1 << 19];
/// Below this many values, a message costs as much as one of a single value.
const SHORT: u64 = 32;
/// Each size is this many times the one before.
const STEP: u64 = 4;
/// An exchange this long is bound by bandwidth, so longer messages would tell nothing new.
const LONG_EXCHANGE_S: f64 = 20e-3;
/// Rows this long suit every format.
const ROW_LENGTH: usize = 32;

/// Collective. For messages up to the launch's largest, which has `largest_bytes`.
pub(super) fn costs(
    prober: &Prober<'_>,
    backends: &[Backend],
    largest_bytes: u64,
) -> Result<Vec<MessageCosts>> {
    let mut all = Vec::new();
    for RouteProbes { route, pairs, pairs_per_link, star } in routes::of(&hosts(prober.world)) {
        let mut costs = vec![MessageCosts::default(); backends.len()];
        for values in sizes(largest_bytes / VALUE_BYTES) {
            let times = exchange(prober, backends, &pairs, values)?;
            for (costs, &seconds) in costs.iter_mut().zip(&times) {
                costs.by_size.extend(seconds.map(|seconds| (values * VALUE_BYTES, seconds)));
            }
            if values > 1 && times.iter().flatten().all(|&seconds| seconds > LONG_EXCHANGE_S) {
                break;
            }
        }
        if !star.is_empty() {
            for (costs, seconds) in costs.iter_mut().zip(exchange(prober, backends, &star, 1)?) {
                costs.by_neighbours = seconds.map(|seconds| (star.len() as u32, seconds));
            }
        }
        for (costs, backend) in costs.iter_mut().zip(backends) {
            (costs.backend, costs.route) = (backend.to_string(), route);
            costs.pairs_per_link = pairs_per_link as u32;
        }
        all.extend(costs.into_iter().filter(|costs| !costs.by_size.is_empty()));
    }
    Ok(all)
}

/// Collective. A number for each rank's host. The analyzer tells nodes by their names too.
fn hosts(world: &World) -> Vec<u64> {
    let (mut hasher, mut hosts) = (DefaultHasher::new(), vec![0; world.size() as usize]);
    environment::host().hash(&mut hasher);
    world.all_gather_into(&hasher.finish(), &mut hosts[..]);
    hosts
}

/// The values in each message to try, ascending.
fn sizes(largest: u64) -> impl Iterator<Item = u64> {
    let shorter = |values: &u64| Some(values / STEP).filter(|&values| values >= SHORT);
    let sizes = iter::successors(Some(largest.clamp(LARGEST[0], LARGEST[1])), shorter);
    Vec::from_iter(sizes.chain([1])).into_iter().rev()
}

/// Collective. Each backend's seconds for all `pairs` to exchange this many values at once.
///
/// It goes through a matrix that needs just those values, so that packing and staging count.
fn exchange(
    prober: &Prober<'_>,
    backends: &[Backend],
    pairs: &[Pair],
    values: u64,
) -> Result<Vec<Option<f64>>> {
    let (world, rank) = (prober.world, prober.world.rank() as usize);
    let peers =
        pairs.iter().filter(|pair| pair.contains(&rank)).map(|[a, b]| (a + b - rank) as u64);
    let rows = peers.flat_map(|peer| {
        let end = (peer + 1) * values;
        let row = move |first| (first..end).take(ROW_LENGTH).map(|column| (column, 1.0));
        (peer * values..end).step_by(ROW_LENGTH).map(row)
    });
    let matrix = Matrix::from_rows(&**world, values as usize, rows);
    let Some(mut probe) = matrix.ok().and_then(|matrix| prober.probe(&matrix)) else {
        return Ok(vec![None; backends.len()]);
    };
    let time = |&backend: &Backend| {
        watchdog::using(Some(backend));
        match probe.products.operator.open(backend) {
            Err(error) if error.kind() != ErrorKind::Device => return Ok(None),
            opened => opened?,
        }
        let seconds = probe.seconds(Work::Exchange)?;
        probe.products.operator.close()?;
        Ok(Some(seconds))
    };
    backends.iter().map(time).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_lead_up_to_the_largest_message() {
        assert!(sizes(3600).eq([1, 56, 225, 900, 3600]));
        assert!(sizes(0).eq([1, 32, 128]));
        assert_eq!(sizes(u64::MAX).last(), Some(1 << 19));
    }
}
