//! Arranges an analysis as a page.

mod backends;
mod calls;
mod cells;
mod forecasts;
mod formats;
mod functions;
mod overview;
mod ranking;
mod regions;
mod replay;
mod report;
mod run;
mod setting;
mod solves;
mod time;
mod waiting;

pub(crate) use report::{damage, page};
