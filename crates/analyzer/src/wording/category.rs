//! The names of the categories, in every table and chart.

use crate::model::{Category, Run};

impl Category {
    /// Under `mpi-record` the regions are MPI's calls.
    pub(crate) fn name_in(self, run: &Run) -> &'static str {
        if self == Self::OutsideRegions && run.mpi.is_some() { "outside MPI" } else { self.name() }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Pack => "pack",
            Self::Start => "start",
            Self::Wait => "wait",
            Self::OtherCommunication => "other comm.",
            Self::Copy => "copies",
            Self::DeviceWait => "device wait",
            Self::NoRole => "no role",
            Self::OutsideRegions => "outside regions",
            Self::StartUp => "start-up",
        }
    }
}
