//! Each backend's times and break-even points, from a study's samples.

use paired_stats::{
    BreakEven, Estimate, Interval, Pair, PairedComparison, Reach, Reason, Verdict, median, ratio,
};
use profile_format::study::{BASELINE, BackendOutcome, Status};
use serde::Serialize;

use crate::model::{BackendStudy, EXCHANGE, Measure, PRODUCT, SETUP, Timings};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Backend {
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) reason: Option<String>,
    pub(crate) verified: bool,
    pub(crate) error: Option<f64>,
    pub(crate) setup_s: Option<f64>,
    pub(crate) cold_setup_s: Option<f64>,
    /// The cold set-up in just those launches where no other backend had been opened before.
    pub(crate) first_setup_s: Option<f64>,
    pub(crate) product_s: Option<f64>,
    pub(crate) product_interval_s: Option<Interval>,
    pub(crate) exchange_s: Option<f64>,
    pub(crate) exchange_interval_s: Option<Interval>,
    /// A product less compute alone. Noise can make it negative.
    pub(crate) exposed_s: Option<f64>,
    pub(crate) exposed_interval_s: Option<Interval>,
    pub(crate) hidden_share: Option<f64>,
    pub(crate) gflops: Option<f64>,
    /// How much longer a product takes while it is recorded, as a share.
    pub(crate) recording_cost: Option<f64>,
    /// Set-up and all products of the solve that the user asked about.
    pub(crate) total_s: Option<f64>,
    pub(crate) break_even: BreakEven,
    pub(crate) exchange_break_even: BreakEven,
    pub(crate) cold_break_even: BreakEven,
    pub(crate) cold_exchange_break_even: BreakEven,
    /// With several launches, the verdict on whole products that each gives on its own.
    pub(crate) launch_verdicts: Vec<Verdict>,
}

impl Backend {
    /// Set-up and all `products`.
    pub(super) fn solve_s(&self, products: u64) -> Option<f64> {
        Some(self.setup_s? + products as f64 * self.product_s?)
    }
}

/// A paired difference and its interval, as shares of the baseline's time. Below zero is faster.
pub(crate) fn relative_difference(
    break_even: &BreakEven,
    baseline_s: f64,
) -> Option<(f64, Option<Interval>)> {
    let interval = |gain_s: Interval| Interval {
        low: -gain_s.high / baseline_s,
        high: -gain_s.low / baseline_s,
    };
    Some((ratio(-break_even.gain_s?, baseline_s)?, break_even.gain_interval_s.map(interval)))
}

/// Empty for a run that is no study.
#[derive(Debug, Default)]
pub(crate) struct BackendVerdicts {
    pub(crate) backends: Vec<Backend>,
    /// The baseline against itself.
    pub(crate) control: BreakEven,
    /// A product with no exchange.
    pub(crate) compute_s: Option<f64>,
    /// One `MPI_Allreduce` of one double.
    pub(crate) allreduce_s: Option<f64>,
}

impl BackendVerdicts {
    pub(crate) fn backend(&self, name: &str) -> Option<&Backend> {
        self.backends.iter().find(|backend| backend.name == name)
    }

    pub(crate) fn baseline(&self) -> Option<&Backend> {
        self.backend(BASELINE)
    }

    pub(crate) fn timed(&self) -> impl Iterator<Item = &Backend> + Clone {
        self.backends.iter().filter(|backend| backend.product_s.is_some())
    }

    pub(crate) fn challengers(&self) -> impl Iterator<Item = &Backend> + Clone {
        self.timed().filter(|backend| backend.name != BASELINE)
    }

    pub(super) fn least_reach(&self) -> Option<Reach> {
        self.challengers().filter_map(|backend| backend.break_even.reach).min()
    }
}

/// The samples of a study, and what else bears on comparing them.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub(super) study: &'a BackendStudy,
    /// The matrix's entries. PSBLAS prints rank 0's as the global ones, so it gives none.
    pub(super) entries: Option<u64>,
    /// The length of the solve that the user asked about.
    pub(super) products: Option<u64>,
    /// Whether ranks waited for a CPU.
    pub(super) is_contended: bool,
}

impl Evidence<'_> {
    pub(super) fn verdicts(&self) -> BackendVerdicts {
        let timings = &self.study.timings;
        let control = PairedComparison::new(timings.control_pairs(PRODUCT), self.challengers());
        let allreduce = timings.estimate(|round| round.allreduce_s);
        BackendVerdicts {
            backends: self.study.outcomes.iter().map(|outcome| self.backend(outcome)).collect(),
            control: if self.study.has_halo {
                control.break_even()
            } else {
                BreakEven::unresolved(Reason::NoHalo)
            },
            compute_s: timings.estimate(|round| round.compute_s).map(|compute| compute.median),
            allreduce_s: allreduce.filter(|_| self.study.has_halo).map(|it| it.median),
        }
    }

    /// The challengers that may be recommended. Ours never are unchecked, and PSBLAS checks none.
    pub(super) fn candidates<'v>(
        &self,
        verdicts: &'v BackendVerdicts,
    ) -> impl Iterator<Item = &'v Backend> + use<'v> {
        let is_ours = !self.study.setups.is_empty();
        verdicts.challengers().filter(move |backend| backend.verified || !is_ours)
    }

    /// `name` against `baseline`, over whole products and with warm set-ups.
    pub(super) fn compare(&self, name: &str, baseline: &str) -> PairedComparison {
        let timings = &self.study.timings;
        self.comparison(timings.pairs(name, baseline, PRODUCT), timings, PRODUCT)
    }

    fn comparison(
        &self,
        pairs: Vec<Vec<Pair>>,
        of: &Timings,
        measure: Measure,
    ) -> PairedComparison {
        PairedComparison::new(pairs, self.challengers()).with_control(of.control_pairs(measure))
    }

    fn challengers(&self) -> usize {
        let outcomes = self.study.outcomes.iter();
        outcomes.filter(|outcome| outcome.status == Status::Ok && outcome.name != BASELINE).count()
    }

    fn backend(&self, outcome: &BackendOutcome) -> Backend {
        let BackendOutcome { name, status, reason, verified, error } = outcome.clone();
        // The times of a backend that gave a wrong result are no evidence for it.
        let measured = match status {
            Status::Ok => self.with_break_evens(&name, self.times(&name)),
            _ => Backend::default(),
        };
        Backend { name, status, reason, verified, error, ..measured }
    }

    fn times(&self, name: &str) -> Backend {
        let BackendStudy { timings, has_halo, .. } = self.study;
        let product = timings.measure(name, PRODUCT);
        let exchange = timings.measure(name, EXCHANGE).filter(|_| *has_halo);
        let exposed = timings
            .estimate(|round| Some(round.sample(name)?.product_s? - round.compute_s?))
            .filter(|_| *has_halo);
        let recording_cost = timings.estimate(|round| {
            let sample = round.sample(name)?;
            Some(ratio(sample.recorded_s?, sample.product_s?)? - 1.0)
        });
        let opened_first = timings.launches.iter().filter_map(|launch| launch.cold_setups.first());
        let [setup_s, product_s, exchange_s, exposed_s, recording_cost] =
            [timings.measure(name, SETUP), product, exchange, exposed, recording_cost]
                .map(|estimate| Some(estimate?.median));
        let times = Backend {
            setup_s,
            cold_setup_s: median(timings.launches.iter().filter_map(|it| it.cold_setup(name))),
            first_setup_s: median(opened_first.filter(|(first, _)| first == name).map(|it| it.1)),
            product_s,
            product_interval_s: product.and_then(|product| product.interval),
            exchange_s,
            exchange_interval_s: exchange.and_then(|exchange| exchange.interval),
            exposed_s,
            exposed_interval_s: exposed.and_then(|exposed| exposed.interval),
            hidden_share: hidden_share(exposed, exchange, product_s),
            gflops: self.entries.zip(product_s).and_then(|(entries, time)| gflops(entries, time)),
            recording_cost,
            ..Backend::default()
        };
        Backend { total_s: self.products.and_then(|products| times.solve_s(products)), ..times }
    }

    fn with_break_evens(&self, name: &str, times: Backend) -> Backend {
        let judge = |pairs, timings: &Timings, measure| match name {
            _ if !self.study.has_halo => BreakEven::unresolved(Reason::NoHalo),
            BASELINE => BreakEven::unresolved(Reason::IsBaseline),
            _ => self.credible(self.comparison(pairs, timings, measure).break_even()),
        };
        let warm = |of: &Timings, measure| judge(of.pairs(name, BASELINE, measure), of, measure);
        let all = &self.study.timings;
        let cold = |measure| judge(all.cold_pairs(name, BASELINE, measure), all, measure);
        let several = all.launches.iter().filter(|_| all.launches.len() > 1);
        let alone = several.map(|launch| warm(&Timings::new([launch.clone()]), PRODUCT).verdict);
        Backend {
            break_even: warm(all, PRODUCT),
            exchange_break_even: warm(all, EXCHANGE),
            cold_break_even: cold(PRODUCT),
            cold_exchange_break_even: cold(EXCHANGE),
            launch_verdicts: alone.collect(),
            ..times
        }
    }

    /// A backend can only save what the exchange costs. Where ranks waited for a CPU, a larger lead
    /// is the scheduler's doing.
    pub(super) fn credible(&self, break_even: BreakEven) -> BreakEven {
        let exchange = self.study.timings.measure(BASELINE, EXCHANGE);
        match break_even.gain_s.zip(exchange) {
            Some((gain_s, exchange)) if self.is_contended && gain_s > exchange.median => {
                break_even.withheld(Reason::ExceedsExchange)
            }
            _ => break_even,
        }
    }
}

/// A product multiplies and adds once for each entry.
pub(super) fn gflops(entries: u64, product_s: f64) -> Option<f64> {
    ratio(2e-9 * entries as f64, product_s)
}

/// Whether a product takes longer beyond compute alone than its exchange can explain. Inside a
/// product the exchange meets colder caches than on its own, so it may take half as long again.
pub(super) fn is_beyond_exchange(exposed_s: f64, exchange_s: f64) -> bool {
    exposed_s > 1.5 * exchange_s
}

/// The share of the exchange that a product does not pay for. There is none where noise leaves it
/// wide open, or where either time cannot be squared with the other.
fn hidden_share(
    exposed: Option<Estimate>,
    exchange: Option<Estimate>,
    product_s: Option<f64>,
) -> Option<f64> {
    let (exposed, exchange) = (exposed?, exchange?);
    let share = |exposed_s: f64| Some((1.0 - ratio(exposed_s, exchange.median)?).clamp(0.0, 1.0));
    let width = share(exposed.interval?.low)? - share(exposed.interval?.high)?;
    let is_disturbed =
        exchange.surely_above(product_s?) || is_beyond_exchange(exposed.median, exchange.median);
    (width <= 0.5 && !is_disturbed).then_some(share(exposed.median)?)
}
