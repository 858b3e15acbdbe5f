//! Each backend's times and verdicts, from a run's samples.

use profile_format::study::{BASELINE, BackendOutcome, Status};

use super::contest::{Challenger, Contest};
use crate::model::{
    Backend, BreakEven, EXCHANGE, Efficiency, Measure, PRODUCT, Run, SETUP, Timings,
};
use crate::stats::{Estimate, median, ratio};

/// What is known of a run besides its samples.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    pub(super) has_halo: bool,
    pub(super) is_soak: bool,
    pub(super) entries: Option<u64>,
    /// The length of the solve that the user asked about.
    pub(super) products: Option<u64>,
}

/// Fills in the backends, the control and the efficiencies from `run.timings`.
pub(super) fn judge(run: &mut Run, outcomes: Vec<BackendOutcome>, circumstances: Circumstances) {
    let timings = &run.timings;
    let challengers =
        outcomes.iter().filter(|outcome| outcome.status == Status::Ok && outcome.name != BASELINE);
    let jury = Jury {
        warm: Contest {
            timings,
            baseline: BASELINE,
            challengers: challengers.count(),
            measure: PRODUCT,
        },
        cold: timings.cold(),
        circumstances,
    };
    run.rounds = timings.rounds().count();
    run.control = jury.verdict(Challenger::Control, timings, PRODUCT);
    run.backends = outcomes.into_iter().map(|outcome| jury.backend(outcome)).collect();
    run.compute_s = median(timings.observe(|round| round.compute_s));
    let mean_compute_s = median(timings.observe(|round| round.mean_compute_s));
    let efficiency = |backend: &Backend| {
        Efficiency::new(&backend.name, mean_compute_s?, run.compute_s?, backend.product_s?)
    };
    if run.ranks != Some(1) {
        run.efficiency = run.backends.iter().filter_map(efficiency).collect();
    }
}

struct Jury<'a> {
    warm: Contest<'a>,
    cold: Timings,
    circumstances: Circumstances,
}

impl Jury<'_> {
    fn verdict(&self, challenger: Challenger, timings: &Timings, measure: Measure) -> BreakEven {
        match challenger {
            _ if !self.circumstances.has_halo => {
                BreakEven::unresolved("there is no halo to exchange")
            }
            Challenger::Named(BASELINE) => BreakEven::unresolved("it is the baseline"),
            _ => Contest { timings, measure, ..self.warm }.judge(challenger),
        }
    }

    fn backend(&self, outcome: BackendOutcome) -> Backend {
        let BackendOutcome { name, status, reason, verified, error } = outcome;
        // The times of a backend that gave a wrong result are no evidence for it.
        let measured = if status == Status::Ok {
            self.with_verdicts(&name, self.times(&name))
        } else {
            Backend::default()
        };
        Backend { name, status, reason, verified, error, ..measured }
    }

    fn times(&self, name: &str) -> Backend {
        let timings = self.warm.timings;
        let Circumstances { has_halo, entries, products, .. } = self.circumstances;
        let product = timings.measure(name, PRODUCT);
        let exchange = timings.measure(name, EXCHANGE).filter(|_| has_halo);
        let exposed = timings
            .estimate(|round| Some(round.sample(name)?.product_s? - round.compute_s?))
            .filter(|_| has_halo);
        let recording_cost = timings.observe(|round| {
            let sample = round.sample(name)?;
            Some(ratio(sample.recorded_s?, sample.product_s?)? - 1.0)
        });
        let opened_first = timings.launches.iter().filter_map(|launch| launch.cold_setups.first());
        let (setup_s, product_s) = (
            timings.measure(name, SETUP).map(|setup| setup.median),
            product.map(|product| product.median),
        );
        Backend {
            setup_s,
            cold_setup_s: self.cold.measure(name, SETUP).map(|setup| setup.median),
            first_setup_s: median(
                opened_first.filter(|(first, _)| first == name).map(|&(_, time)| time),
            ),
            product_s,
            product_interval_s: product.and_then(|product| product.interval),
            exchange_s: exchange.map(|exchange| exchange.median),
            exchange_interval_s: exchange.and_then(|exchange| exchange.interval),
            exposed_s: exposed.map(|exposed| exposed.median),
            exposed_interval_s: exposed.and_then(|exposed| exposed.interval),
            hidden_share: exposed
                // An exchange that outlasts the whole product was disturbed.
                .zip(exchange.filter(|it| product_s.is_some_and(|whole| !it.surely_above(whole))))
                .and_then(|(exposed, exchange)| hidden_share(exposed, exchange.median)),
            gflops: entries
                .zip(product_s)
                .and_then(|(entries, time)| ratio(2e-9 * entries as f64, time)),
            recording_cost: median(recording_cost),
            total_s: products
                .zip(setup_s)
                .zip(product_s)
                .map(|((n, setup), product)| setup + n as f64 * product),
            ..Backend::default()
        }
    }

    fn with_verdicts(&self, name: &str, times: Backend) -> Backend {
        let (challenger, warm) = (Challenger::Named(name), self.warm.timings);
        let several = if warm.launches.len() > 1 { warm.launches.as_slice() } else { &[] };
        let alone = several.iter().map(|launch| {
            self.verdict(challenger, &Timings::new([launch.clone()]), PRODUCT).verdict
        });
        Backend {
            break_even: self.verdict(challenger, warm, PRODUCT),
            exchange_break_even: self.verdict(challenger, warm, EXCHANGE),
            cold_break_even: self.verdict(challenger, &self.cold, PRODUCT),
            cold_exchange_break_even: self.verdict(challenger, &self.cold, EXCHANGE),
            launch_verdicts: alone.collect(),
            ..times
        }
    }
}

/// The share of the exchange that a product does not pay for, unless noise leaves it wide open.
fn hidden_share(exposed: Estimate, exchange_s: f64) -> Option<f64> {
    let share = |exposed_s: f64| Some((1.0 - ratio(exposed_s, exchange_s)?).clamp(0.0, 1.0));
    let interval = exposed.interval?;
    (share(interval.low)? - share(interval.high)? <= 0.5).then_some(share(exposed.median)?)
}
