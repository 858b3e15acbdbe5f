//! What a forecast says, and why there may be none.

use paired_stats::{BreakEven, Estimate, Interval};
use profile_format::plan::HaloSummary;
use profile_format::study::Configuration;
use serde::Serialize;

use super::limit::ScalingLimit;

/// One matrix's planned sizes, forecast from the runs of one configuration.
#[derive(Debug, Default)]
pub(crate) struct Forecasts {
    pub(crate) matrix: String,
    pub(crate) partition: String,
    /// Nothing if the matrix was not studied.
    pub(crate) configuration: Option<Configuration>,
    /// Both lists are by rising rank count.
    pub(crate) planned: Vec<PlannedSize>,
    pub(crate) measured: Vec<MeasuredPoint>,
    pub(crate) limit: Option<ScalingLimit>,
    pub(crate) caveats: Vec<Caveat>,
}

impl Forecasts {
    /// The planned sizes that have a forecast.
    pub(crate) fn made(&self) -> impl DoubleEndedIterator<Item = (&HaloSummary, &Forecast)> {
        self.planned.iter().filter_map(|size| Some((&size.halo, size.forecast.as_ref().ok()?)))
    }
}

#[derive(Debug)]
pub(crate) struct PlannedSize {
    pub(crate) halo: HaloSummary,
    /// Whether the user or the runs told how many ranks share a node.
    pub(crate) is_placed: bool,
    pub(crate) forecast: Result<Forecast, Gap>,
}

#[derive(Debug)]
pub(crate) struct Forecast {
    pub(crate) compute_s: f64,
    /// How many ranks shared a node when that was timed.
    pub(super) timed_ranks_per_node: u32,
    /// At least one, and the best first.
    pub(crate) backends: Vec<BackendForecast>,
}

impl Forecast {
    pub(crate) fn best(&self) -> &BackendForecast {
        &self.backends[0]
    }

    /// The other backends that may be as good.
    pub(crate) fn tied(&self) -> impl Iterator<Item = &str> {
        self.backends[1..].iter().filter(|it| it.may_be_best).map(|it| it.name.as_str())
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct BackendForecast {
    pub(crate) name: String,
    pub(crate) product_s: f64,
    pub(crate) product_interval_s: Interval,
    /// An exchange with no compute beside it.
    pub(crate) exchange_s: f64,
    /// The share of the product that is not compute.
    pub(crate) communication_share: f64,
    pub(crate) setup_s: Option<f64>,
    /// Set-up and all products of the solve that the user asked about.
    pub(crate) total_s: Option<f64>,
    pub(crate) break_even: BreakEven,
    /// Whether it is behind the best by no more than the model's error.
    pub(crate) may_be_best: bool,
}

/// The fastest backend of a measured size.
#[derive(Debug)]
pub(crate) struct MeasuredPoint {
    pub(crate) ranks: u32,
    pub(crate) nodes: u32,
    pub(crate) is_busy: bool,
    pub(crate) backend: String,
    pub(crate) product: Estimate,
    /// What the model makes of this size without its rounds.
    pub(crate) modelled_s: Option<f64>,
}

/// Why a planned size has no forecast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gap {
    NoStudy,
    Emulated,
    NoCalibration,
    NoRunAcrossNodes,
    NoRunWithinNode,
    /// Every timed block was smaller than the planned ones.
    BlockTooLarge,
}

/// What makes forecasts less sure than usual.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Caveat {
    Busy,
    DebugBuild,
    /// The runs had this partition, and the plan has another.
    OtherPartition(String),
    /// Only one size was measured, so the model was never tried on another.
    OneSize,
    /// Planned nodes hold more ranks than those on which compute was timed.
    FullerNodes {
        timed: u32,
        planned: u32,
    },
}
