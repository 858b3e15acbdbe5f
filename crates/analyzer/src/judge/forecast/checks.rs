//! How wrong the model is on the sizes that were measured, and so may be on the others.

use paired_stats::{Interval, ratio};

use super::compute::compute;
use super::model::{Model, Prediction};
use crate::model::{MeasuredBackend, MeasuredSize};

/// Launches of one size differ by this factor, so no forecast is surer.
const LEAST_ERROR: f64 = 1.1;
/// Likewise for the difference between two backends, as a share of the exchange.
pub(super) const LEAST_DOUBT: f64 = 0.05;

/// One backend at one measured size, forecast without that size's own rounds.
#[derive(Clone, Copy)]
pub(super) struct Check<'a> {
    pub(super) measured: &'a MeasuredBackend,
    pub(super) predicted: Prediction,
}

/// One backend's check at each measured size, where there can be one.
pub(super) struct Checks<'a>(pub(super) Vec<Option<Check<'a>>>);

impl<'a> Checks<'a> {
    pub(super) fn of(sizes: &[&'a MeasuredSize], backend: &str) -> Self {
        let check = |(place, size): (usize, &&'a MeasuredSize)| {
            let MeasuredSize { halo, nodes, compute_s, .. } = size;
            let others = [&sizes[..place], &sizes[place + 1..]].concat();
            // What only this size has calibrated is taken from it.
            let compute_s = compute(&others, halo, nodes).map_or(*compute_s, |it| it.seconds);
            let predicted = Model::fitted(&others, backend, nodes)
                .predict(halo, nodes, compute_s)
                .or_else(|_| Model::new(sizes, backend, |_| false).predict(halo, nodes, compute_s));
            Some(Check { measured: size.backend(backend)?, predicted: predicted.ok()? })
        };
        Self(sizes.iter().enumerate().map(check).collect())
    }

    /// Wide enough for the worst error on a product, noise included, and for the worst on an
    /// exchange, which may weigh far more at the planned size than at any measured one.
    pub(super) fn interval(&self, forecast: Prediction) -> Interval {
        let Prediction { exchange_s, product_s, shorter_s, longer_s } = forecast;
        let products = self.0.iter().flatten().flat_map(|Check { measured, predicted }| {
            let ends = measured.product.interval.into_iter().flat_map(|it| [it.low, it.high]);
            ends.chain([measured.product.median]).map(|time| (time, predicted.product_s))
        });
        let exchanges = self.0.iter().flatten();
        let exchanges = exchanges.map(|it| (it.measured.exchange_s, it.predicted.exchange_s));
        let (on_product, on_exchange) = (worst_factor(products), worst_factor(exchanges));
        let shorter_exchange_s = product_s - exchange_s * (1.0 - 1.0 / on_exchange);
        let low = (product_s / on_product).min(shorter_exchange_s);
        Interval {
            low: low * (1.0 - shorter_s / product_s),
            high: longer_s
                + (product_s * on_product).max(product_s + exchange_s * (on_exchange - 1.0)),
        }
    }

    /// By how much the forecast difference between this backend and the `other` may be wrong. What
    /// the model gets wrong for both alike does not count.
    pub(super) fn doubt_s(&self, other: &Self, forecast: Prediction) -> f64 {
        let doubts = self.0.iter().zip(&other.0).filter_map(|(own, other)| own.zip(*other));
        let doubts = doubts.flat_map(|(own, other)| {
            let error = |times: fn(Check) -> (f64, f64)| {
                let [own, other] = [own, other].map(times);
                Some((ratio(other.0, own.0)? - ratio(other.1, own.1)?).abs())
            };
            let product = error(|it| (it.measured.product.median, it.predicted.product_s));
            let exchange = error(|it| (it.measured.exchange_s, it.predicted.exchange_s));
            [product.map(|it| it * forecast.product_s), exchange.map(|it| it * forecast.exchange_s)]
        });
        doubts.flatten().fold(LEAST_DOUBT * forecast.exchange_s, f64::max)
    }
}

/// The most that a measured time and its prediction differ by, either way.
fn worst_factor(times: impl Iterator<Item = (f64, f64)>) -> f64 {
    let ratios = times.filter_map(|(measured, predicted)| ratio(measured, predicted));
    ratios.filter(|&it| it > 0.0).map(|it| it.max(1.0 / it)).fold(LEAST_ERROR, f64::max)
}
