//! One rank's raw numbers from the comparison of formats.

use serde::{Deserialize, Serialize};

use crate::conditions::Conditions;
use crate::study::{Environment, MatrixSummary, Placement, Status};
use crate::{Document, Origin};

/// The file `rank-<rank>.formats.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// Who wrote it.
    pub origin: Origin,
    /// The whole matrix.
    pub matrix: MatrixSummary,
    /// The software around the launch.
    pub environment: Environment,
    /// Where this rank ran.
    pub placement: Placement,
    /// The formats, in the same order on all ranks.
    pub formats: Vec<FormatTrial>,
    /// What the times were taken under.
    #[serde(default)]
    pub conditions: Conditions,
}

impl Document for Comparison {
    const KIND: &'static str = "formats";
    const VERSION: u32 = 1;

    fn origin(&self) -> &Origin {
        &self.origin
    }
}

/// One format on one device. Conversion pays against `CSR` on a CPU and `CSRG` on a GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FormatTrial {
    /// As in `--cpu_fmt` and `--gpu_fmt`, or a cuSPARSE algorithm.
    pub name: String,
    /// `cpu` or `cuda`.
    pub device: String,
    /// Whether it could be used.
    pub status: Status,
    /// Why not; else how the rows are stored, and for `AUTO` why.
    pub detail: String,
    /// Each conversion from CSR, the first one first.
    pub conversions_s: Vec<f64>,
    /// The time a product, one sample a round.
    pub products_s: Vec<f64>,
    /// The same on a GPU when x is first copied from the host.
    pub host_x_products_s: Vec<f64>,
    /// The stored matrix.
    pub bytes: u64,
    /// The fewest bytes that a product moves through memory: the stored matrix, x and y once.
    pub product_bytes: u64,
    /// Bytes a second that this rank streamed from the device's memory, all ranks at once.
    pub memory_bandwidth: Option<f64>,
    /// The largest difference from the reference, relative to the row's sum of absolute terms.
    pub error: Option<f64>,
}
