//! What the ranks do together to read a text file.

use std::cmp::Ordering;
use std::rc::Rc;

use mpi::collective::SystemOperation;

use super::errors::{at_line, unreadable};
use super::lines::Lines;
use super::shape::{Shape, Symmetry};
use super::share::{Progress, Share};
use super::source::Source;
use super::{harwell_boeing, market};
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::assemble::{assemble, assemble_block, balance};
use crate::matrix::entries::{Batch, Entries, Entry};
use crate::matrix::partition::{Distribution, even_share};
use crate::resources::{Resources, STORED_ENTRY_BYTES, reserve};

/// Small enough that a chunk and its entries stay in a core's cache.
const CHUNK_BYTES: u64 = 1 << 18;

pub(super) fn read_market(comm: Rc<Comm>, source: &Source, progress: Progress) -> Result<Matrix> {
    let header =
        comm.agree(source.content().map_err(unreadable).and_then(market::MarketHeader::parse))?;
    let share = admit(&comm, header.shape, source.content_limit() / header.entry_bytes())?;
    source.expect_entries(header.shape.stored);
    let readers = if source.is_plain { comm.size() as u64 } else { 1 };
    let tick = || progress((source.consumed() * readers).min(source.size), source.size);
    let pieces = comm.agree(header.scan(source, share, &tick))?;

    let mut tallies = market::tallies(&pieces);
    let chunks = comm.max(tallies.len() as u64);
    tallies.resize(chunks as usize, market::Tally::default());
    let tallies = comm.sum_each(tallies.as_flattened());
    let entries = comm.agree(header.settle(source, pieces, tallies.as_chunks().0))?;

    distribute(comm, header.shape, entries, |_, culprit, cause| {
        header.at_entry(source, |_, entry| entry == culprit, cause)
    })
}

pub(super) fn read_harwell_boeing(
    comm: Rc<Comm>,
    source: &Source,
    progress: Progress,
) -> Result<Matrix> {
    let open = || {
        let mut lines = Lines::new(source.content().map_err(unreadable)?);
        Ok((harwell_boeing::HbHeader::parse(&mut lines)?, lines))
    };
    let (header, mut lines) = comm.agree(open())?;
    admit(&comm, header.shape, source.content_limit())?;
    source.expect_entries(header.shape.stored.saturating_add(header.shape.cols));
    let own = even_share(header.shape.stored, comm.rank(), comm.size());
    let tick = || progress(source.consumed().min(source.size), source.size);
    let entries = comm.agree(header.scan(&mut lines, own.clone(), &tick))?;

    distribute(comm, header.shape, vec![Batch::new(entries)], |place, _, cause| {
        let line = open().and_then(|(_, mut lines)| header.line_of(&mut lines, own.start + place));
        line.map_or_else(|error| error, |line| at_line(line, cause))
    })
}

/// This rank's share of the work, if the matrix fits. The file has room for `most` entries, so a
/// header that claims more is refused as truncated, not as too large.
fn admit(comm: &Comm, shape: Shape, most: u64) -> Result<Share> {
    let resources = Resources::of(comm);
    let copies = if shape.symmetry == Symmetry::General { 1.0 } else { 2.0 };
    let entry_bytes = size_of::<Entry>() as f64 + copies * STORED_ENTRY_BYTES;
    let bytes = shape.stored.min(most) as f64 * entry_bytes;
    comm.agree(resources.admit(shape.rows, shape.cols, bytes))?;
    let (rank, ranks) = (comm.rank(), comm.size());
    Ok(Share { rank, ranks, threads: resources.cores, chunk_bytes: CHUNK_BYTES })
}

/// Moves the entries that each rank parsed to the block partition. `locate` turns a cause into an
/// error about one of this rank's entries, given its place among them.
fn distribute(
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
    let block = assemble_block(&comm, &distribution, entries)?;
    Ok(Matrix::new(comm, distribution, block))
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
