//! Compute on ever smaller blocks. A smaller one may fit in the cache, so time does not just halve.

use anyhow::Result;
use spmv_core::Matrix;

use super::probe::Prober;
use crate::timing::Work;

/// Below this, a product's time is the cost of its calls.
const FEWEST_ENTRIES: u64 = 1000;

/// Collective. The most entries that any rank has in each half of a half, with the seconds.
pub(super) fn by_size(prober: &Prober<'_>, matrix: &Matrix) -> Result<Vec<(u64, f64)>> {
    let most_entries = |matrix: &Matrix| prober.world.max(matrix.local_entries() as u64);
    let (mut points, mut block, mut entries) = (Vec::new(), None, most_entries(matrix));
    while entries > FEWEST_ENTRIES {
        let Ok(half) = block.as_ref().unwrap_or(matrix).half() else { break };
        let (half, before) = (block.insert(half), entries);
        entries = most_entries(half);
        // A single row cannot be halved.
        if entries == 0 || entries == before {
            break;
        }
        if let Some(mut probe) = prober.probe(half) {
            points.push((entries, probe.seconds(Work::Compute)?));
        }
    }
    Ok(points)
}
