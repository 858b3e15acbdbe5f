//! Forecasts in words. Every sentence with a forecast number says that it is one.

use profile_format::plan::HaloSummary;

use super::note::Note;
use crate::display::{count, list, percent, seconds, whole};
use crate::judge::{Caveat, Forecast, Forecasts, Gap, PAYING_SPEEDUP, ScalingLimit};

/// The matrix, and the configuration that its forecasts are for.
pub(crate) fn forecast_name(forecasts: &Forecasts) -> String {
    let mut parts = vec![forecasts.matrix.clone(), format!("{} partition", forecasts.partition)];
    if let Some(it) = &forecasts.configuration {
        parts.push(format!("{} on {}", it.format, if it.device == "cpu" { "CPU" } else { "GPU" }));
        parts.extend((it.threads > 1).then(|| count(it.threads, "thread")));
        parts.extend(it.staging.as_ref().map(|staging| format!("{staging} staging")));
        parts.extend((!it.overlap).then(|| "no overlap".to_owned()));
    }
    parts.join(", ")
}

/// The size at which ranks stop paying if it is a forecast one, and otherwise the largest.
pub(crate) fn forecast_answer(forecasts: &Forecasts) -> String {
    let is_limit = |halo: &HaloSummary| forecasts.limit.is_some_and(|it| it.ranks == halo.ranks);
    let shown = forecasts.made().find(|(halo, _)| is_limit(halo));
    let lacking = forecasts.planned.iter().filter(|size| size.forecast.is_err());
    let lacking = format!("There is no forecast for {}", ranks(lacking.map(|it| it.halo.ranks)));
    let Some((halo, forecast)) = shown.or(forecasts.made().next_back()) else {
        let last = &forecasts.planned[forecasts.planned.len() - 1];
        let why = last.forecast.as_ref().err().map(|&gap| gap_reason(gap, &last.halo));
        return format!("{lacking}: {}.", why.unwrap_or_default());
    };
    let doubt = match forecasts.caveats.first() {
        Some(Caveat::Busy) => Some("It rests on runs whose cores were busy."),
        Some(Caveat::DebugBuild) => Some("It rests on a debug build."),
        _ => None,
    };
    let sentences = [
        Some(size_sentence(halo, forecast)),
        doubt.map(str::to_owned),
        forecasts.limit.map(limit_sentence),
        (forecasts.made().count() < forecasts.planned.len()).then(|| lacking + "."),
    ];
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

/// Ascending rank counts, as "1 rank" or "2 and 3 ranks".
fn ranks(counts: impl Iterator<Item = u32>) -> String {
    let mut counts = Vec::from_iter(counts);
    counts.dedup();
    match counts[..] {
        [only] => count(only, "rank"),
        _ => format!("{} ranks", list(counts.into_iter().map(|ranks| whole(ranks.into())))),
    }
}

fn size_sentence(halo: &HaloSummary, forecast: &Forecast) -> String {
    let best = forecast.best();
    format!(
        "Forecast, not measured: at {} on {}, a product takes about {} ({} to {}) with {}, and \
         communication is {} of it.",
        count(halo.ranks, "rank"),
        count(halo.nodes, "node"),
        seconds(best.product_s),
        seconds(best.product_interval_s.low),
        seconds(best.product_interval_s.high),
        best.name,
        percent(best.communication_share),
    )
}

fn limit_sentence(ScalingLimit { ranks, low, high, is_largest }: ScalingLimit) -> String {
    let [ranks, from, to] = [ranks, low, high].map(|ranks| whole(ranks.into()));
    match (is_largest, low == high) {
        (true, true) => format!("More ranks are forecast to pay up to {ranks} at least."),
        (true, false) => format!(
            "More ranks are forecast to pay up to {ranks} at least, but may stop paying after {from}."
        ),
        (false, true) => format!("More ranks are forecast to stop paying after {ranks}."),
        (false, false) => format!(
            "More ranks are forecast to stop paying after {ranks}, or anywhere from {from} to {to}."
        ),
    }
}

pub(crate) fn paying_rule() -> String {
    format!("Ranks pay while doubling them makes a product {PAYING_SPEEDUP} times as fast.")
}

/// What the forecasts rest on, and how far that can be trusted.
pub(crate) fn forecast_basis(forecasts: &Forecasts) -> String {
    let errors =
        forecasts.measured.iter().filter_map(|it| Some(it.modelled_s? / it.product.median));
    let error = errors.map(|ratio| (ratio - 1.0).abs()).reduce(f64::max);
    let error =
        error.map(|error| format!(", on which the model is off by up to {}", percent(error)));
    format!(
        "The forecasts rest on runs at {}{}. They cannot see a network that slows as more nodes \
         use it.",
        ranks(forecasts.measured.iter().map(|it| it.ranks)),
        error.unwrap_or_default()
    )
}

/// Why the size with this `halo` has no forecast, and which run would give it one.
pub(crate) fn gap_reason(gap: Gap, halo: &HaloSummary) -> String {
    let each = u64::from(halo.ranks_per_node);
    match gap {
        Gap::NoStudy => {
            "this folder has no finished study of the matrix; run one into it with --out, on \
             two nodes or more if the planned sizes need several"
                .to_owned()
        }
        Gap::Emulated => "the runs had an emulated GPU; run the study on a real one".to_owned(),
        Gap::NoCalibration => "the runs did not time messages by size; run the study again, with \
                               this release and without --calibrate=FALSE"
            .to_owned(),
        Gap::NoRunAcrossNodes => format!(
            "no run has crossed nodes, so nothing is known of the network; run the same study on \
             two and on three nodes, as with spmv-bench sweep --ranks {},{} --ranks-per-node {each}",
            2 * each,
            3 * each
        ),
        Gap::NoRunWithinNode => format!(
            "no run had two ranks on one node; run the same study with {} on a node",
            count(each, "rank")
        ),
        Gap::BlockTooLarge => {
            "every run had smaller blocks, which may have fitted in a cache that \
                               these do not; run the same study with no more ranks than are planned"
                .to_owned()
        }
    }
}

impl From<&Caveat> for Note {
    fn from(caveat: &Caveat) -> Self {
        match caveat {
            Caveat::Busy => Self::new(
                "busy",
                "Ranks waited for their cores in a run that the forecasts rest on. The forecasts \
                 may be too long, and their lower ends allow for that.",
                "Repeat it with a core for every thread.",
            ),
            Caveat::DebugBuild => Self::new(
                "debug_build",
                "The forecasts rest on a debug build, whose compute is far slower.",
                "Repeat the runs with a release build.",
            ),
            Caveat::OtherPartition(partition) => Self::new(
                "other_partition",
                format!("The runs had the {partition} partition, and the plan has another."),
                "Give the study and `plan` the same `--partition`.",
            ),
            Caveat::OneSize => Self::new(
                "one_size",
                "The model could not be tried on a second rank count, so its intervals may be too narrow.",
                "Run the same study at another rank count above one.",
            ),
            Caveat::FullerNodes { timed, planned } => Self::new(
                "fuller_nodes",
                format!(
                    "Compute was timed with {} on a node, and {planned} will share its memory. The \
                     forecasts may be too short, and their upper ends allow for that.",
                    count(*timed, "rank")
                ),
                "Run the same study on full nodes.",
            ),
        }
    }
}
