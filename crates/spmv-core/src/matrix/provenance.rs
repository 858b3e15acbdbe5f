//! What a matrix remembers of how it came to its ranks.

use std::time::Duration;

use super::block_rule::BlockRule;
use super::partition::Distribution;

pub(crate) struct Provenance {
    /// As [`Matrix::partition_name`](super::Matrix::partition_name) gives it.
    pub(crate) partition: String,
    pub(crate) partition_warning: Option<String>,
    pub(crate) partition_time: Duration,
    pub(crate) block_rule: BlockRule,
    pub(crate) saved: SavedPartition,
    /// About the matrix's files, under any partition.
    pub(crate) file_warning: Option<String>,
}

impl Default for Provenance {
    fn default() -> Self {
        Self {
            partition: "given".to_owned(),
            partition_warning: None,
            partition_time: Duration::ZERO,
            block_rule: BlockRule::Histogram,
            saved: SavedPartition::None,
            file_warning: None,
        }
    }
}

/// What a matrix's files say of the partition in the program that saved them.
pub(crate) enum SavedPartition {
    /// No parallel program need have saved them.
    None,
    /// PETSc's file drops it, and may have reordered the rows.
    DroppedByPetsc,
    /// hypre's pieces keep it.
    Pieces(Distribution),
}

impl SavedPartition {
    /// The partition, if it was kept and is one for so many ranks.
    pub(crate) fn at(&self, ranks: usize) -> Option<&Distribution> {
        match self {
            Self::Pieces(pieces) if pieces.row_starts.len() == ranks + 1 => Some(pieces),
            _ => None,
        }
    }

    /// What to tell a user who gets the block partition in its place. One rank has no halo.
    pub(crate) fn warning(&self, ranks: usize) -> Option<String> {
        let cause = match self {
            _ if ranks == 1 || self.at(ranks).is_some() => return None,
            Self::None => return None,
            Self::DroppedByPetsc => "PETSc's file does not say which rank owned which row, and a \
                DMDA's matrix is saved in natural order unless the viewer's format is \
                PETSC_VIEWER_NATIVE. Give a partition file, as docs/matrices.md shows"
                .to_owned(),
            Self::Pieces(pieces) => {
                let saved = pieces.row_starts.len() - 1;
                format!(
                    "hypre's pieces keep its partition for a rank count of {saved}, not {ranks}"
                )
            }
        };
        Some(format!("this is the halo of the block partition, not of the program: {cause}"))
    }
}
