//! What a study tries the backends on.

use anyhow::Result;
use profile_format::conditions::Conditions;
use profile_format::study::{Configuration, Placement, Share};
use spmv_core::Backend;

use crate::timing::Workload;
use crate::world::World;

/// A matrix's products, or a program's recorded exchanges.
pub(super) trait Subject: Workload {
    /// Collective.
    fn open(&mut self, backend: Backend) -> spmv_core::Result<()>;

    /// Collective.
    fn close(&mut self) -> spmv_core::Result<()>;

    /// Collective. Checks the open backend, with the same outcome on all ranks.
    fn verify(&mut self, world: &World) -> Result<Verification>;

    /// Stores what it has measured besides the trials' times.
    fn add_details(&self, _conditions: &mut Conditions) {}

    /// Hands the recording what a device has timed.
    fn report_stream_times(&mut self) -> spmv_core::Result<()> {
        Ok(())
    }
}

pub(super) struct Verification {
    /// The largest from what was expected, relative to it.
    pub(super) difference: f64,
    /// Why the backend has failed, if it has.
    pub(super) mismatch: Option<String>,
}

/// What the results and the heading say of a subject.
pub(super) struct Description {
    pub(super) configuration: Configuration,
    pub(super) placement: Placement,
    pub(super) share: Share,
    /// What is known of them before any round.
    pub(super) conditions: Conditions,
    /// For people.
    pub(super) lines: Vec<String>,
}
