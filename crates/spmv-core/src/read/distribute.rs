//! What the ranks do together before and after they parse their shares of a file.

use std::cmp::Ordering;
use std::rc::Rc;

use mpi::collective::SystemOperation;

use super::arrays::Batches;
use super::shape::{Shape, Symmetry};
use super::share::{Progress, Share};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::assemble::{assemble, assemble_block, balance};
use crate::matrix::entries::{Batch, Entries, Entry};
use crate::matrix::partition::Distribution;
use crate::resources::{Resources, STORED_ENTRY_BYTES, reserve};

/// An entry as parsed and as stored, which it is both for a while.
const ENTRY_BYTES: f64 = size_of::<Entry>() as f64 + STORED_ENTRY_BYTES;

/// This rank's share of the work, if the matrix fits. The file has room for `most` entries, so a
/// header that claims more is refused as truncated, not as too large.
pub(super) fn admit(comm: &Comm, shape: Shape, most: u64) -> Result<Share> {
    let resources = Resources::of(comm);
    let copies = if shape.symmetry == Symmetry::General { 1.0 } else { 2.0 };
    let entry_bytes = ENTRY_BYTES + (copies - 1.0) * STORED_ENTRY_BYTES;
    let bytes = shape.stored.min(most) as f64 * entry_bytes;
    comm.agree(resources.admit(shape.rows, shape.cols, bytes))?;
    Ok(Share::of(comm, resources))
}

/// Moves the entries that each rank parsed to the block partition. `locate` turns a cause into an
/// error about one of this rank's entries, given its place among them.
pub(super) fn distribute(
    comm: Rc<Comm>,
    shape: Shape,
    batches: Vec<Batch>,
    locate: impl Fn(u64, Entry, &str) -> Error,
) -> Result<Matrix> {
    let entries = Entries { batches, mirror: shape.mirror() };
    let distribution = balance(&comm, (shape.rows, shape.cols), &entries)?;
    if shape.symmetry != Symmetry::General
        && let Some((i, j)) = given_twice(&comm, &distribution, &entries)?
    {
        let mut own = (0..).zip(entries.stored());
        let upper = own.find(|(_, entry)| (entry.row, entry.column) == (j, i));
        let (i, j) = (i + 1, j + 1);
        let cause = format!(
            "both ({i}, {j}) and ({j}, {i}) are given, but a symmetric file holds one triangle; \
             if it holds both, mark it as general"
        );
        comm.agree(upper.map_or(Ok(()), |(place, &entry)| Err(locate(place, entry, &cause))))?;
    }
    assembled(comm, distribution, entries)
}

/// Moves the entries to their owners under `distribution`. Collective.
pub(super) fn assembled(
    comm: Rc<Comm>,
    distribution: Distribution,
    entries: Entries,
) -> Result<Matrix> {
    let (block, block_rule) = assemble_block(&comm, &distribution, entries)?;
    let mut matrix = Matrix::new(comm, distribution, block);
    matrix.provenance.block_rule = block_rule;
    Ok(matrix)
}

/// Like [`distribute`], for a file without symmetry, in which no entry can be at fault any more.
pub(super) fn distribute_general(
    comm: Rc<Comm>,
    shape: Shape,
    batches: Vec<Batch>,
) -> Result<Matrix> {
    distribute(comm, shape, batches, |_, _, cause| Error::input(cause))
}

/// The matrix of which `decode` reads this rank's share, once it is known to fit. Its file has
/// `size` bytes. Collective, and `decode` must be too.
pub(super) fn from_arrays(
    comm: Rc<Comm>,
    shape: Shape,
    size: u64,
    progress: Progress,
    decode: impl FnOnce(&Comm, &mut Batches) -> Result<()>,
) -> Result<Matrix> {
    admit(&comm, shape, u64::MAX)?;
    let share = shape.stored as f64 / comm.size() as f64;
    let tick = |entries| progress(((entries as f64 / share).min(1.0) * size as f64) as u64, size);
    let mut batches = Batches::new(shape, &tick);
    decode(&comm, &mut batches)?;
    distribute_general(comm, shape, batches.finish())
}

/// The first place below the diagonal that both triangles fill. Collective.
fn given_twice(
    comm: &Comm,
    distribution: &Distribution,
    entries: &Entries,
) -> Result<Option<(u32, u32)>> {
    const LOWER: u32 = 1;
    const UPPER: u32 = 2;
    let triangle = |entry: &Entry| match entry.row.cmp(&entry.column) {
        Ordering::Greater => LOWER,
        Ordering::Less => UPPER,
        Ordering::Equal => 0,
    };
    let used = entries.stored().fold(0, |used, entry| used | triangle(entry));
    if comm.reduce(used, SystemOperation::bitwise_or()) != LOWER | UPPER {
        return Ok(None);
    }
    // Fold everything into the lower triangle, each value saying where its entry came from.
    let mut folded = Vec::new();
    comm.agree(reserve(&mut folded, entries.stored().count()))?;
    folded.extend(entries.stored().map(|entry| Entry {
        row: entry.row.max(entry.column),
        column: entry.row.min(entry.column),
        value: triangle(entry).into(),
    }));
    let marks = assemble(comm, distribution, &Entries::new(folded, None), |a, b| {
        (a as u32 | b as u32).into()
    })?;
    let both = marks.values.iter().position(|&mark| mark as u32 == LOWER | UPPER);
    let own = both.map_or(u64::MAX, |at| {
        let local_row = marks.starts.partition_point(|&start| start <= at) as u64 - 1;
        (distribution.row_starts[comm.rank()] + local_row) << 32 | u64::from(marks.columns[at])
    });
    let first = comm.min(own);
    Ok((first != u64::MAX).then_some(((first >> 32) as u32, first as u32)))
}
