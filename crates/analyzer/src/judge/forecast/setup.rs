//! A backend's set-up at a rank count that was not run, and when it has paid for itself.

use paired_stats::{BreakEven, Interval, Verdict, mean, ratio};

use crate::model::{MeasuredSize, Nodes};

/// Set-up at the nearest measured size, and how it changes from there to the planned one.
#[derive(Clone, Copy)]
pub(super) struct Setup {
    measured_s: f64,
    growth: f64,
    /// The growth if set-up were proportional to the ranks. It lies between that and none.
    proportional: f64,
}

impl Setup {
    /// A power law through the sizes that lay, like `nodes`, on one node or on several. With only
    /// one such size, set-up is taken to grow as a tree's depth does.
    pub(super) fn of(sizes: &[&MeasuredSize], backend: &str, nodes: &Nodes) -> Option<Self> {
        // A lone rank opens nothing.
        let kind = |nodes: &Nodes| (nodes.are_several(), nodes.0.len() > 1);
        let alike = sizes.iter().filter(|size| kind(&size.nodes) == kind(nodes));
        let points =
            alike.filter_map(|it| Some((it.nodes.0.len() as f64, it.backend(backend)?.setup_s)));
        let (points, ranks) =
            (Vec::from_iter(points.filter(|it| it.1 > 0.0)), nodes.0.len() as f64);
        let distance = |point: &&(f64, f64)| (point.0 / ranks).ln().abs();
        let &(nearest, measured_s) =
            points.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        let growth = match exponent(&points) {
            Some(exponent) => (ranks / nearest).powf(exponent.clamp(0.0, 1.0)),
            None => (1.0 + ranks.ln()) / (1.0 + nearest.ln()),
        };
        Some(Self { measured_s, growth, proportional: ranks / nearest })
    }

    pub(super) fn seconds(self) -> f64 {
        self.measured_s * self.growth
    }

    /// What this set-up takes beyond the `baseline`'s, and between which ends that lies.
    fn extra_s(self, baseline: Self) -> (f64, Interval) {
        let (extra_s, level_s) =
            (self.seconds() - baseline.seconds(), self.measured_s - baseline.measured_s);
        let all = [extra_s, level_s, level_s * self.proportional];
        let [low, high] = [f64::min, f64::max].map(|pick| all.into_iter().fold(extra_s, pick));
        (extra_s, Interval { low, high })
    }
}

/// The least-squares slope on logarithmic axes, unless all points have one rank count.
fn exponent(points: &[(f64, f64)]) -> Option<f64> {
    points.iter().find(|point| point.0 != points[0].0)?;
    let centre = mean(points.iter().map(|point| point.0.ln()))?;
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        points.iter().map(|it| term(it.0.ln() - centre, it.1.ln())).sum()
    };
    ratio(sum(&|x, y| x * y), sum(&|x, _| x * x))
}

/// For a backend that saves `gain_s` a product against the baseline, give or take `doubt_s`.
pub(super) fn break_even(gain_s: f64, doubt_s: f64, own: Setup, baseline: Setup) -> BreakEven {
    let gain = Interval { low: gain_s - doubt_s, high: gain_s + doubt_s };
    let (extra_s, extra) = own.extra_s(baseline);
    let mut outcome = BreakEven::default();
    (outcome.gain_s, outcome.gain_interval_s) = (Some(gain_s), Some(gain));
    outcome.extra_setup_s = Some(extra_s);
    let [n, low, high] = if gain.low > 0.0 {
        [extra_s / gain_s, extra.low / gain.high, extra.high / gain.low]
    } else if gain.high < 0.0 {
        [extra_s / gain_s, extra.high / gain.low, extra.low / gain.high]
    } else {
        return outcome;
    };
    outcome.verdict = match gain_s > 0.0 {
        true if high < 1.0 => Verdict::Always,
        true => Verdict::After,
        false if low > 1.0 => Verdict::Until,
        false => Verdict::Never,
    };
    if outcome.verdict != Verdict::Never {
        [outcome.n, outcome.low, outcome.high] =
            [n.round(), low.floor(), high.ceil()].map(|products| Some(products as u64));
    }
    outcome
}
