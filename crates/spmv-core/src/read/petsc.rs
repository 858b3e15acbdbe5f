//! PETSc's binary matrix: a class id, the rows, columns and entries, then each row's length, the
//! entries' columns and their values. All is big-endian, and more objects may follow.

use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::arrays::{Array, Compressed, NumberKind, NumberType, Pointers};
use super::distribute::from_arrays;
use super::errors::{COMPLEX, SHORT_HEADER, unreadable};
use super::shape::Shape;
use super::share::Progress;
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::provenance::SavedPartition;

const MATRIX_CLASS: i64 = 1_211_216;
/// The ids that start an object in a file, from a vector's to a Krylov solver's and on.
const CLASSES: RangeInclusive<i64> = 1_211_211..=1_211_230;
/// Stands for the number of entries in the native form of a dense matrix.
const DENSE: i64 = -1;

/// The blocks of an SBAIJ matrix are no larger than this in practice.
const LARGEST_BLOCK: u64 = 16;
const ONE_TRIANGLE: &str = "the file has no entries below the diagonal blocks. Is it an SBAIJ matrix, of which \
    PETSc saves only that half? Then save the result of MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &B). \
    If the matrix is really triangular, save it with the format ascii_matrixmarket";

/// PETSc's integers in a file that starts so, if the file is PETSc's.
pub(super) fn integer_type(head: &[u8]) -> Option<NumberType> {
    let signed = |bytes| NumberType { kind: NumberKind::Signed, bytes, is_big_endian: true };
    [4, 8].map(signed).into_iter().find(|&integer| starts_an_object(head, integer))
}

fn starts_an_object(bytes: &[u8], integer: NumberType) -> bool {
    integer.decode(bytes).first().is_some_and(|class| CLASSES.contains(class))
}

pub(super) fn read(
    comm: Rc<Comm>,
    source: &Source,
    integer: NumberType,
    progress: Progress,
) -> Result<Matrix> {
    let shape = comm.agree(shape(&source.head, integer))?;
    let header = Array { content: source, offset: 0, number_type: integer, len: 4 };
    let lengths = header.followed_by(shape.rows, integer);
    let indices = lengths.followed_by(shape.stored, integer);
    if indices.end() > source.content_limit() {
        return Err(shape.truncated());
    }
    source.expect_entries(shape.stored + shape.rows);

    let mut is_single = false;
    let mut matrix = from_arrays(comm, shape, source.size, progress, |comm, batches| {
        let bytes = comm.agree(value_bytes(source, shape, indices))?;
        is_single = bytes == 4;
        let real = NumberType { kind: NumberKind::Float, bytes, ..integer };
        let (pointers, values) =
            (Pointers::Lengths(lengths), indices.followed_by(shape.stored, real));
        Compressed { pointers, indices, values, block: [1; 2], is_by_columns: false }
            .read(comm, batches)
    })?;
    if is_upper_triangle(&matrix) {
        return Err(Error::input(ONE_TRIANGLE));
    }
    matrix.provenance.saved = SavedPartition::DroppedByPetsc;
    matrix.provenance.file_warning = is_single.then(|| {
        "the file has 4 bytes for each value, so they are read in single precision; if PETSc was \
         built for doubles, the file is cut off"
            .to_owned()
    });
    Ok(matrix)
}

/// Collective. Whether, for some size of blocks, entries lie above the diagonal blocks and none below.
fn is_upper_triangle(matrix: &Matrix) -> bool {
    if matrix.rows() != matrix.cols() {
        return false;
    }
    // For each size, the rows that reach below their block, and those that reach above it.
    let mut counts = [[0; 2]; LARGEST_BLOCK as usize];
    for (place, row) in matrix.row_ids().enumerate() {
        let columns = matrix.source_row(place).map(|(column, _)| column);
        let (first, last) =
            columns.fold((row, row), |(first, last), it| (first.min(it), last.max(it)));
        for (block, [below, above]) in (1..).zip(&mut counts).filter(|(_, [below, _])| *below == 0)
        {
            *below += u64::from(first / block < row / block);
            *above += u64::from(last / block > row / block);
        }
    }
    let all = matrix.comm.sum_each(counts.as_flattened());
    (1..)
        .zip(all.chunks(2))
        .any(|(block, sums)| matrix.rows().is_multiple_of(block) && sums[0] == 0 && sums[1] > 0)
}

fn shape(head: &[u8], integer: NumberType) -> Result<Shape> {
    let cause = match integer.decode(head)[..] {
        [class, ..] if class != MATRIX_CLASS => {
            "this PETSc file starts with a vector or another object; save the matrix first or alone"
        }
        [_, _, _, DENSE, ..] => {
            "this is the native form of a dense PETSc matrix; save it without PETSC_VIEWER_NATIVE"
        }
        [_, rows, cols, entries, ..] if rows.min(cols).min(entries) >= 0 => {
            return Shape::general(rows as u64, cols as u64, entries as u64).map_err(Error::input);
        }
        [_, _, _, _, ..] => "damaged: the header has a negative size",
        _ => SHORT_HEADER,
    };
    Err(Error::input(cause))
}

/// The file does not say how wide a value is. But the values end with the file or at an object.
fn value_bytes(source: &Source, shape: Shape, indices: Array) -> Result<u64> {
    if shape.stored == 0 {
        return Ok(8);
    }
    let integer = indices.number_type;
    let end = |bytes: u64| indices.end().saturating_add(shape.stored.saturating_mul(bytes));
    let size = source.content_size().map_err(unreadable)?;
    let fits = |bytes| -> io::Result<bool> {
        let mut next = Vec::new();
        if end(bytes) < size {
            source.content_from(end(bytes))?.take(integer.bytes).read_to_end(&mut next)?;
        }
        Ok(end(bytes) == size || starts_an_object(&next, integer))
    };
    for bytes in [4, 8] {
        if fits(bytes).map_err(unreadable)? {
            return Ok(bytes);
        }
    }
    if size < end(8) {
        return Err(shape.truncated());
    }
    Err(Error::input(match fits(16).map_err(unreadable)? {
        true => format!(
            "each value has 16 bytes, so it is complex or of quadruple precision; {COMPLEX} of 4 or 8 bytes"
        ),
        false => {
            "what follows the matrix is no PETSc object, so the size of its values is unknown; \
                  save the matrix alone"
                .to_owned()
        }
    }))
}
