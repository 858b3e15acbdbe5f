//! What SciPy's `save_npz` writes: a zip archive of NumPy arrays, for CSR, CSC, BSR, COO or DIA.

mod npy;
mod zip;

use super::unread::{NPZ_OF_COORDINATES, NPZ_OF_POINTERS};
use std::rc::Rc;

use super::arrays::{Array, Batches, Compressed, Pointers};
use super::distribute::from_arrays;
use super::errors::{in_file, quoted};
use super::shape::Shape;
use super::share::Progress;
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::partition::even_share;
use crate::resources::reserve;
pub(super) use npy::NPY_MAGIC;
use npy::Npy;
use zip::ZipMember;

pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

pub(super) fn read(comm: Rc<Comm>, source: &Source, progress: Progress) -> Result<Matrix> {
    if !source.is_plain {
        return Err(Error::input(
            "ranks seek in a zip archive, so unpack the file around it first",
        ));
    }
    let Some(format) = find(&comm, source, "format")? else {
        for (name, remedy) in [("indptr", NPZ_OF_POINTERS), ("coords", NPZ_OF_COORDINATES)] {
            if find(&comm, source, name)?.is_some() {
                return Err(Error::input(remedy));
            }
        }
        return Err(Error::input(
            "this is a zip archive, but not one of scipy.sparse.save_npz; unpack it first, or save \
             the matrix with that function",
        ));
    };
    let get = |comm: &Comm, name: &str| {
        find(comm, source, name)?.ok_or_else(|| Error::input(format!("{name}.npy is missing")))
    };
    let data = get(&comm, "data")?;
    let shape = get(&comm, "shape")?;
    let shape =
        comm.agree(shape.integers().and_then(|sizes| shape_of(sizes, data.reals()?.len)))?;

    from_arrays(comm, shape, source.size, progress, |comm, batches| match &format.text()[..] {
        format @ (b"csr" | b"csc" | b"bsr") => {
            let (starts, indices) = (get(comm, "indptr")?, get(comm, "indices")?);
            compressed(shape, format, &starts, &indices, &data)?.read(comm, batches)
        }
        b"coo" => {
            // Later versions of SciPy are to store the two arrays as one.
            if let Some(both) = find(comm, source, "coords")?.filter(|it| !it.is_fortran_order) {
                let both = both.integers()?;
                let rows = Array { len: both.len / 2, ..both };
                let columns = rows.followed_by(both.len - rows.len, both.number_type);
                return comm.agree(coordinates(comm, [rows, columns, data.reals()?], batches));
            }
            let (rows, columns) = (get(comm, "row")?, get(comm, "col")?);
            let arrays = [rows.integers()?, columns.integers()?, data.reals()?];
            comm.agree(coordinates(comm, arrays, batches))
        }
        b"dia" => {
            let offsets = get(comm, "offsets")?;
            comm.agree(diagonals(comm, shape, offsets.integers()?, &data, batches))
        }
        other => Err(Error::input(format!("SciPy's format {} is unknown", quoted(other)))),
    })
}

/// The array with this name, if there is one. Collective.
fn find<'a>(comm: &Comm, source: &'a Source, name: &str) -> Result<Option<Npy<'a>>> {
    let name = format!("{name}.npy");
    let Some(member) = comm.agree(ZipMember::find(source, &name))? else { return Ok(None) };
    let array = member.verify(comm).and_then(|()| comm.agree(Npy::open(member)));
    array.map(Some).map_err(|error| in_file(name, &error))
}

fn shape_of(sizes: Array, stored: u64) -> Result<Shape> {
    if sizes.len != 2 {
        return Err(Error::input(format!(
            "this array has {} dimensions, not a matrix's 2",
            sizes.len
        )));
    }
    let mut sizes = sizes.read(0..2)?;
    Shape::general(sizes.whole()? as u64, sizes.whole()? as u64, stored).map_err(Error::input)
}

fn mismatch() -> Error {
    Error::input("damaged: the sizes of the arrays do not match each other or the matrix's shape")
}

fn compressed<'a>(
    Shape { rows, cols, .. }: Shape,
    format: &[u8],
    starts: &'a Npy,
    indices: &'a Npy,
    data: &'a Npy,
) -> Result<Compressed<'a>> {
    let (starts, indices, values) = (starts.integers()?, indices.integers()?, data.reals()?);
    let (blocks, block) = match (format, &data.shape[..]) {
        (b"bsr", _) if data.is_fortran_order => {
            return Err(Error::input("the blocks are in Fortran order; save A.tocsr()"));
        }
        (b"bsr", &[blocks, height @ 1..=0xffff_ffff, width @ 1..=0xffff_ffff]) => {
            (blocks, [height, width])
        }
        (b"csr" | b"csc", &[entries]) => (entries, [1; 2]),
        _ => return Err(mismatch()),
    };
    let is_by_columns = format == b"csc";
    let pointed_at = if is_by_columns { cols } else { rows / block[0] };
    let divides = rows.is_multiple_of(block[0]) && cols.is_multiple_of(block[1]);
    if !divides || starts.len != pointed_at + 1 || indices.len != blocks {
        return Err(mismatch());
    }
    Ok(Compressed { pointers: Pointers::Starts(starts), indices, values, block, is_by_columns })
}

fn coordinates(comm: &Comm, arrays: [Array; 3], batches: &mut Batches) -> Result<()> {
    if arrays.iter().any(|array| array.len != arrays[0].len) {
        return Err(mismatch());
    }
    let mut own = even_share(arrays[0].len, comm.rank(), comm.size());
    let [rows, columns, values] = arrays.map(|array| array.read(own.clone()));
    let (mut rows, mut columns, mut values) = (rows?, columns?, values?);
    own.try_for_each(|_| batches.push(rows.whole()?, columns.whole()?, values.real()?))
}

/// `data` has a row for each diagonal, and the matrix's columns. Its zeros are padding, which
/// SciPy's own conversions drop too.
fn diagonals(
    comm: &Comm,
    shape: Shape,
    offsets: Array,
    data: &Npy,
    batches: &mut Batches,
) -> Result<()> {
    let values = data.reals()?;
    let (count, width) = match data.shape[..] {
        [count, width] if count == offsets.len => (count, width),
        _ => return Err(mismatch()),
    };
    let own = even_share(values.len, comm.rank(), comm.size());
    if own.is_empty() {
        return Ok(());
    }
    let (mut numbers, mut offsets) = (offsets.read(0..count)?, Vec::new());
    reserve(&mut offsets, count as usize)?;
    (0..count).try_for_each(|_| numbers.whole().map(|offset| offsets.push(offset)))?;

    let mut values = values.read(own.clone())?;
    for place in own {
        let (diagonal, column) = match data.is_fortran_order {
            true => (place % count, place / count),
            false => (place / width, place % width),
        };
        let row = (column as i64).saturating_sub(offsets[diagonal as usize]);
        let value = values.real()?;
        if value != 0.0 && column < shape.cols && (row as u64) < shape.rows {
            batches.push(row, column as i64, value)?;
        }
    }
    Ok(())
}
