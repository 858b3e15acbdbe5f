//! The sentence that a report leads with.

use profile_format::study::{BASELINE, Status};

use super::backends::Circumstances;
use super::contest::{Challenger, Contest};
use crate::model::{Backend, BreakEven, PRODUCT, Run, Source, Verdict, WHOLE_PROGRAM};
use crate::stats::ratio;
use crate::words::{count, figure, list, percent, seconds, whole};

/// Sets the answer of a run that has backends, and the backend that it recommends.
pub(super) fn for_study(run: &mut Run, circumstances: Circumstances) {
    let (recommended, answer) = match (
        run.backend(BASELINE).and_then(|baseline| baseline.product_s),
        fastest(run),
    ) {
        (_, None) => (None, untimed(run, circumstances)),
        (baseline_s, Some((_, product_s))) if !circumstances.has_halo => {
            let why = if run.ranks == Some(1) {
                "One rank has no halo"
            } else {
                "No rank needs another's entries"
            };
            (
                None,
                format!(
                    "{why}, so there is no backend to choose. A product takes {}.",
                    seconds(baseline_s.unwrap_or(product_s))
                ),
            )
        }
        (None, Some((name, product_s))) => {
            let time = seconds(product_s);
            (
                None,
                format!(
                    "No verdict: {BASELINE}, the baseline, was not timed. {name} has the lowest median, {time} a product."
                ),
            )
        }
        (Some(baseline_s), Some(_)) => Adviser { run, baseline_s }.advise(circumstances.products),
    };
    let failed = Vec::from_iter(
        run.backends
            .iter()
            .filter(|backend| backend.status == Status::Failed)
            .map(|backend| &backend.name),
    );
    run.answer =
        if failed.is_empty() { answer } else { format!("{answer} {} failed.", list(failed)) };
    run.recommended = recommended;
}

fn fastest(run: &Run) -> Option<(&str, f64)> {
    let timed =
        run.backends.iter().filter_map(|backend| Some((backend.name.as_str(), backend.product_s?)));
    timed.min_by(|a, b| a.1.total_cmp(&b.1))
}

fn untimed(run: &Run, circumstances: Circumstances) -> String {
    let intact = run.backends.iter().filter(|it| it.status == Status::Ok && it.verified);
    let intact = list(intact.map(|backend| &backend.name));
    if circumstances.is_soak && !intact.is_empty() {
        return format!("A soak times nothing. Every halo and result was intact with {intact}.");
    }
    let why = if run.backends.iter().all(|backend| backend.status != Status::Ok) {
        "no backend could be used"
    } else {
        "no round was finished on every rank"
    };
    format!("No verdict: {why}.")
}

struct Adviser<'a> {
    run: &'a Run,
    baseline_s: f64,
}

impl<'a> Adviser<'a> {
    fn challengers(&self) -> impl Iterator<Item = &'a Backend> {
        self.run.timed_backends().filter(|backend| backend.name != BASELINE)
    }

    /// The challenger with the highest score. Ours are never recommended unchecked.
    fn best(&self, score: impl Fn(&Backend) -> Option<f64>) -> Option<(&'a Backend, f64)> {
        let trusted = self
            .challengers()
            .filter(|backend| backend.verified || self.run.source != Source::Haloscope);
        trusted
            .filter_map(|backend| Some((backend, score(backend)?)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn contest(&self, baseline: &'a str) -> Contest<'a> {
        Contest {
            timings: &self.run.timings,
            baseline,
            challengers: self.challengers().count(),
            measure: PRODUCT,
        }
    }

    fn advise(&self, products: Option<u64>) -> (Option<String>, String) {
        let has_interval = |backend: &Backend| {
            backend.break_even.gain_interval_s.is_some() && backend.setup_s.is_some()
        };
        let (name, answer) = match products {
            _ if self.challengers().next().is_none() => {
                let time = seconds(self.baseline_s);
                return (
                    None,
                    format!(
                        "Only {BASELINE} was timed, at {time} a product, so there is nothing to compare."
                    ),
                );
            }
            _ if !self.challengers().any(has_interval) => {
                return (None, self.without_intervals(products));
            }
            Some(products) => self.for_solve(products),
            None => self.for_long_solves(),
        };
        (Some(name.to_owned()), answer)
    }

    fn for_solve(&self, products: u64) -> (&'a str, String) {
        let solve = format!("for a solve of {}", count(products, "product"));
        let total = |backend: Option<&Backend>| {
            seconds(backend.and_then(|backend| backend.total_s).unwrap_or_default())
        };
        let baseline = total(self.run.backend(BASELINE));
        match self.best(|backend| self.contest(BASELINE).sure_saving(&backend.name, products)) {
            Some((best, _)) => {
                let (name, own) = (&best.name, total(Some(best)));
                (
                    name,
                    format!(
                        "Use {name} {solve}: it takes {own} with set-up, against {baseline} for {BASELINE}."
                    ),
                )
            }
            None => (
                BASELINE,
                format!(
                    "Keep {BASELINE} {solve}: no backend is measurably ahead of its {baseline}, set-up included."
                ),
            ),
        }
    }

    fn for_long_solves(&self) -> (&'a str, String) {
        let Some((best, gain_s)) = self.best(|backend| sure_gain(&backend.break_even)) else {
            return (BASELINE, self.keep_baseline());
        };
        let (name, saving) = (best.name.as_str(), percent(gain_s / self.baseline_s));
        let when = match &best.break_even {
            BreakEven {
                verdict: Verdict::After,
                n: Some(n @ 1..),
                low: Some(low),
                high: Some(high),
                ..
            } => {
                format!(
                    "pays off against {BASELINE} after about {} ({} to {})",
                    count(*n, "product"),
                    whole(*low as f64),
                    whole(*high as f64)
                )
            }
            BreakEven { verdict: Verdict::After, high: Some(high), .. } => {
                format!("pays off against {BASELINE} within {}", count(*high, "product"))
            }
            _ => format!("is ahead of {BASELINE} from the first product"),
        };
        let is_tied = |other: &&Backend| {
            other.name != name
                && other.break_even.verdict.pays_off()
                && self.contest(name).judge(Challenger::Named(&other.name)).verdict
                    == Verdict::Unresolved
        };
        let tied = list(self.challengers().filter(is_tied).map(|other| &other.name));
        let tied =
            if tied.is_empty() { tied } else { format!(" {tied} cannot be told apart from it.") };
        (name, format!("Use {name}: it {when}, and saves {saving} of each product.{tied}"))
    }

    fn keep_baseline(&self) -> String {
        let is_open =
            self.challengers().any(|backend| backend.break_even.verdict == Verdict::Unresolved);
        let why = if is_open {
            "no backend is measurably faster over whole products"
        } else {
            "every other backend is slower"
        };
        let mut answer = format!("Keep {BASELINE}: {why}.");
        let lasts = |backend: &Backend| {
            backend
                .break_even
                .n
                .filter(|_| backend.break_even.verdict == Verdict::Until)
                .map(|n| n as f64)
        };
        if let Some((backend, n)) = self.best(lasts) {
            answer += &format!(
                " {} is cheaper to set up, and ahead below about {}.",
                backend.name,
                count(n as u64, "product")
            );
        }
        let baseline_exchange_s =
            self.run.backend(BASELINE).and_then(|baseline| baseline.exchange_s);
        if let Some((backend, gain_s)) =
            self.best(|backend| sure_gain(&backend.exchange_break_even))
            && let Some(speedup) =
                baseline_exchange_s.zip(backend.exchange_s).and_then(|(base, own)| ratio(base, own))
        {
            let (name, speedup, share) =
                (&backend.name, figure(speedup), percent(gain_s / self.baseline_s));
            answer += &format!(
                " On its own, {name}'s exchange is {speedup} times as fast, which is worth about {share} of a product."
            );
        }
        answer
    }

    /// What the samples lean to, when they are too few or have no set-up time.
    fn without_intervals(&self, products: Option<u64>) -> String {
        let reason = self
            .challengers()
            .find_map(|backend| backend.break_even.reason.as_deref())
            .unwrap_or_default();
        let lead = |backend: &Backend| {
            // In noise, paired rounds can lean one way and the medians that we quote the other.
            let gain_s = backend.break_even.gain_s?.min(self.baseline_s - backend.product_s?);
            let debt_s = backend.break_even.extra_setup_s.zip(products);
            Some(gain_s - debt_s.map_or(0.0, |(extra_s, products)| extra_s / products as f64))
        };
        let solve = products
            .map(|products| format!(" for {}", count(products, "product")))
            .unwrap_or_default();
        let Some((best, _)) = self.best(lead).filter(|&(_, lead_s)| lead_s > 0.0) else {
            return format!(
                "{BASELINE} looks best{solve}, at {} a product, but {reason}.",
                seconds(self.baseline_s)
            );
        };
        let own = seconds(best.product_s.unwrap_or_default());
        let pays = best
            .break_even
            .n
            .filter(|&n| n > 0)
            .map(|n| format!(", and would pay off after about {}", count(n, "product")));
        let mut answer = format!(
            "{} looks best{solve}, at {own} a product against {} for {BASELINE}{}, but {reason}.",
            best.name,
            seconds(self.baseline_s),
            pays.unwrap_or_default()
        );
        let agreeing = best.launch_verdicts.iter().filter(|verdict| verdict.pays_off()).count();
        if self.run.source == Source::Haloscope && !best.launch_verdicts.is_empty() {
            answer += &format!(
                " Judged one by one, it pays off in {agreeing} of {}.",
                count(best.launch_verdicts.len(), "launch")
            );
        }
        answer
    }
}

fn sure_gain(break_even: &BreakEven) -> Option<f64> {
    break_even.gain_s.filter(|_| break_even.verdict.pays_off())
}

/// The answer for a program that is not the benchmark.
pub(super) fn for_program(run: &Run) -> String {
    let on_host = || run.regions.iter().filter(|region| region.stream.is_none());
    let total_s: f64 = on_host().map(|region| region.exclusive_s).sum();
    let Some((longest, share)) =
        on_host().next().and_then(|longest| Some((longest, ratio(longest.exclusive_s, total_s)?)))
    else {
        return "The profile holds no time: the program entered no region that was kept."
            .to_owned();
    };
    let longest = format!(
        "The region with the most time of its own is {}, at {}.",
        longest.name,
        percent(share)
    );
    let whole = run.breakdown.iter().find(|breakdown| breakdown.name == WHOLE_PROGRAM);
    match whole.and_then(|whole| Some((whole.mean.communication_share()?, whole.mean.total()))) {
        Some((share, total_s)) => format!(
            "Communication takes {} of the mean rank's {}. {longest}",
            percent(share),
            seconds(total_s)
        ),
        None => longest,
    }
}
