//! Notices a PETSc matrix that was reordered on saving, beside a partition that was not.
//!
//! A DMDA numbers its rows box by box, but `MatView` saves them in the grid's natural order. Cutting
//! that at the program's ownership ranges gives slabs. It shows in the entries between ranks: in
//! natural order they lie on the stencil's own diagonals, which run through most rows, and in the
//! program's order on diagonals that only a box's face fills.

use std::collections::BTreeMap;

use crate::matrix::Matrix;
use crate::matrix::partition::{owner, starts_of};
use crate::matrix::provenance::SavedPartition;

/// On fewer ranks, a DMDA's own boxes are slabs.
const FEWEST_RANKS: usize = 4;
/// Above a 27-point stencil with 64 unknowns a node.
const MOST_DIAGONALS: usize = 4096;

/// For a partition with these `sizes`, which gives this rank's rows to `owners`. Collective.
pub(super) fn warning(matrix: &Matrix, owners: &[u32], sizes: &[u64]) -> Option<String> {
    let is_petsc = matches!(matrix.provenance.saved, SavedPartition::DroppedByPetsc);
    if !is_petsc || sizes.len() < FEWEST_RANKS || matrix.rows() != matrix.cols() {
        return None;
    }
    let starts = starts_of(sizes);
    let in_runs = matrix.row_ids().zip(owners).all(|(row, &to)| owner(&starts, row) == to as usize);
    let own = in_runs.then(|| crossings(matrix, &starts)).flatten();
    let [on_full, all] = own.unwrap_or_default();
    let sums = matrix.comm.sum_each(&[own.is_none().into(), on_full, all]);
    (sums[0] == 0 && 2 * sums[1] > sums[2]).then(|| {
        "the partition cuts a grid in natural order into slabs. If the program's ranks own the \
         boxes of a DMDA, this is not its halo: save the matrix again with PETSC_VIEWER_NATIVE, as \
         docs/matrices.md shows"
            .to_owned()
    })
}

/// Of this rank's entries between two runs, those on diagonals that are over half full, and all.
/// `None` if the matrix is no stencil.
fn crossings(matrix: &Matrix, starts: &[u64]) -> Option<[u64; 2]> {
    let mut diagonals = BTreeMap::<u64, [u64; 2]>::new();
    for (local, row) in matrix.row_ids().enumerate() {
        let rank = owner(starts, row);
        for (column, _) in matrix.source_row(local) {
            let [entries, crossing] = diagonals.entry(column.wrapping_sub(row)).or_default();
            *entries += 1;
            *crossing += u64::from(!(starts[rank]..starts[rank + 1]).contains(&column));
        }
        if diagonals.len() > MOST_DIAGONALS {
            return None;
        }
    }
    let crossing = |fewest: u64| -> u64 {
        diagonals.values().filter(|counts| counts[0] > fewest).map(|counts| counts[1]).sum()
    };
    Some([crossing(matrix.local_rows() as u64 / 2), crossing(0)])
}
