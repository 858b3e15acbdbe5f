//! The size at which more ranks stop paying.

use paired_stats::Interval;
use serde::Serialize;

/// More ranks pay while each doubling makes the product at least this many times faster.
pub(crate) const PAYING_SPEEDUP: f64 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct ScalingLimit {
    /// The last of the measured and forecast rank counts that pays.
    pub(crate) ranks: u32,
    /// The fewest and the most that it could be within their intervals.
    pub(crate) low: u32,
    pub(crate) high: u32,
    /// Whether it is the largest of them all, so that still more may pay.
    pub(crate) is_largest: bool,
}

impl ScalingLimit {
    /// From each size's ranks, product and interval. It takes two rank counts.
    ///
    /// A step that does not pay may lead to one that makes up for it, as when blocks come to fit in
    /// the cache. So every size is charged for its ranks, and the cheapest is the limit.
    pub(super) fn among(sizes: &[(u32, f64, Interval)]) -> Option<Self> {
        sizes.iter().find(|size| size.0 != sizes[0].0)?;
        let charged =
            |ranks: u32, seconds: f64| seconds * f64::from(ranks).powf(PAYING_SPEEDUP.log2());
        let &(ranks, ..) =
            sizes.iter().min_by(|a, b| charged(a.0, a.1).total_cmp(&charged(b.0, b.1)))?;
        let surely_reached = sizes.iter().map(|it| charged(it.0, it.2.high)).reduce(f64::min)?;
        let possible = sizes.iter().filter(|it| charged(it.0, it.2.low) <= surely_reached);
        let [low, high] =
            [u32::min, u32::max].map(|pick| possible.clone().map(|it| it.0).fold(ranks, pick));
        Some(Self { ranks, low, high, is_largest: sizes.iter().all(|size| size.0 <= ranks) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(times: &[f64]) -> Option<(u32, u32, u32, bool)> {
        let size = |(step, &time): (u32, &f64)| {
            (1 << step, time, Interval { low: 0.95 * time, high: 1.05 * time })
        };
        let limit = ScalingLimit::among(&Vec::from_iter((0..).zip(times).map(size)))?;
        Some((limit.ranks, limit.low, limit.high, limit.is_largest))
    }

    #[test]
    fn ranks_stop_paying_where_no_later_size_makes_up_for_them() {
        assert_eq!(limit(&[8.0, 4.0, 3.9, 3.8]), Some((2, 2, 2, false)));
        assert_eq!(limit(&[8.0, 4.0, 3.5, 3.8]), Some((2, 2, 4, false)));
        assert_eq!(limit(&[8.0, 4.0, 5.0, 1.0]), Some((8, 8, 8, true)));
        assert_eq!(limit(&[8.0]), None);
    }
}
