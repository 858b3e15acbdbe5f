//! What one launch of `spmv-bench formats` measured.

use profile_format::study::{MatrixSummary, Status};

use super::placement::LaunchSetup;

#[derive(Debug)]
pub(crate) struct FormatStudy {
    pub(crate) matrix: MatrixSummary,
    pub(crate) complete: bool,
    pub(crate) emulated: bool,
    pub(crate) setup: LaunchSetup,
    pub(crate) formats: Vec<FormatTimes>,
}

/// One format over all ranks. Each time is the longest of any rank, and an unusable format has none.
#[derive(Debug, Default)]
pub(crate) struct FormatTimes {
    pub(crate) name: String,
    pub(crate) device: String,
    pub(crate) status: Status,
    pub(crate) detail: String,
    pub(crate) conversions_s: Vec<f64>,
    pub(crate) products_s: Vec<f64>,
    pub(crate) host_x_products_s: Vec<f64>,
    pub(crate) bytes: u64,
    /// The fewest bytes that a product moves through memory.
    pub(crate) product_bytes: f64,
    /// The bytes a second that all ranks streamed together.
    pub(crate) memory_bandwidth: Option<f64>,
    pub(crate) error: Option<f64>,
}
