//! The names of the categories, in every table and chart.

use crate::model::{Category, Run};

impl Category {
    /// Under `mpi-record` the regions are MPI's calls.
    pub(crate) fn name_in(self, run: &Run) -> &'static str {
        match self {
            _ if run.mpi.is_none() => self.name(),
            Self::OutsideRegions => "outside MPI",
            Self::Start => "starting calls",
            Self::Wait => "waits and tests",
            Self::OtherCommunication => "blocking calls",
            _ => self.name(),
        }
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
