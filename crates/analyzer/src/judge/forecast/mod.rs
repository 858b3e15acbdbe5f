//! Forecasts for planned rank counts, from measured ones. `docs/forecasts.md` has the method.

mod checks;
mod compute;
mod curve;
mod forecaster;
mod limit;
mod model;
mod network;
mod outcome;
mod series;
mod setup;

pub(crate) use limit::{PAYING_SPEEDUP, ScalingLimit};
pub(crate) use outcome::{BackendForecast, Caveat, Forecast, Forecasts, Gap, PlannedSize};
pub(crate) use series::forecasts;
