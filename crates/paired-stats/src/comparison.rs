//! One challenger against the baseline, paired round by round.

use crate::break_even::{BreakEven, Reach, Reason, Verdict};
use crate::estimate::{Estimate, RISK, median, samples_needed};

/// The challenger against the baseline in one round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    /// The baseline's time for a product, less the challenger's.
    pub gain_s: f64,
    /// The challenger's set-up, less the baseline's.
    pub extra_setup_s: Option<f64>,
}

impl Pair {
    fn gain(self) -> Option<f64> {
        Some(self.gain_s)
    }

    /// After how many products a faster challenger has paid for its set-up.
    fn pays_after(self) -> Option<f64> {
        let debt = self.extra_setup_s?.max(0.0);
        Some(if self.gain_s > 0.0 { debt / self.gain_s } else { f64::INFINITY })
    }

    /// Up to how many products a slower challenger lives on its cheaper set-up.
    fn ahead_until(self) -> Option<f64> {
        Self { gain_s: -self.gain_s, extra_setup_s: self.extra_setup_s.map(|extra| -extra) }
            .pays_after()
    }
}

/// The pairs of one challenger, launch by launch.
///
/// Launches are the samples where they resolve the difference. Otherwise the rounds are, and then
/// a verdict stands only if every launch leans its way. So launches that agree never say less than
/// one of them alone.
#[derive(Clone, Debug)]
pub struct PairedComparison {
    launches: Vec<Vec<Pair>>,
    control: Vec<Vec<Pair>>,
    risk: f64,
}

/// What counts as one independent sample.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Round,
    Launch,
}

/// Some function of the pairs, tested against zero.
struct Difference {
    estimate: Estimate,
    unit: Unit,
    doubt: Option<Reason>,
}

trait Value: Fn(Pair) -> Option<f64> + Copy {}
impl<Function: Fn(Pair) -> Option<f64> + Copy> Value for Function {}

impl PairedComparison {
    /// All `challengers` of the baseline share the [`RISK`] of a false verdict (Bonferroni).
    pub fn new(mut launches: Vec<Vec<Pair>>, challengers: usize) -> Self {
        launches.retain(|rounds| !rounds.is_empty());
        Self { launches, control: Vec::new(), risk: RISK / challengers.max(1) as f64 }
    }

    /// Adds the baseline's pairs with itself. A difference no larger than theirs is unresolved.
    pub fn with_control(self, control: Vec<Vec<Pair>>) -> Self {
        Self { control, ..self }
    }

    /// For which solves the challenger is ahead.
    pub fn break_even(&self) -> BreakEven {
        let Some(Difference { estimate: gain, unit, doubt }) = self.difference(Pair::gain) else {
            return BreakEven::unresolved(Reason::NoPairs);
        };
        let estimate = |value: fn(Pair) -> Option<f64>| {
            Estimate::of(samples(&self.launches, unit, value), self.risk)
        };
        let measured = BreakEven {
            gain_s: Some(gain.median),
            gain_interval_s: gain.interval,
            extra_setup_s: estimate(|pair| pair.extra_setup_s).map(|extra| extra.median),
            reach: gain.interval.map(|_| self.reach(unit)),
            ..BreakEven::default()
        };
        let Some(after) = estimate(Pair::pays_after) else {
            return measured.withheld(Reason::NoSetupTime);
        };
        let crossing = |verdict, n: Estimate| BreakEven {
            verdict,
            n: n.median.is_finite().then(|| n.median.round() as u64),
            low: n.interval.map(|interval| interval.low.floor() as u64),
            high: n.interval.map(|interval| interval.high.ceil() as u64),
            ..measured
        };
        let lasts = |until: &Estimate| until.surely_above(1.0) && until.surely_below(f64::INFINITY);
        match doubt {
            Some(Reason::TooFewSamples { .. }) => {
                BreakEven { reason: doubt, ..crossing(Verdict::Unresolved, after) }
            }
            Some(reason) => measured.withheld(reason),
            None if gain.median < 0.0 => match estimate(Pair::ahead_until).filter(lasts) {
                Some(until) => crossing(Verdict::Until, until),
                None => BreakEven { verdict: Verdict::Never, ..measured },
            },
            None if after.surely_below(1.0) => crossing(Verdict::Always, after),
            None if after.surely_below(f64::INFINITY) => crossing(Verdict::After, after),
            None => measured.withheld(within_noise(gain, self.launches.len(), Unit::Launch)),
        }
    }

    fn reach(&self, unit: Unit) -> Reach {
        match unit {
            Unit::Launch => Reach::AnyLaunch,
            Unit::Round if self.launches.len() == 1 => Reach::OneLaunch,
            Unit::Round => Reach::TheseLaunches,
        }
    }

    fn difference(&self, value: impl Value) -> Option<Difference> {
        let (launches, rounds) = (self.test(Unit::Launch, value)?, self.test(Unit::Round, value)?);
        let launches_decide = launches.estimate.interval.is_some()
            && (launches.doubt.is_none() || rounds.doubt.is_some());
        Some(if launches_decide { launches } else { rounds })
    }

    fn test(&self, unit: Unit, value: impl Value) -> Option<Difference> {
        let observed = samples(&self.launches, unit, value);
        let count = observed.len();
        let estimate = Estimate::of(observed, self.risk)?;
        let control = median(samples(&self.control, unit, value));
        let dissent = self.dissent(estimate.median, value).filter(|_| unit == Unit::Round);
        let doubt = if estimate.interval.is_none() {
            Some(Reason::TooFewSamples { samples: count, needed: samples_needed(self.risk) })
        } else if dissent.is_some() {
            dissent
        } else if !estimate.surely_above(0.0) && !estimate.surely_below(0.0) {
            Some(within_noise(estimate, count, unit))
        } else if control.is_some_and(|control| estimate.median.abs() <= control.abs()) {
            Some(Reason::WithinControl)
        } else {
            None
        };
        Some(Difference { estimate, unit, doubt })
    }

    /// Whether any launch leans against `overall`. One that was cut short is too noisy to say so.
    fn dissent(&self, overall: f64, value: impl Value) -> Option<Reason> {
        let longest = self.launches.iter().map(Vec::len).max()?;
        let whole = self.launches.iter().filter(|rounds| 2 * rounds.len() >= longest);
        let medians = Vec::from_iter(whole.filter_map(|rounds| launch_median(rounds, value)));
        let ahead = medians.iter().filter(|&&median| median > 0.0).count();
        medians
            .iter()
            .any(|median| median * overall < 0.0)
            .then_some(Reason::LaunchesDisagree { ahead, launches: medians.len() })
    }
}

fn launch_median(rounds: &[Pair], value: impl Value) -> Option<f64> {
    median(rounds.iter().copied().filter_map(value))
}

fn samples(launches: &[Vec<Pair>], unit: Unit, value: impl Value) -> Vec<f64> {
    match unit {
        Unit::Round => launches.iter().flatten().copied().filter_map(value).collect(),
        Unit::Launch => launches.iter().filter_map(|rounds| launch_median(rounds, value)).collect(),
    }
}

fn within_noise(estimate: Estimate, samples: usize, unit: Unit) -> Reason {
    // An interval narrows with the square root of the number of samples.
    let width = estimate.interval.map_or(f64::INFINITY, |interval| interval.high - interval.low);
    let needed = samples as f64 * (width / estimate.median).powi(2).max(2.0);
    Reason::WithinNoise {
        needed: (needed < 1000.0).then(|| (needed as usize).next_multiple_of(10)),
        across_launches: unit == Unit::Launch,
    }
}

#[cfg(test)]
mod tests;
