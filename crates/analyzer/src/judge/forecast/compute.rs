//! The compute of a planned size, from that of the timed blocks.

use profile_format::plan::PlannedHalo;

use super::curve::Curve;
use super::outcome::Gap;
use crate::model::{MeasuredSize, Nodes};

/// How much larger than any that was timed a block may be. Far past that, it may leave the cache.
const LARGEST_STRETCH: f64 = 1.25;

/// The slowest rank's compute.
#[derive(Clone, Copy)]
pub(super) struct Compute {
    pub(super) seconds: f64,
    /// How many ranks shared a node when it was timed.
    pub(super) ranks_per_node: u32,
}

/// From a size that had its cores if there is one: from that whose nodes were most nearly as full,
/// and of those from the one with the nearest blocks.
pub(super) fn compute(
    sizes: &[&MeasuredSize],
    halo: &PlannedHalo,
    nodes: &Nodes,
) -> Result<Compute, Gap> {
    let most_entries = |halo: &PlannedHalo| halo.entries.iter().copied().fold(0, u64::max);
    let (entries, fullest) = (most_entries(halo) as f64, f64::from(nodes.most_ranks()));
    let candidates = sizes.iter().filter_map(|size| {
        let whole = (most_entries(&size.halo), size.compute_s);
        let points = size.calibrations.iter().map(|it| it.compute.iter().copied().chain([whole]));
        let curve = Curve::median(&Vec::from_iter(points.filter_map(Curve::through)))?;
        let ranks_per_node = size.nodes.most_ranks();
        let fullness = (f64::from(ranks_per_node) / fullest).ln().abs();
        let distance = (size.is_busy(), fullness, curve.largest_size());
        (entries <= LARGEST_STRETCH * curve.largest_size())
            .then(|| (distance, Compute { seconds: curve.at(entries), ranks_per_node }))
    });
    let nearest = candidates.min_by(|(a, _), (b, _)| a.partial_cmp(b).expect("all are finite"));
    nearest.map(|(_, compute)| compute).ok_or(Gap::BlockTooLarge)
}
