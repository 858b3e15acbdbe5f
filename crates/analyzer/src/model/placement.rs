//! Where and with what software a launch of the benchmark ran.

use profile_format::conditions::CpuWait;
use profile_format::study::{Environment, Placement};

#[derive(Debug)]
pub(crate) struct LaunchSetup {
    pub(crate) launch: String,
    pub(crate) ranks: u32,
    pub(crate) environment: Environment,
    /// Whether its times are left out, because its cores were busy.
    pub(crate) is_set_aside: bool,
    pub(crate) matrix_warnings: Vec<String>,
    /// The ranks whose files are at hand, in order.
    pub(crate) places: Vec<RankPlace>,
}

#[derive(Debug)]
pub(crate) struct RankPlace {
    pub(crate) rank: u32,
    pub(crate) host: String,
    pub(crate) placement: Placement,
    /// Whether it had its cores, where that was measured.
    pub(crate) cpu_wait: Option<CpuWait>,
    /// The fewest bytes that its part of a product moves through memory.
    pub(crate) product_bytes: u64,
}

impl RankPlace {
    pub(crate) fn is_emulated(&self) -> bool {
        is_emulated(&self.placement)
    }
}

pub(crate) fn is_emulated(placement: &Placement) -> bool {
    placement.gpu.as_ref().is_some_and(|gpu| gpu.emulated)
}
