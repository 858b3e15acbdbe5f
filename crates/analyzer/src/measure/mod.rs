//! Reduces the raw numbers of each rank to the [`model`](crate::model) of a run.

mod arrivals;
mod breakdown;
mod call_paths;
mod call_sites;
mod call_tree;
mod concurrency;
mod excerpt;
mod flaws;
mod foreign;
mod formats;
mod functions;
mod mpi;
mod profile;
mod rank_frame;
mod rank_split;
mod rank_times;
mod region_ranks;
mod replay;
mod runs;
mod scaling;
mod stretches;
mod study;
mod timeline;
mod traffic;
mod waiting;
mod waits;

pub(crate) use runs::{Measurements, measurements};
pub(crate) use scaling::{measured_sizes, planned_sizes};
