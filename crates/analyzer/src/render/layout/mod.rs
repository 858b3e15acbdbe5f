//! Arranges an analysis as a page.

mod backends;
mod cells;
mod formats;
mod overview;
mod report;
mod run;
mod time;
mod waiting;

pub(crate) use report::{damage, page};
