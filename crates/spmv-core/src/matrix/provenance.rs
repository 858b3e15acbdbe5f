//! What a matrix remembers of how it came to its ranks.

use std::time::Duration;

use mpi::collective::SystemOperation;

use super::block_rule::BlockRule;
use super::distributed::Matrix;
use super::partition::Distribution;
use crate::hash::hash_pair;

pub(crate) struct Provenance {
    /// As [`Matrix::partition_name`] gives it.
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
                PETSC_VIEWER_NATIVE. Give a partition file, as docs/saving-matrices.md shows"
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

impl Matrix {
    /// The partition that the rows are in, for a report.
    ///
    /// | Name | Partition |
    /// |---|---|
    /// | `block`, `graph` | That [`Partition`](crate::Partition). |
    /// | `saved (1a2b3c4d)` | The one that the matrix's files keep, with a hash of every row's rank. |
    /// | `A.part (1a2b3c4d)` | That of a [partition file](Self::with_partition_file), with the same hash. |
    /// | `given` | That of the rows which the caller gave. |
    pub fn partition_name(&self) -> &str {
        &self.provenance.partition
    }

    /// How long this rank took to find the graph partition and to move its rows. It is zero under
    /// any other partition.
    pub fn partition_time(&self) -> Duration {
        self.provenance.partition_time
    }

    /// What a user should be told about the files that the matrix came from, such as that its halo
    /// is not that of the program that saved it. They are the same on every rank.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        let Provenance { file_warning, partition_warning, .. } = &self.provenance;
        file_warning.as_deref().into_iter().chain(partition_warning.as_deref())
    }

    /// A name for the partition that gives this rank's rows to `owners`. The hash keeps a report
    /// from pooling the launches of two partitions with one name. Collective.
    pub(crate) fn hashed_name(&self, name: &str, owners: &[u32]) -> String {
        let pairs = self.row_ids().zip(owners);
        let own = pairs.fold(0, |all, (row, &owner)| all ^ hash_pair(row, owner.into()));
        format!("{name} ({:08x})", self.comm.reduce(own, SystemOperation::bitwise_xor()) as u32)
    }
}
