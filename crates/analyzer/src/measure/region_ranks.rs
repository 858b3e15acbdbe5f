//! Each region's time, rank by rank.

use crate::model::{RankGroup, RankSpread, RegionTime};

/// With more ranks than this, neighbours form groups.
const MAX_GROUPS: u32 = 128;
/// No page shows more, and the work grows with ranks times regions.
const MAX_REGIONS: usize = 2000;

/// One rank's inclusive and exclusive time in each call path that it took.
pub(super) struct RankPaths {
    pub(super) rank: u32,
    pub(super) times_s: Vec<(usize, [f64; 2])>,
}

/// The region that a call path ends in, and whether one of its callers is that region too.
#[derive(Clone, Copy)]
pub(super) struct PathEnd {
    pub(super) region: usize,
    pub(super) is_recursive: bool,
}

/// Gives the first `regions` their groups. `ranks` are in rising order.
pub(super) fn fill(regions: &mut [RegionTime], ranks: &[RankPaths], ends: &[PathEnd]) {
    let count = regions.len().min(MAX_REGIONS);
    let size = ranks.last().map_or(1, |last| last.rank / MAX_GROUPS + 1);
    for members in ranks.chunk_by(|a, b| a.rank / size == b.rank / size) {
        let (first, last) = (members[0].rank, members[members.len() - 1].rank);
        let empty = RankSpread { min_s: f64::INFINITY, mean_s: 0.0, max_s: 0.0, max_rank: first };
        let mut spreads = vec![[empty; 2]; count];
        for member in members {
            let times = region_times(member, ends, count);
            for (spread, &time_s) in spreads.iter_mut().flatten().zip(times.iter().flatten()) {
                spread.min_s = spread.min_s.min(time_s);
                spread.mean_s += time_s / members.len() as f64;
                if time_s > spread.max_s {
                    (spread.max_s, spread.max_rank) = (time_s, member.rank);
                }
            }
        }
        for (region, [inclusive, exclusive]) in regions.iter_mut().zip(spreads) {
            region.by_rank.push(RankGroup { first, last, inclusive, exclusive });
        }
    }
}

fn region_times(rank: &RankPaths, ends: &[PathEnd], regions: usize) -> Vec<[f64; 2]> {
    let mut times = vec![[0.0; 2]; regions];
    for &(path, [inclusive_s, exclusive_s]) in &rank.times_s {
        let PathEnd { region, is_recursive } = ends[path];
        if let Some([inclusive_sum_s, exclusive_sum_s]) = times.get_mut(region) {
            *inclusive_sum_s += if is_recursive { 0.0 } else { inclusive_s };
            *exclusive_sum_s += exclusive_s;
        }
    }
    times
}
