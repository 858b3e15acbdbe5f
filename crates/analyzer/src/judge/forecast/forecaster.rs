//! One planned size after another, from the runs of one configuration.

use paired_stats::{BreakEven, Interval, Reason};
use profile_format::plan::PlannedHalo;
use profile_format::study::BASELINE;

use super::checks::{Checks, LEAST_DOUBT};
use super::compute::{Compute, compute};
use super::model::{Model, Prediction};
use super::outcome::{BackendForecast, Forecast, Gap, MeasuredPoint};
use super::setup::{self, Setup};
use crate::model::{MeasuredBackend, MeasuredSize, MeasuredSizes, Nodes};

pub(super) struct Forecaster<'a> {
    series: &'a MeasuredSizes,
    sizes: Vec<&'a MeasuredSize>,
    /// Every backend that has never failed.
    backends: Vec<(&'a str, Checks<'a>)>,
    /// The length of the solve that the user asked about.
    products: Option<u64>,
}

/// One backend at a planned size, before it is compared with the others.
struct Candidate<'a> {
    name: &'a str,
    checks: &'a Checks<'a>,
    prediction: Prediction,
    setup: Option<Setup>,
}

impl<'a> Forecaster<'a> {
    pub(super) fn new(series: &'a MeasuredSizes, products: Option<u64>) -> Self {
        let (sizes, mut backends) = (Vec::from_iter(&series.sizes), Vec::new());
        for MeasuredBackend { name, .. } in sizes.iter().flat_map(|size| &size.backends) {
            if !series.failed.contains(name) && backends.iter().all(|(known, _)| known != name) {
                backends.push((name.as_str(), Checks::of(&sizes, name)));
            }
        }
        Self { series, sizes, backends, products }
    }

    /// As in the largest run across nodes. Without one, as many as a node has room for.
    pub(super) fn ranks_per_node(&self) -> u32 {
        if let Some(size) = self.sizes.iter().rfind(|size| size.nodes.are_several()) {
            return size.nodes.most_ranks();
        }
        let configuration = &self.series.configuration;
        let calibrations = self.sizes.iter().flat_map(|size| &size.calibrations);
        let room = calibrations.map(|it| it.node_cores / configuration.threads.max(1));
        let room = room.filter(|_| configuration.device == "cpu");
        let quiet = self.sizes.iter().filter(|size| !size.is_busy());
        quiet.map(|size| size.nodes.most_ranks()).chain(room).fold(1, u32::max)
    }

    pub(super) fn measured(&self) -> Vec<MeasuredPoint> {
        let point = |(place, size): (usize, &&MeasuredSize)| {
            let timed = self.backends.iter().filter_map(|it| Some((size.backend(it.0)?, &it.1)));
            let (fastest, checks) =
                timed.min_by(|a, b| a.0.product.median.total_cmp(&b.0.product.median))?;
            Some(MeasuredPoint {
                ranks: size.halo.ranks(),
                nodes: size.nodes.count(),
                is_busy: size.is_busy(),
                backend: fastest.name.clone(),
                product: fastest.product,
                // A lone rank's compute is all there is, and nothing else can tell it.
                modelled_s: checks.0[place]
                    .filter(|_| size.halo.ranks() > 1)
                    .map(|check| check.predicted.product_s),
            })
        };
        self.sizes.iter().enumerate().filter_map(point).collect()
    }

    pub(super) fn forecast(&self, halo: &PlannedHalo, nodes: &Nodes) -> Result<Forecast, Gap> {
        self.expect_calibration(nodes)?;
        let compute = compute(&self.sizes, halo, nodes)?;
        let (mut candidates, mut gap) = (Vec::new(), Gap::NoCalibration);
        for (name, checks) in &self.backends {
            let setup = Setup::of(&self.sizes, name, nodes);
            match Model::fitted(&self.sizes, name, nodes).predict(halo, nodes, compute.seconds) {
                Ok(prediction) => candidates.push(Candidate { name, checks, prediction, setup }),
                Err(lacking) => gap = lacking,
            }
        }
        // A lead that no run could show is no reason to leave the baseline.
        let rank = |it: &Candidate| match it.name {
            BASELINE => self.cost_s(it) - LEAST_DOUBT * it.prediction.exchange_s,
            _ => self.cost_s(it),
        };
        candidates.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let best = candidates.first().ok_or(gap)?;
        let baseline = candidates.iter().find(|candidate| candidate.name == BASELINE);
        let backend = |own: &Candidate| {
            let Prediction { product_s, exchange_s, .. } = own.prediction;
            let doubt_s = best.checks.doubt_s(own.checks, best.prediction);
            BackendForecast {
                name: own.name.to_owned(),
                product_s,
                product_interval_s: self.interval(own, compute, nodes),
                exchange_s,
                communication_share: (1.0 - compute.seconds / product_s).max(0.0),
                setup_s: own.setup.map(Setup::seconds),
                total_s: own.setup.and(self.products).map(|it| it as f64 * self.cost_s(own)),
                break_even: own.break_even(baseline),
                may_be_best: self.cost_s(own) - self.cost_s(best) <= doubt_s,
            }
        };
        Ok(Forecast {
            compute_s: compute.seconds,
            timed_ranks_per_node: compute.ranks_per_node,
            backends: candidates.iter().map(backend).collect(),
        })
    }

    /// The model's error, and what the runs could not show of the planned nodes.
    fn interval(&self, candidate: &Candidate, compute: Compute, nodes: &Nodes) -> Interval {
        let Interval { low, high } = candidate.checks.interval(candidate.prediction);
        // At worst, all the time for which a rank waited for its core is in the forecast.
        let waiting = self.sizes.iter().filter_map(|size| size.waiting_share).fold(0.0, f64::max);
        // At worst the timed ranks had all of the node's memory bandwidth, and more only share it.
        let crowding = f64::from(nodes.most_ranks()) / f64::from(compute.ranks_per_node);
        Interval {
            low: low * (1.0 - waiting),
            high: high + compute.seconds * (crowding - 1.0).max(0.0),
        }
    }

    fn expect_calibration(&self, nodes: &Nodes) -> Result<(), Gap> {
        let mut telling =
            self.sizes.iter().filter(|it| it.nodes.are_several() >= nodes.are_several());
        if self.series.emulated {
            Err(Gap::Emulated)
        } else if self.sizes.iter().all(|size| size.calibrations.is_empty()) {
            Err(Gap::NoCalibration)
        } else if telling.clone().next().is_none() {
            Err(Gap::NoRunAcrossNodes)
        } else if telling.all(|size| size.calibrations.is_empty()) {
            Err(Gap::NoCalibration)
        } else {
            Ok(())
        }
    }

    /// A product, with its part of the set-up if the solve's length is known.
    fn cost_s(&self, candidate: &Candidate) -> f64 {
        let setup_s = candidate.setup.zip(self.products).map(|(it, n)| it.seconds() / n as f64);
        candidate.prediction.product_s + setup_s.unwrap_or(0.0)
    }
}

impl Candidate<'_> {
    fn break_even(&self, baseline: Option<&Self>) -> BreakEven {
        let Some(baseline) = baseline else { return BreakEven::unresolved(Reason::NoPairs) };
        let reason = match self.setup.zip(baseline.setup) {
            _ if self.prediction.exchange_s == 0.0 => Reason::NoHalo,
            _ if self.name == BASELINE => Reason::IsBaseline,
            None => Reason::NoSetupTime,
            Some((own, baselines)) => {
                let gain_s = baseline.prediction.product_s - self.prediction.product_s;
                let doubt_s = baseline.checks.doubt_s(self.checks, baseline.prediction);
                return setup::break_even(gain_s, doubt_s, own, baselines);
            }
        };
        BreakEven::unresolved(reason)
    }
}
