//! A product's time at any size: its compute and its exchange, less what overlap hides.

use std::ops::RangeInclusive;

use paired_stats::{median, ratio};
use profile_format::calibration::Route;
use profile_format::plan::PlannedHalo;

use super::network::{ExchangeTime, Network};
use super::outcome::Gap;
use crate::model::{MeasuredSize, Nodes};

/// A run shows an effect only if that could be well above this share of its time.
const TELLING_SHARE: f64 = 0.15;

/// One backend's exchange and overlap, either on one node or across nodes.
pub(super) struct Model {
    network: Network,
    /// How far an exchange lies from its shortest time towards that of messages sent in order.
    queueing: Share,
    /// What real exchanges took against that, mostly for packing scattered values.
    correction: f64,
    /// How much of the shorter of compute and exchange a product does not pay for.
    hiding: Share,
}

#[derive(Clone, Copy)]
pub(super) struct Prediction {
    pub(super) exchange_s: f64,
    pub(super) product_s: f64,
    /// How much shorter the product might be, for all that the runs show of overlap and queueing.
    pub(super) shorter_s: f64,
    /// Likewise, how much longer.
    pub(super) longer_s: f64,
}

/// How much of an effect there is.
#[derive(Clone, Copy)]
struct Share {
    value: f64,
    /// How far the runs leave it open, from 0 to 1.
    openness: f64,
}

impl Share {
    /// Ridge regression towards a `guess`. Each run gives the whole effect and what it showed of
    /// it, both as shares of its time.
    fn fitted(
        runs: impl Iterator<Item = (f64, f64)>,
        guess: f64,
        range: RangeInclusive<f64>,
    ) -> Self {
        let damping = TELLING_SHARE.powi(2);
        let (mut covariance, mut variance) = (damping * guess, damping);
        for (whole, shown) in runs {
            covariance += whole * shown;
            variance += whole * whole;
        }
        let value = (covariance / variance).clamp(*range.start(), *range.end());
        Self { value, openness: damping / variance }
    }

    fn between(self, ExchangeTime { shortest_s, in_order_s }: ExchangeTime) -> f64 {
        shortest_s + self.value * (in_order_s - shortest_s)
    }
}

impl Model {
    /// From the calibrations of the `sizes`, and from the rounds of those that `counts` accepts.
    pub(super) fn new(
        sizes: &[&MeasuredSize],
        backend: &str,
        counts: impl Fn(&MeasuredSize) -> bool,
    ) -> Self {
        let network = Network::of(sizes, backend);
        let runs = Vec::from_iter(sizes.iter().filter(|size| counts(size)).filter_map(|size| {
            let time = network.exchange(&size.halo, &size.nodes).ok()?;
            Some((size.compute_s, size.backend(backend)?, time)).filter(|_| time.shortest_s > 0.0)
        }));
        let queued = runs.iter().map(|(_, measured, time)| {
            (time.in_order_s / time.shortest_s - 1.0, measured.exchange_s / time.shortest_s - 1.0)
        });
        let queueing = Share::fitted(queued, 0.5, 0.0..=1.0);
        let corrections = runs
            .iter()
            .filter_map(|&(_, measured, time)| ratio(measured.exchange_s, queueing.between(time)));
        let correction = median(corrections).unwrap_or(1.0);
        let hidden = runs.iter().map(|&(compute_s, measured, _)| {
            let (exchange_s, product_s) = (measured.exchange_s, measured.product.median);
            (compute_s.min(exchange_s) / product_s, (compute_s + exchange_s) / product_s - 1.0)
        });
        // Inside a product an exchange meets colder caches than on its own, and so may cost more.
        let hiding = Share::fitted(hidden, 0.0, -0.5..=1.0);
        Self { network, queueing, correction, hiding }
    }

    /// From the rounds of those `sizes` that lay, like `nodes`, on one node or on several.
    pub(super) fn fitted(sizes: &[&MeasuredSize], backend: &str, nodes: &Nodes) -> Self {
        Self::new(sizes, backend, |size| size.nodes.are_several() == nodes.are_several())
    }

    pub(super) fn predict(
        &self,
        halo: &PlannedHalo,
        nodes: &Nodes,
        compute_s: f64,
    ) -> Result<Prediction, Gap> {
        let Self { network, queueing, correction, hiding } = self;
        let time = network.exchange(halo, nodes).map_err(|route| match route {
            Route::WithinNode => Gap::NoRunWithinNode,
            _ => Gap::NoRunAcrossNodes,
        })?;
        let exchange_s = correction * queueing.between(time);
        let hideable_s = compute_s.min(exchange_s);
        let open_queueing_s = queueing.openness * correction * (time.in_order_s - time.shortest_s);
        Ok(Prediction {
            exchange_s,
            product_s: compute_s + exchange_s - hiding.value * hideable_s,
            shorter_s: hiding.openness.min(1.0 - hiding.value) * hideable_s
                + queueing.value * open_queueing_s,
            longer_s: (1.0 - queueing.value) * open_queueing_s,
        })
    }
}
