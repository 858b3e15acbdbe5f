//! Moves rows to any ranks, and back.

use std::rc::Rc;
use std::time::{Duration, Instant};

use mpi::collective::SystemOperation;
use mpi::traits::CommunicatorCollectives;

use super::assemble::{assemble_block, balance};
use super::distributed::{Matrix, Renumbering};
use super::entries::{Entries, Entry};
use super::graph::find_parts;
use super::partition::{Distribution, Partition, number_by_part, owner, part_sizes, starts_of};
use super::provenance::Provenance;
use super::value_order::ValueOrder;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::hash::hash_pair;
use crate::resources::{reserve, zeros};
use crate::router::Router;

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

    /// Moves the rows from where their source put them to where `partition` wants them. Collective.
    pub(crate) fn partitioned(mut self, partition: Partition) -> Result<Self> {
        let ranks = self.comm.size();
        self.provenance.partition = match partition {
            Partition::Saved if self.provenance.saved.at(ranks).is_some() => self
                .hashed_name(partition.name(), &vec![self.comm.rank() as u32; self.local_rows()]),
            Partition::Saved => {
                self.provenance.partition_warning = self.provenance.saved.warning(ranks);
                Partition::Block.to_string()
            }
            _ => partition.to_string(),
        };
        if partition != Partition::Graph || !self.has_graph() || ranks == 1 {
            return Ok(self);
        }
        let start = Instant::now();
        let owners = find_parts(&self, ranks)?;
        let mut matrix = self.repartitioned(&owners)?;
        matrix.provenance.partition_time = start.elapsed();
        Ok(matrix)
    }

    /// The matrix as [`repartitioned`](Self::repartitioned) needs it: in its source's numbering,
    /// and with x split as [`Partition`] says. Collective.
    pub(crate) fn ready_to_repartition(self) -> Result<Self> {
        if self.rows().max(self.cols()) > u32::MAX.into() {
            let limit = u32::MAX;
            let cause = format!("a matrix of over {limit} rows or columns cannot be repartitioned");
            return Err(Error::input(cause));
        }
        let usual = Distribution::for_rows(self.row_starts.clone(), self.cols())?;
        if !self.is_renumbered() && usual.column_starts == self.column_starts {
            return Ok(self);
        }
        let in_order = self.in_source_order()?;
        Ok(Self { provenance: self.provenance, ..in_order })
    }

    /// Sends each of this rank's rows to the rank in `owners`. Collective.
    pub(crate) fn repartitioned(mut self, owners: &[u32]) -> Result<Self> {
        let comm = Rc::clone(&self.comm);
        let (own_sizes, mut earlier) = (part_sizes(owners, comm.size()), vec![0; comm.size()]);
        comm.scan_into(&own_sizes[..], &mut earlier[..], SystemOperation::sum());
        let distribution =
            Distribution::for_rows(starts_of(&comm.sum_each(&own_sizes)), self.cols())?;
        let first = |part: usize| distribution.row_starts[part] + earlier[part] - own_sizes[part];
        let new_rows = comm.agree(number_by_part(owners, (0..comm.size()).map(first).collect()))?;

        // In a square matrix x moves with y. In any other it stays where it is.
        let is_square = self.rows() == self.cols();
        let renumbered = |matrix: &Self, rows: &[u32]| -> Result<[Vec<u32>; 2]> {
            let ghosts = &matrix.block.ghost_columns;
            Ok(if is_square {
                [rows.to_vec(), look_up(&comm, &matrix.row_starts, rows, ghosts)?]
            } else {
                let narrow = |column| column as u32;
                let owned = matrix.column_ids().map(narrow).collect();
                [owned, ghosts.iter().copied().map(narrow).collect()]
            })
        };
        let mut source_rows = comm.agree(zeros(distribution.rows_of(comm.rank()).count()))?;
        let own_first = distribution.row_starts[comm.rank()] as u32;
        let mut keep = |pairs: &[[u32; 2]]| {
            pairs.iter().for_each(|&[new, old]| source_rows[(new - own_first) as usize] = old);
        };
        let mut router = Router::new(&comm, &mut keep);
        for ((&owner, &new), old) in owners.iter().zip(&new_rows).zip(self.row_ids()) {
            router.send(owner as usize, [new, old as u32]);
        }
        router.finish();

        // With the new numbers in the place of the source's, the entries come out renumbered.
        let [owned, ghosts] = renumbered(&self, &new_rows)?;
        self.renumbering = Some(Renumbering { rows: new_rows, owned, ghosts });
        let entries = self.listed(None, |(row, column, value)| Entry { row, column, value })?;
        drop(self.block);
        let mut moved = Self {
            block: assemble_block(&comm, &distribution, entries)?.0,
            column_starts: distribution.column_starts,
            row_starts: distribution.row_starts,
            renumbering: None,
            value_order: ValueOrder::Unknown,
            ..self
        };
        let [owned, ghosts] = renumbered(&moved, &source_rows)?;
        moved.renumbering = Some(Renumbering { rows: source_rows, owned, ghosts });
        Ok(moved)
    }

    /// The same matrix in the block partition. Collective.
    pub(crate) fn in_source_order(&self) -> Result<Self> {
        let entries = self.listed(None, |(row, column, value)| Entry { row, column, value })?;
        let distribution = balance(&self.comm, (self.rows(), self.cols()), &entries)?;
        let (block, _) = assemble_block(&self.comm, &distribution, entries)?;
        Ok(Self::new(Rc::clone(&self.comm), distribution, block))
    }

    /// What `entry` makes of each of this rank's, given in the source's numbering. Collective.
    pub(super) fn listed(
        &self,
        mirror: Option<f64>,
        entry: impl Fn((u32, u32, f64)) -> Entry,
    ) -> Result<Entries> {
        let mut list = Vec::new();
        self.comm.agree(reserve(&mut list, self.local_entries()))?;
        self.source_entries()
            .for_each(|(i, j, value)| list.push(entry((i as u32, j as u32, value))));
        Ok(Entries::new(list, mirror))
    }
}

/// The `wanted` elements of a vector that is split at `starts`, of which this rank has `own`.
/// Collective.
fn look_up(comm: &Comm, starts: &[u64], own: &[u32], wanted: &[u64]) -> Result<Vec<u32>> {
    let (rank, first) = (comm.rank() as u32, starts[comm.rank()] as u32);
    let mut questions = Vec::new();
    let mut note = |run: &[[u32; 3]]| questions.extend_from_slice(run);
    let mut router = Router::new(comm, &mut note);
    for (place, &index) in (0..).zip(wanted) {
        router.send(owner(starts, index), [rank, place, index as u32]);
    }
    router.finish();

    let mut found = comm.agree(zeros(wanted.len()))?;
    let mut keep = |answers: &[[u32; 2]]| {
        answers.iter().for_each(|&[place, element]| found[place as usize] = element);
    };
    let mut router = Router::new(comm, &mut keep);
    for [asker, place, index] in questions {
        router.send(asker as usize, [place, own[(index - first) as usize]]);
    }
    router.finish();
    Ok(found)
}
