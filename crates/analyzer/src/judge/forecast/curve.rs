//! A time that was measured at some sizes, and is taken as linear between them.

use paired_stats::median;

/// At least one size with its seconds, ascending.
#[derive(Clone, Debug)]
pub(super) struct Curve(Vec<(f64, f64)>);

impl Curve {
    /// Nothing without a usable point.
    pub(super) fn through(points: impl IntoIterator<Item = (u64, f64)>) -> Option<Self> {
        let usable = points.into_iter().filter(|&(_, seconds)| seconds > 0.0);
        let mut points = Vec::from_iter(usable.map(|(size, seconds)| (size as f64, seconds)));
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        points.dedup_by_key(|point| point.0);
        (!points.is_empty()).then_some(Self(points))
    }

    /// At each size, the median of those curves that reach it.
    pub(super) fn median(curves: &[Self]) -> Option<Self> {
        let sizes = curves.iter().flat_map(|curve| &curve.0).map(|&(size, _)| size);
        Self::through(sizes.filter_map(|size| {
            let reaching = curves.iter().filter(|curve| size <= curve.largest_size());
            Some((size as u64, median(reaching.map(|curve| curve.at(size)))?))
        }))
    }

    pub(super) fn largest_size(&self) -> f64 {
        self.0[self.0.len() - 1].0
    }

    /// Below the smallest size it is level. Past the largest it rises as it does over its whole
    /// length, since its last step may be short and noisy.
    pub(super) fn at(&self, size: f64) -> f64 {
        let points = &self.0[..];
        let (from, to) = match points.partition_point(|point| point.0 < size) {
            0 => return points[0].1,
            1 if points.len() == 1 => return points[0].1 * size / points[0].0.max(1.0),
            next if next == points.len() => (points[0], points[next - 1]),
            next => (points[next - 1], points[next]),
        };
        let on_line = from.1 + (to.1 - from.1) * (size - from.0) / (to.0 - from.0);
        if size > to.0 { on_line.max(to.1) } else { on_line }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_is_level_before_its_points_and_rises_after_them() {
        let curve = Curve::through([(30, 5.0), (10, 1.0), (20, 2.0), (25, -1.0)]).unwrap();
        assert_eq!([1.0, 15.0, 30.0, 40.0].map(|size| curve.at(size)), [1.0, 1.5, 5.0, 7.0]);
        assert_eq!(Curve::through([(1, 3.0), (2, 2.0)]).unwrap().at(9.0), 2.0);
    }

    #[test]
    fn only_curves_that_reach_a_size_speak_for_it() {
        let points = [[(0, 1.0), (10, 2.0)], [(0, 1.0), (10, 9.0)], [(0, 1.0), (20, 5.0)]];
        let curve = Curve::median(&points.map(|it| Curve::through(it).unwrap())).unwrap();
        assert_eq!([10.0, 20.0].map(|size| curve.at(size)), [3.0, 5.0]);
    }
}
