//! The key `forecasts` of `report --json`: one entry for each planned size and configuration.

use paired_stats::{BreakEven, Interval};
use profile_format::plan::HaloSummary;
use serde::Serialize;

use crate::judge::{BackendForecast, Forecast, Forecasts, PlannedSize, ScalingLimit};
use crate::wording::{self, Note};

/// From `backend` to `break_even` it speaks of the best backend.
#[derive(Serialize)]
pub(super) struct ForecastJson<'a> {
    pub(super) name: String,
    pub(super) ranks: u32,
    pub(super) nodes: Option<u32>,
    ranks_per_node: Option<u32>,
    backend: Option<&'a str>,
    product_s: Option<f64>,
    product_interval_s: Option<Interval>,
    exchange_s: Option<f64>,
    communication_share: Option<f64>,
    break_even: Option<BreakEven>,
    /// Why there is no forecast.
    reason: Option<String>,
    tied: Vec<&'a str>,
    compute_s: Option<f64>,
    messages: u64,
    bytes: u64,
    pub(super) backends: &'a [BackendForecast],
    scaling_limit: Option<ScalingLimit>,
    warnings: Vec<Note>,
}

pub(super) fn entries(forecasts: &Forecasts) -> impl Iterator<Item = ForecastJson<'_>> {
    forecasts.planned.iter().map(|PlannedSize { halo, is_placed, forecast }| {
        let HaloSummary { ranks, nodes, ranks_per_node, messages, bytes, .. } = *halo;
        let (reason, forecast) = (forecast.as_ref().err(), forecast.as_ref().ok());
        let best = forecast.map(Forecast::best);
        ForecastJson {
            name: wording::forecast_name(forecasts),
            ranks,
            nodes: is_placed.then_some(nodes),
            ranks_per_node: is_placed.then_some(ranks_per_node),
            backend: best.map(|it| it.name.as_str()),
            product_s: best.map(|it| it.product_s),
            product_interval_s: best.map(|it| it.product_interval_s),
            exchange_s: best.map(|it| it.exchange_s),
            communication_share: best.map(|it| it.communication_share),
            break_even: best.map(|it| it.break_even),
            reason: reason.map(|&gap| wording::gap_reason(gap, halo)),
            tied: forecast.into_iter().flat_map(Forecast::tied).collect(),
            compute_s: forecast.map(|it| it.compute_s),
            messages,
            bytes,
            backends: forecast.map_or(&[], |it| &it.backends),
            scaling_limit: forecasts.limit,
            warnings: forecasts.caveats.iter().map(Note::from).collect(),
        }
    })
}
