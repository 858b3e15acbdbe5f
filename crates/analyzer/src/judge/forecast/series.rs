//! Which runs each plan is forecast from, and what holds for all its sizes.

use std::cmp::Reverse;

use paired_stats::Interval;
use profile_format::plan::PlannedHalo;

use super::forecaster::Forecaster;
use super::limit::ScalingLimit;
use super::outcome::{Caveat, Forecasts, Gap, PlannedSize};
use crate::model::{MeasuredSizes, Nodes, PlannedSizes};

/// For each plan, those of every configuration that can forecast any of its sizes: first the one
/// that forecasts most, and of those the fastest. If none can, one that says why.
pub(crate) fn forecasts(
    plans: &[PlannedSizes],
    measured: &[MeasuredSizes],
    products: Option<u64>,
) -> Vec<Vec<Forecasts>> {
    let of_plan = |plan: &PlannedSizes| {
        let mut studied = Vec::from_iter(
            measured.iter().filter(|it| it.configuration.matrix.checksum == plan.matrix.checksum),
        );
        let has_partition = |it: &&MeasuredSizes| it.configuration.partition == plan.partition();
        if studied.iter().any(has_partition) {
            studied.retain(has_partition);
        }
        let mut all = Vec::from_iter(studied.iter().map(|it| from_runs(plan, it, products)));
        let last_s = |it: &Forecasts| it.made().next_back().map_or(0.0, |it| it.1.best().product_s);
        let most_ranks = |it: &Forecasts| it.measured.last().map(|point| point.ranks);
        all.sort_by_key(|it| Reverse(most_ranks(it)));
        all.sort_by(|a, b| {
            b.made().count().cmp(&a.made().count()).then(last_s(a).total_cmp(&last_s(b)))
        });
        all.truncate(all.iter().filter(|it| it.made().next().is_some()).count().max(1));
        if all.is_empty() { vec![without_runs(plan)] } else { all }
    };
    plans.iter().map(of_plan).collect()
}

fn without_runs(plan: &PlannedSizes) -> Forecasts {
    let size = |halo: &PlannedHalo| PlannedSize {
        halo: halo.summary(plan.ranks_per_node.unwrap_or(1)),
        is_placed: plan.ranks_per_node.is_some(),
        forecast: Err(Gap::NoStudy),
    };
    Forecasts {
        matrix: plan.matrix.name.clone(),
        partition: plan.partition().to_owned(),
        planned: plan.halos.iter().map(size).collect(),
        ..Forecasts::default()
    }
}

fn from_runs(plan: &PlannedSizes, series: &MeasuredSizes, products: Option<u64>) -> Forecasts {
    let forecaster = Forecaster::new(series, products);
    let ranks_per_node = plan.ranks_per_node.unwrap_or_else(|| forecaster.ranks_per_node());
    let size = |halo: &PlannedHalo| {
        let summary = halo.summary(ranks_per_node);
        let nodes = Nodes::consecutive(summary.ranks, summary.ranks_per_node);
        PlannedSize { halo: summary, is_placed: true, forecast: forecaster.forecast(halo, &nodes) }
    };
    let mut forecasts = Forecasts {
        matrix: plan.matrix.name.clone(),
        partition: plan.partition().to_owned(),
        configuration: Some(series.configuration.clone()),
        planned: plan.halos.iter().map(size).collect(),
        measured: forecaster.measured(),
        ..Forecasts::default()
    };
    if forecasts.made().next().is_some() {
        (forecasts.limit, forecasts.caveats) = (limit(&forecasts), caveats(&forecasts, series));
    }
    forecasts
}

fn limit(forecasts: &Forecasts) -> Option<ScalingLimit> {
    let measured = forecasts.measured.iter().map(|point| {
        let time = point.product.median;
        (point.ranks, time, point.product.interval.unwrap_or(Interval { low: time, high: time }))
    });
    let was_run =
        |ranks, nodes| forecasts.measured.iter().any(|it| (it.ranks, it.nodes) == (ranks, nodes));
    let planned = forecasts.made().filter(|(halo, _)| !was_run(halo.ranks, halo.nodes));
    let planned =
        planned.map(|(halo, it)| (halo.ranks, it.best().product_s, it.best().product_interval_s));
    ScalingLimit::among(&Vec::from_iter(measured.chain(planned)))
}

fn caveats(
    forecasts: &Forecasts,
    MeasuredSizes { configuration, sizes, .. }: &MeasuredSizes,
) -> Vec<Caveat> {
    let placements =
        forecasts.made().map(|(halo, it)| (halo.ranks_per_node, it.timed_ranks_per_node));
    let fuller = placements.filter(|(planned, timed)| planned > timed).max();
    let caveats = [
        sizes.iter().any(|size| size.is_busy()).then_some(Caveat::Busy),
        sizes.iter().any(|size| size.is_debug_build).then_some(Caveat::DebugBuild),
        (configuration.partition != forecasts.partition)
            .then(|| Caveat::OtherPartition(configuration.partition.clone())),
        (sizes.iter().filter(|size| size.halo.ranks() > 1).count() < 2).then_some(Caveat::OneSize),
        fuller.map(|(planned, timed)| Caveat::FullerNodes { timed, planned }),
    ];
    caveats.into_iter().flatten().collect()
}
