//! The one rule by which a backend is chosen, for long solves or for one of a given length.
//!
//! Every figure comes from a backend's [`BreakEven`], which the tables and charts show as well.

use paired_stats::{BreakEven, Reach, Saving};
use profile_format::study::BASELINE;

use super::backends::{Backend, BackendVerdicts, Evidence};

/// The choice for a solve of `products`, set-up included.
#[derive(Debug)]
pub(crate) struct Solve {
    pub(crate) products: u64,
    pub(crate) baseline_s: f64,
    /// The backend that surely saves most, if any surely saves anything.
    pub(crate) best: Option<Saver>,
    /// Otherwise, the one that is likely to save most, if any is likely to save anything.
    pub(crate) likely: Option<Saver>,
    /// Those that cannot be told from the recommended one.
    pub(crate) tied: Vec<String>,
    pub(crate) reach: Option<Reach>,
}

#[derive(Debug)]
pub(crate) struct Saver {
    pub(crate) backend: String,
    pub(crate) saving: Saving,
    /// From what length on it is sure to pay off, if it is at all.
    pub(crate) sure_from: Option<u64>,
}

impl Solve {
    pub(crate) fn recommended(&self) -> &str {
        self.best.as_ref().map_or(BASELINE, |best| &best.backend)
    }
}

/// The comparisons among a study's backends, made once for solves of any length.
pub(super) struct SolveJudge<'a> {
    verdicts: &'a BackendVerdicts,
    /// The baseline first, and then the backends that may be recommended.
    backends: Vec<&'a Backend>,
    /// Each of those against each.
    against: Vec<Vec<BreakEven>>,
}

/// What a backend saves, and whether surely. Without `products` it is one product of a long solve.
fn lead(break_even: &BreakEven, products: Option<u64>) -> Option<(f64, bool)> {
    match products {
        Some(products) => break_even.saving(products).map(|it| (it.seconds, it.is_sure)),
        None => Some((break_even.gain_s?, break_even.verdict.pays_off())),
    }
}

impl<'a> SolveJudge<'a> {
    /// The baseline has been timed.
    pub(super) fn new(evidence: Evidence, verdicts: &'a BackendVerdicts) -> Self {
        let backends =
            Vec::from_iter(verdicts.baseline().into_iter().chain(evidence.candidates(verdicts)));
        let against_all = |one: &&Backend| {
            backends
                .iter()
                .map(|other| evidence.compare(&one.name, &other.name).break_even())
                .collect()
        };
        Self { verdicts, against: backends.iter().map(against_all).collect(), backends }
    }

    /// The place of the backend that saves most, among those that do so surely or among all.
    fn saves_most(&self, products: Option<u64>, must_be_sure: bool) -> Option<usize> {
        let (mut best, mut most_s) = (None, 0.0);
        for (place, backend) in self.backends.iter().enumerate() {
            if let Some((saving_s, is_sure)) = lead(&backend.break_even, products)
                && saving_s > most_s
                && (is_sure || !must_be_sure)
            {
                (best, most_s) = (Some(place), saving_s);
            }
        }
        best
    }

    /// The challenger to use, if any, and those that are not surely behind the one to use. To be tied
    /// with a challenger, a backend must also be likely to beat the baseline.
    pub(super) fn decide(&self, products: Option<u64>) -> (Option<&'a Backend>, Vec<String>) {
        let leader = self.saves_most(products, true);
        let (chosen, mut tied) = (leader.unwrap_or(0), Vec::new());
        for (place, other) in self.backends.iter().enumerate().skip(1) {
            let is_behind =
                lead(&self.against[chosen][place], products).is_some_and(|(_, is_sure)| is_sure);
            let is_likely =
                lead(&other.break_even, products).is_some_and(|(saving_s, _)| saving_s > 0.0);
            if place != chosen && !is_behind && (is_likely || leader.is_none()) {
                tied.push(other.name.clone());
            }
        }
        (leader.map(|place| self.backends[place]), tied)
    }

    pub(super) fn solve(&self, products: u64) -> Solve {
        let saver = |Backend { name, break_even, .. }: &Backend| {
            Some(Saver {
                backend: name.clone(),
                saving: break_even.saving(products)?,
                sure_from: break_even.high.filter(|_| break_even.verdict.pays_off()),
            })
        };
        let (leader, tied) = self.decide(Some(products));
        let likely = self.saves_most(Some(products), false).filter(|_| leader.is_none());
        Solve {
            products,
            baseline_s: self
                .verdicts
                .baseline()
                .and_then(|it| it.solve_s(products))
                .unwrap_or_default(),
            best: leader.and_then(saver),
            likely: likely.and_then(|place| saver(self.backends[place])),
            tied,
            reach: leader.and_then(|it| it.break_even.reach).or(self.verdicts.least_reach()),
        }
    }
}

/// Every length of two significant digits up to 100,000 products, and of one up to a billion.
pub(super) fn round_lengths() -> impl Iterator<Item = u64> {
    let fine = (0..4).flat_map(|power| (10..100).map(move |digits| digits * 10_u64.pow(power)));
    let coarse = (5..9).flat_map(|power| (1..10).map(move |digit| digit * 10_u64.pow(power)));
    (1..10).chain(fine).chain(coarse).chain([1_000_000_000])
}
