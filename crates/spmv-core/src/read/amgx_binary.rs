//! AMGX's binary system: a header, a square matrix in compressed rows of blocks, perhaps its
//! diagonal blocks, and vectors. All is little-endian.

use std::rc::Rc;

use super::arrays::{Array, Batches, Compressed, NumberKind, NumberType, Pointers};
use super::distribute::from_arrays;
use super::errors::{SHORT_HEADER, unreadable};
use super::shape::Shape;
use super::share::Progress;
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::partition::even_share;

pub(super) const AMGX_MAGIC: &[u8] = b"%%NVAMGBinary\n";

const INTEGER: NumberType =
    NumberType { kind: NumberKind::Unsigned, bytes: 4, is_big_endian: false };
const DOUBLE: NumberType = NumberType { kind: NumberKind::Float, bytes: 8, is_big_endian: false };

pub(super) fn read(comm: Rc<Comm>, source: &Source, progress: Progress) -> Result<Matrix> {
    let (shape, off_diagonal, diagonal) = comm.agree(layout(source))?;
    source.expect_entries(shape.stored.saturating_add(shape.rows));
    from_arrays(comm, shape, source.size, progress, |comm, batches| {
        // Vectors may follow, and then gzip's check of all that came before.
        let size = comm.agree(source.content_size().map_err(unreadable))?;
        if size < diagonal.end() {
            return Err(shape.truncated());
        }
        off_diagonal.read(comm, batches)?;
        comm.agree(read_diagonal(comm, diagonal, off_diagonal.block, batches))
    })
}

fn layout(source: &Source) -> Result<(Shape, Compressed<'_>, Array<'_>)> {
    let words = INTEGER.decode(&source.head[AMGX_MAGIC.len()..]);
    let words: Vec<_> = words.into_iter().map(|word| word as u64).collect();
    let [has_matrix, _, _, format, has_diagonal, height, width, rows, blocks, ..] = words[..]
    else {
        return Err(Error::input(SHORT_HEADER));
    };
    if has_matrix == 0 || format != 0 || height * width == 0 {
        return Err(Error::input("this AMGX file holds complex values, or no matrix in CSR form"));
    }
    let diagonal_blocks = if has_diagonal == 0 { 0 } else { rows };
    let values_of = |blocks: u64| blocks.saturating_mul(height * width);
    let stored = values_of(blocks + diagonal_blocks);
    let shape = Shape::general(rows * height, rows * width, stored).map_err(Error::input)?;

    let offset = AMGX_MAGIC.len() as u64;
    let header = Array { content: source, offset, number_type: INTEGER, len: 9 };
    let starts = header.followed_by(rows + 1, INTEGER);
    let indices = starts.followed_by(blocks, INTEGER);
    let values = indices.followed_by(values_of(blocks), DOUBLE);
    let diagonal = values.followed_by(values_of(diagonal_blocks), DOUBLE);
    if diagonal.end() > source.content_limit() {
        return Err(shape.truncated());
    }
    let (pointers, block) = (Pointers::Starts(starts), [height, width]);
    Ok((shape, Compressed { pointers, indices, values, block, is_by_columns: false }, diagonal))
}

fn read_diagonal(
    comm: &Comm,
    diagonal: Array,
    [height, width]: [u64; 2],
    batches: &mut Batches,
) -> Result<()> {
    let mut own = even_share(diagonal.len, comm.rank(), comm.size());
    let mut values = diagonal.read(own.clone())?;
    own.try_for_each(|place| {
        let row = place / width;
        let column = row / height * width + place % width;
        batches.push(row as i64, column as i64, values.real()?)
    })
}
