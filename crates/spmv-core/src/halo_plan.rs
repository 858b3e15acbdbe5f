//! The halo at a rank count that is not launched, from the whole matrix on one rank.

use std::mem;
use std::path::Path;

use crate::csr::Csr;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::graph::find_parts;
use crate::matrix::partition::{Distribution, Partition, number_by_part, part_sizes, starts_of};
use crate::read::partition_file::{Assignment, assignment};
use crate::resources::{reserve, zeros};

/// The messages of one product, as a launch would have them. It is `spmv-bench`'s, and may change.
#[doc(hidden)]
#[derive(Debug)]
pub struct HaloPlan {
    /// As [`Matrix::partition_name`] would give it.
    pub partition: String,
    /// What the launch would say of its partition.
    pub warning: Option<String>,
    /// For each rank, the entries in its rows.
    pub entries: Vec<u64>,
    /// For each rank, the senders of its messages in ascending order, and the values in each.
    pub receives: Vec<Vec<(u32, u32)>>,
}

impl HaloPlan {
    /// For a launch that reads or generates `matrix` as one rank has done here.
    pub fn new(matrix: &Matrix, partition: Partition, ranks: usize) -> Result<Self> {
        let whole = whole(matrix)?;
        let (mut name, mut warning) = (partition.to_string(), None);
        let owners = match (partition, matrix.provenance.saved.at(ranks)) {
            (Partition::Saved, Some(saved)) => {
                let owners = Owners::of_runs(saved)?;
                name = matrix.hashed_name(&name, &owners.rows);
                owners
            }
            (Partition::Graph, _) if matrix.has_graph() && ranks > 1 => {
                Owners::of_rows(find_parts(matrix, ranks)?, whole.cols, ranks)?
            }
            _ => Owners::of_runs(&matrix.provenance.block_rule.distribution(whole, ranks)?)?,
        };
        if name == Partition::Saved.name() {
            (name, warning) =
                (Partition::Block.to_string(), matrix.provenance.saved.warning(ranks));
        }
        Ok(Self { partition: name, warning, ..owners.halo(whole, ranks)? })
    }

    /// Likewise for a launch that then calls [`Matrix::with_partition_file`].
    pub fn of_partition_file(matrix: &Matrix, path: &Path, ranks: usize) -> Result<Self> {
        let whole = whole(matrix)?;
        let Assignment { owners, name, warning } = assignment(matrix, path, ranks)?;
        let halo = Owners::of_rows(owners, whole.cols, ranks)?.halo(whole, ranks)?;
        Ok(Self { partition: name, warning, ..halo })
    }
}

fn whole(matrix: &Matrix) -> Result<&Csr> {
    match matrix.comm.size() {
        1 => Ok(&matrix.block.owned),
        _ => Err(Error::input("a plan needs the whole matrix on one rank")),
    }
}

/// The rank of each entry of y and of x.
struct Owners {
    rows: Vec<u32>,
    columns: Vec<u32>,
}

impl Owners {
    fn of_runs(Distribution { row_starts, column_starts }: &Distribution) -> Result<Self> {
        Ok(Self { rows: of_runs(row_starts)?, columns: of_runs(column_starts)? })
    }

    /// With x split as [`Partition`] says.
    fn of_rows(rows: Vec<u32>, cols: usize, ranks: usize) -> Result<Self> {
        let runs = Distribution::for_rows(starts_of(&part_sizes(&rows, ranks)), cols as u64)?;
        let columns = if rows.len() == cols { rows.clone() } else { of_runs(&runs.column_starts)? };
        Ok(Self { rows, columns })
    }

    /// Visits each entry once, so the time does not grow with the ranks.
    fn halo(&self, whole: &Csr, ranks: usize) -> Result<HaloPlan> {
        let starts = starts_of(&part_sizes(&self.rows, ranks));
        let mut rows_by_rank = zeros(self.rows.len())?;
        for (row, place) in number_by_part(&self.rows, starts.clone())?.into_iter().enumerate() {
            rows_by_rank[place as usize] = row as u32;
        }

        // For each column, one more than the latest rank to need it.
        let mut needed_by = zeros::<u32>(whole.cols)?;
        let (mut values_from, mut senders) = (vec![0; ranks], Vec::new());
        let (mut entries, mut receives) = (vec![0; ranks], Vec::new());
        for (rank, run) in (0..).zip(starts.windows(2)) {
            for &row in &rows_by_rank[run[0] as usize..run[1] as usize] {
                let (columns, _) = whole.row(row as usize);
                entries[rank as usize] += columns.len() as u64;
                for column in columns.iter().map(|&column| column as usize) {
                    let sender = self.columns[column];
                    if sender != rank && mem::replace(&mut needed_by[column], rank + 1) <= rank {
                        senders.extend((values_from[sender as usize] == 0).then_some(sender));
                        values_from[sender as usize] += 1;
                    }
                }
            }
            senders.sort_unstable();
            let message = |sender: u32| (sender, mem::take(&mut values_from[sender as usize]));
            receives.push(senders.drain(..).map(message).collect());
        }
        Ok(HaloPlan { partition: String::new(), warning: None, entries, receives })
    }
}

/// The run that each index lies in.
fn of_runs(starts: &[u64]) -> Result<Vec<u32>> {
    let mut owners = Vec::new();
    reserve(&mut owners, starts[starts.len() - 1] as usize)?;
    (0..).zip(&starts[1..]).for_each(|(rank, &end)| owners.resize(end as usize, rank));
    Ok(owners)
}
