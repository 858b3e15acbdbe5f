//! hypre's IJ matrix: a text file for each rank of the program that saved it.
//!
//! With fewer ranks than pieces each rank parses several, and with more they share one.

mod names;
mod piece;

use std::ops::Range;
use std::rc::Rc;

use super::distribute::{admit, assembled, distribute_general};
use super::listing::{Body, Listing};
use super::shape::Shape;
use super::share::{Progress, Share};
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::entries::{Batch, Entries};
use crate::matrix::partition::{Distribution, even_share, starts_of};
use crate::matrix::provenance::SavedPartition;
use crate::matrix::{Matrix, Partition};
use names::PieceNames;
pub(super) use names::piece_or_file;
use piece::Piece;
pub(super) use piece::is_hypre;

/// A piece that this rank parses, with the other `readers`.
struct OwnPiece {
    number: usize,
    readers: Range<usize>,
    piece: Piece,
}

pub(super) fn read(
    comm: Rc<Comm>,
    given: &Source,
    partition: Partition,
    progress: Progress,
) -> Result<Matrix> {
    let names = PieceNames::of(&given.path);
    // One rank lists the folder, to spare a parallel file system.
    let count = comm.agree(if comm.rank() == 0 { names.count() } else { Ok(0) })?;
    let count = comm.max(count as u64) as usize;
    let own = comm.agree(open_own(&comm, &names, count))?;
    let (shape, starts) = join(&comm, &names, count, &own)?;
    let share = admit(&comm, shape, u64::MAX)?;

    let mut batches = Vec::new();
    let mut has_last_row = vec![0; count];
    let parsed = own.iter().enumerate().try_for_each(|(done, own_piece)| {
        let OwnPiece { number, readers, piece } = own_piece;
        let tick = || {
            let part =
                (piece.source.consumed() * readers.len() as u64) as f64 / piece.source.size as f64;
            let fraction = (done as f64 + part.min(1.0)) / own.len() as f64;
            progress((fraction * given.size as f64) as u64, given.size);
        };
        let share = Share { rank: share.rank - readers.start, ranks: readers.len(), ..share };
        let entries = parse(piece, shape, share, &tick).map_err(|error| {
            // A column out of range is what a missing last piece looks like.
            let cause = format!("{error} (in the pieces up to {})", names.name(count - 1));
            names.blame(*number, Error::input(cause))
        })?;
        let is_last = |row: u32| u64::from(row) + 1 == starts[0][number + 1];
        has_last_row[*number] = entries.stored().any(|entry| is_last(entry.row)).into();
        batches.extend(entries.batches);
        Ok(())
    });
    comm.agree(parsed)?;
    let has_last_row = comm.sum_each(&has_last_row);
    let has_rows = |piece: &usize| starts[0][*piece] < starts[0][piece + 1];
    let cut_off = (0..count).filter(has_rows).find(|&piece| has_last_row[piece] == 0);

    let [row_starts, column_starts] = starts;
    let saved = Distribution { row_starts, column_starts };
    let mut matrix = match partition == Partition::Saved && count == comm.size() {
        true => as_saved(comm, saved.clone(), batches),
        false => distribute_general(comm, shape, batches),
    }?;
    matrix.provenance.saved = SavedPartition::Pieces(saved);
    matrix.provenance.file_warning = cut_off.map(|piece| {
        format!("the last row of {} has no entry, so that file may be cut off", names.name(piece))
    });
    Ok(matrix)
}

fn open_own(comm: &Comm, names: &PieceNames, count: usize) -> Result<Vec<OwnPiece>> {
    let readers = |number| {
        let Range { start, end } = even_share(comm.size() as u64, number, count);
        start as usize..end.max(start + 1) as usize
    };
    let open = |number| {
        let piece = Piece::open(&names.path(number));
        let piece = piece.map_err(|error| names.blame(number, error))?;
        Ok(OwnPiece { number, readers: readers(number), piece })
    };
    (0..count).filter(|&number| readers(number).contains(&comm.rank())).map(open).collect()
}

/// The shape with an estimate of the entries, and where the pieces' rows and columns start.
/// Collective.
fn join(
    comm: &Comm,
    names: &PieceNames,
    count: usize,
    own: &[OwnPiece],
) -> Result<(Shape, [Vec<u64>; 2])> {
    let (mut runs, mut entries) = (vec![[[0; 2]; 2]; count], 0);
    for own in own.iter().filter(|own| own.readers.start == comm.rank()) {
        runs[own.number] = own.piece.runs;
        entries += own.piece.estimated_entries;
    }
    let runs = comm.sum_each(runs.as_flattened().as_flattened());
    let runs: &[[[u64; 2]; 2]] = runs.as_chunks().0.as_chunks().0;

    let axis = |axis: usize, what: &str| {
        let starts = starts_of(&Vec::from_iter(runs.iter().map(|run| run[axis][1])));
        let filled = runs.iter().map(|run| run[axis]).enumerate().filter(|(_, run)| run[1] > 0);
        let base = filled.clone().next().map_or(0, |(_, [first, _])| first);
        for (piece, [first, _]) in filled {
            let (name, expected) = (names.name(piece), base.saturating_add(starts[piece]));
            if first != expected {
                return Err(Error::input(format!(
                    "{name} starts at {what} {first}, but the pieces before it lead to {what} \
                     {expected}; it may be left from a run on more ranks"
                )));
            }
        }
        Ok((base, starts))
    };
    let ((top, rows), (left, columns)) = (axis(0, "row")?, axis(1, "column")?);
    let shape = Shape::general(rows[count], columns[count], comm.sum_each(&[entries])[0]);
    Ok((Shape { base: [top, left], ..shape.map_err(Error::input)? }, [rows, columns]))
}

fn parse(piece: &Piece, shape: Shape, share: Share, tick: &(dyn Fn() + Sync)) -> Result<Entries> {
    let shape = Shape { stored: u64::MAX, ..shape };
    let listing = Listing { shape, body: Body::Coordinate, start: piece.body, has_tail: false };
    let parsed = listing.scan(&piece.source, share, tick)?;
    Ok(Entries { batches: listing.settle_alone(&piece.source, parsed)?, mirror: None })
}

fn as_saved(comm: Rc<Comm>, saved: Distribution, batches: Vec<Batch>) -> Result<Matrix> {
    let saved = Distribution::new(saved.row_starts, saved.column_starts)?;
    assembled(comm, saved, Entries { batches, mirror: None })
}
