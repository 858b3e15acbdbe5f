//! Which backend to use for a solve of a given length, set-up included.

use paired_stats::{Interval, PairedComparison, Reach, Reason};
use profile_format::study::BASELINE;

use super::backends::{Backend, BackendVerdicts, Evidence};

#[derive(Debug)]
pub(crate) struct Solve {
    pub(crate) products: u64,
    pub(crate) baseline_s: f64,
    /// The backend that surely saves most, if any surely saves anything.
    pub(crate) best: Option<Saver>,
    /// Those that cannot be told from the best and also surely save, or else from the baseline.
    pub(crate) tied: Vec<String>,
    pub(crate) reach: Option<Reach>,
}

#[derive(Debug)]
pub(crate) struct Saver {
    pub(crate) backend: String,
    pub(crate) saving_s: f64,
    pub(crate) interval_s: Interval,
    /// Whether its lead was larger, and the saving counts only the baseline's whole exchange.
    pub(crate) is_capped: bool,
    reach: Reach,
}

impl Solve {
    pub(crate) fn recommended(&self) -> &str {
        self.best.as_ref().map_or(BASELINE, |best| &best.backend)
    }
}

/// The comparisons among a study's backends, made once for solves of any length.
pub(super) struct SolveJudge<'a> {
    verdicts: &'a BackendVerdicts,
    candidates: Vec<Candidate<'a>>,
}

struct Candidate<'a> {
    backend: &'a Backend,
    against_baseline: PairedComparison,
    baseline_against: PairedComparison,
    against_candidates: Vec<PairedComparison>,
}

impl<'a> SolveJudge<'a> {
    pub(super) fn new(evidence: Evidence, verdicts: &'a BackendVerdicts) -> Self {
        let backends = Vec::from_iter(evidence.candidates(verdicts));
        let candidate = |&backend: &&'a Backend| Candidate {
            backend,
            against_baseline: evidence.compare(&backend.name, BASELINE),
            baseline_against: evidence.compare(BASELINE, &backend.name),
            against_candidates: Vec::from_iter(
                backends.iter().map(|other| evidence.compare(&backend.name, &other.name)),
            ),
        };
        Self { verdicts, candidates: backends.iter().map(candidate).collect() }
    }

    pub(super) fn solve(&self, products: u64) -> Solve {
        let places = 0..self.candidates.len();
        let mut savers =
            Vec::from_iter(places.filter_map(|it| Some((it, self.saver(it, products)?))));
        let largest =
            |a: &usize, b: &usize| savers[*a].1.saving_s.total_cmp(&savers[*b].1.saving_s);
        let best = (0..savers.len()).max_by(largest).map(|place| savers.remove(place));
        let is_open = |comparison: &PairedComparison| comparison.sure_saving(products).is_none();
        let tied = match &best {
            Some((best, _)) => {
                let against = &self.candidates[*best].against_candidates;
                let open = savers.into_iter().filter(|(other, _)| is_open(&against[*other]));
                open.map(|(_, saver)| saver.backend).collect()
            }
            None => {
                let open = self.candidates.iter().filter(|it| is_open(&it.baseline_against));
                open.map(|it| it.backend.name.clone()).collect()
            }
        };
        let best = best.map(|(_, saver)| saver);
        let baseline_s = self.verdicts.baseline().and_then(|baseline| baseline.solve_s(products));
        let reach = best.as_ref().map(|best| best.reach).or(self.verdicts.least_reach());
        Solve { products, baseline_s: baseline_s.unwrap_or_default(), best, tied, reach }
    }

    fn saver(&self, candidate: usize, products: u64) -> Option<Saver> {
        let Candidate { backend, against_baseline, .. } = &self.candidates[candidate];
        let (sure, gain_s) = (against_baseline.sure_saving(products)?, backend.break_even.gain_s?);
        let beyond_exchange_s = products as f64 * (gain_s - self.verdicts.credible_gain_s(gain_s));
        let (saving_s, is_capped) = (sure.seconds - beyond_exchange_s, beyond_exchange_s > 0.0);
        let high = if is_capped { saving_s } else { sure.interval.high };
        let interval_s = Interval { low: sure.interval.low.min(high), high };
        let saver = Saver {
            backend: backend.name.clone(),
            saving_s,
            interval_s,
            is_capped,
            reach: sure.reach,
        };
        (saving_s > 0.0 && backend.break_even.reason != Some(Reason::ExceedsExchange))
            .then_some(saver)
    }
}

/// Every length of two significant digits up to 100,000 products, and of one up to a billion.
pub(super) fn round_lengths() -> impl Iterator<Item = u64> {
    let fine = (0..4).flat_map(|power| (10..100).map(move |digits| digits * 10_u64.pow(power)));
    let coarse = (5..9).flat_map(|power| (1..10).map(move |digit| digit * 10_u64.pow(power)));
    (1..10).chain(fine).chain(coarse).chain([1_000_000_000])
}
