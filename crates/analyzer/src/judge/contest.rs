//! The verdicts: one challenger against the baseline, paired round by round.

use crate::model::{BreakEven, Measure, RoundTimes, Timings, Verdict};
use crate::stats::{Estimate, RISK, samples_needed};
use crate::words::{count, whole};

/// Who meets the baseline.
#[derive(Clone, Copy)]
pub(super) enum Challenger<'a> {
    Named(&'a str),
    /// A backend's second trial of each round, which meets its own first, whatever the baseline.
    Control,
}

#[derive(Clone, Copy)]
pub(super) struct Contest<'a> {
    pub(super) timings: &'a Timings,
    pub(super) baseline: &'a str,
    /// How many challengers share the risk of a false verdict.
    pub(super) challengers: usize,
    pub(super) measure: Measure,
}

/// What the challenger did in one round.
#[derive(Clone, Copy)]
struct Bout {
    gain_s: f64,
    extra_setup_s: Option<f64>,
}

impl Bout {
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

impl Contest<'_> {
    fn risk(&self) -> f64 {
        RISK / self.challengers.max(1) as f64
    }

    fn estimate(
        &self,
        challenger: Challenger,
        value: impl Fn(Bout) -> Option<f64>,
    ) -> Option<Estimate> {
        Estimate::of(self.observe(challenger, value), self.risk())
    }

    fn observe(&self, challenger: Challenger, value: impl Fn(Bout) -> Option<f64>) -> Vec<f64> {
        self.timings.observe(|round| value(self.bout(round, challenger)?))
    }

    fn bout(&self, round: &RoundTimes, challenger: Challenger) -> Option<Bout> {
        let (challenger, baseline) = match challenger {
            Challenger::Named(name) => (round.sample(name)?, round.sample(self.baseline)?),
            Challenger::Control => (round.control()?, round.sample(&round.control()?.name)?),
        };
        Some(Bout {
            gain_s: (self.measure)(baseline)? - (self.measure)(challenger)?,
            extra_setup_s: challenger
                .setup_s
                .zip(baseline.setup_s)
                .map(|(own, baseline)| own - baseline),
        })
    }

    /// Whether the baseline differs from itself by as much as `challenger` differs from it.
    fn drowns_in_control(
        &self,
        challenger: Challenger,
        difference: f64,
        value: impl Fn(Bout) -> Option<f64>,
    ) -> bool {
        let control = self.estimate(Challenger::Control, value);
        matches!(challenger, Challenger::Named(_))
            && control.is_some_and(|control| difference.abs() <= control.median.abs())
    }

    /// What `name` saves over a solve of `products`, set-up included, if it surely saves any.
    pub(super) fn sure_saving(&self, name: &str, products: u64) -> Option<f64> {
        let saving = |bout: Bout| Some(products as f64 * bout.gain_s - bout.extra_setup_s?);
        let challenger = Challenger::Named(name);
        let estimate =
            self.estimate(challenger, saving).filter(|estimate| estimate.surely_above(0.0))?;
        (!self.drowns_in_control(challenger, estimate.median, saving)).then_some(estimate.median)
    }

    pub(super) fn judge(&self, challenger: Challenger) -> BreakEven {
        let Some(gain) = self.estimate(challenger, |bout| Some(bout.gain_s)) else {
            return BreakEven::unresolved(format!("no round timed both it and {}", self.baseline));
        };
        let extra_setup = self.estimate(challenger, |bout| bout.extra_setup_s);
        BreakEven {
            gain_s: Some(gain.median),
            gain_interval_s: gain.interval,
            extra_setup_s: extra_setup.map(|extra| extra.median),
            ..self.verdict(challenger, gain)
        }
    }

    fn verdict(&self, challenger: Challenger, gain: Estimate) -> BreakEven {
        let Some(after) = self.estimate(challenger, Bout::pays_after) else {
            return BreakEven::unresolved("there is no set-up time, so no interval can be given");
        };
        let samples = self.observe(challenger, Bout::pays_after).len();
        if after.interval.is_none() {
            let n = after.median.is_finite().then(|| after.median.round() as u64);
            return BreakEven { n, ..BreakEven::unresolved(self.too_few(samples)) };
        }
        if !gain.surely_above(0.0) && !gain.surely_below(0.0) {
            return BreakEven::unresolved(self.too_noisy(gain, samples));
        }
        if self.drowns_in_control(challenger, gain.median, |bout| Some(bout.gain_s)) {
            let baseline = self.baseline;
            return BreakEven::unresolved(format!(
                "{baseline} differs from itself by as much; try a quieter machine or a larger halo"
            ));
        }
        let until = self.estimate(challenger, Bout::ahead_until);
        match until.filter(|until| until.surely_above(1.0) && until.surely_below(f64::INFINITY)) {
            _ if gain.median > 0.0 && after.surely_below(1.0) => crossing(Verdict::Always, after),
            _ if gain.median > 0.0 && after.surely_below(f64::INFINITY) => {
                crossing(Verdict::After, after)
            }
            _ if gain.median > 0.0 => BreakEven::unresolved(self.too_noisy(gain, samples)),
            Some(until) => crossing(Verdict::Until, until),
            None => BreakEven { verdict: Verdict::Never, ..BreakEven::default() },
        }
    }

    fn unit(&self) -> &'static str {
        if self.timings.across_launches() { "launch" } else { "round" }
    }

    fn too_few(&self, samples: usize) -> String {
        let needed = count(samples_needed(self.risk()), self.unit());
        let have = if samples == 1 { "one sample".to_owned() } else { count(samples, self.unit()) };
        format!("with {have} no interval can be given; it takes {needed}")
    }

    fn too_noisy(&self, gain: Estimate, samples: usize) -> String {
        // An interval narrows with the square root of the number of samples.
        let width = gain.interval.map_or(f64::INFINITY, |interval| interval.high - interval.low);
        let needed = samples as f64 * (width / gain.median).powi(2).max(2.0);
        let units = if self.timings.across_launches() { "launches" } else { "rounds" };
        let more = match needed {
            ..1000.0 => format!("about {}", whole((needed / 10.0).ceil() * 10.0)),
            _ => "far more".to_owned(),
        };
        format!("the difference is within the noise; try a larger halo, or {more} {units}")
    }
}

fn crossing(verdict: Verdict, n: Estimate) -> BreakEven {
    BreakEven {
        verdict,
        n: Some(n.median.round() as u64),
        low: n.interval.map(|interval| interval.low.floor() as u64),
        high: n.interval.map(|interval| interval.high.ceil() as u64),
        ..BreakEven::default()
    }
}

#[cfg(test)]
mod tests;
