//! What forecasts start from: a matrix's planned rank counts, and its measured ones.

use paired_stats::Estimate;
use profile_format::calibration::Calibration;
use profile_format::plan::PlannedHalo;
use profile_format::study::{Configuration, MatrixSummary};

/// All plans of one matrix under one partition and placement.
#[derive(Debug)]
pub(crate) struct PlannedSizes {
    pub(crate) matrix: MatrixSummary,
    pub(crate) ranks_per_node: Option<u32>,
    /// At least one, by rising rank count.
    pub(crate) halos: Vec<PlannedHalo>,
}

impl PlannedSizes {
    pub(crate) fn partition(&self) -> &str {
        &self.halos[0].partition
    }
}

/// All finished studies of one configuration.
#[derive(Debug)]
pub(crate) struct MeasuredSizes {
    pub(crate) configuration: Configuration,
    pub(crate) emulated: bool,
    /// The backends that gave a wrong result at any size.
    pub(crate) failed: Vec<String>,
    /// At least one, by rising rank count.
    pub(crate) sizes: Vec<MeasuredSize>,
}

/// The launches that had one rank count and one placement.
#[derive(Debug)]
pub(crate) struct MeasuredSize {
    pub(crate) halo: PlannedHalo,
    pub(crate) nodes: Nodes,
    /// If ranks had to share their cores, the share of the time for which one waited for its own.
    pub(crate) waiting_share: Option<f64>,
    pub(crate) is_debug_build: bool,
    /// A product with no exchange.
    pub(crate) compute_s: f64,
    pub(crate) backends: Vec<MeasuredBackend>,
    pub(crate) calibrations: Vec<Calibration>,
}

#[derive(Debug)]
pub(crate) struct MeasuredBackend {
    pub(crate) name: String,
    pub(crate) setup_s: f64,
    pub(crate) product: Estimate,
    pub(crate) exchange_s: f64,
}

impl MeasuredSize {
    pub(crate) fn is_busy(&self) -> bool {
        self.waiting_share.is_some()
    }

    pub(crate) fn backend(&self, name: &str) -> Option<&MeasuredBackend> {
        self.backends.iter().find(|backend| backend.name == name)
    }
}

/// The node of each rank. Nodes are numbered from 0, in the order of their first ranks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Nodes(pub(crate) Vec<u32>);

impl Nodes {
    pub(crate) fn consecutive(ranks: u32, ranks_per_node: u32) -> Self {
        Self((0..ranks).map(|rank| rank / ranks_per_node).collect())
    }

    pub(crate) fn count(&self) -> u32 {
        self.0.iter().max().map_or(0, |last| last + 1)
    }

    pub(crate) fn are_several(&self) -> bool {
        self.count() > 1
    }

    /// The ranks of the fullest node.
    pub(crate) fn most_ranks(&self) -> u32 {
        let mut ranks = vec![0; self.count() as usize];
        self.0.iter().for_each(|&node| ranks[node as usize] += 1);
        ranks.into_iter().fold(1, u32::max)
    }
}
