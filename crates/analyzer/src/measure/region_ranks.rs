//! Each region's time, rank by rank.

use polars::prelude::PolarsResult;
use profile_format::profile::Profile;

use super::rank_frame::RankFrame;
use crate::model::RegionTime;

/// No page shows more, and the work grows with ranks times regions.
const MAX_REGIONS: usize = 2000;

/// A profile, and the number that each of its call paths has in the tree of all ranks.
pub(super) struct ProfilePaths<'a> {
    pub(super) profile: &'a Profile,
    pub(super) numbers: Vec<u32>,
}

impl ProfilePaths<'_> {
    /// Each path's number, with its inclusive and exclusive time. Threads may repeat a number.
    pub(super) fn times_s(&self) -> impl Iterator<Item = (usize, [f64; 2])> {
        let paths = self.profile.locations.iter().flat_map(|location| &location.paths);
        paths
            .zip(&self.numbers)
            .map(|(path, &number)| (number as usize, [path.inclusive_s, path.exclusive_s]))
    }
}

/// The region that a call path ends in, and whether one of its callers is that region too.
#[derive(Clone, Copy)]
pub(super) struct PathEnd {
    pub(super) region: usize,
    pub(super) is_recursive: bool,
}

/// Gives the first `regions` their groups.
pub(super) fn fill(
    regions: &mut [RegionTime],
    profiles: &[ProfilePaths],
    ends: &[PathEnd],
) -> PolarsResult<()> {
    let count = regions.len().min(MAX_REGIONS);
    let mut frame = RankFrame::new(profiles.iter().map(|paths| paths.profile));
    for paths in profiles {
        let mut sums_s = vec![[0.0; 2]; count];
        for (path, [inclusive_s, exclusive_s]) in paths.times_s() {
            let PathEnd { region, is_recursive } = ends[path];
            if let Some([inclusive_sum_s, exclusive_sum_s]) = sums_s.get_mut(region) {
                *inclusive_sum_s += if is_recursive { 0.0 } else { inclusive_s };
                *exclusive_sum_s += exclusive_s;
            }
        }
        frame.add(
            paths.profile.origin.rank,
            sums_s.into_iter().enumerate().filter(|(_, sums_s)| *sums_s != [0.0; 2]),
        );
    }
    for (region, groups) in regions.iter_mut().zip(frame.by_rank(count)?) {
        region.by_rank = groups;
    }
    Ok(())
}
