//! A file with each row's rank on a line, as METIS writes it. Each rank parses a share of it.

use std::path::Path;

use super::errors::{in_file, is_binary, unreadable};
use super::lines::{BYTE_ORDER_MARK, Lines};
use super::listing::{Body, Listing, Position};
use super::market::MarketHeader;
use super::natural_order;
use super::shape::Shape;
use super::share::Share;
use super::source::Source;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::entries::{Entries, Entry};
use crate::matrix::partition::{owner, part_sizes};
use crate::resources::{Resources, zeros};
use crate::router::Router;

impl Matrix {
    /// Moves the rows to the ranks that a file gives. Collective.
    ///
    /// The file has a line for each row of the matrix's source, with its rank counted from 0, as
    /// METIS writes it. A rank's rows keep their order, and it may get none. In a square matrix x
    /// is split like y; in any other, evenly.
    ///
    /// # Errors
    ///
    /// On every rank, naming the file, the line and the cause, if a line holds anything but one of
    /// the communicator's ranks, or if the lines are not as many as the rows.
    ///
    /// # Example
    ///
    /// ```
    /// use spmv_core::{Matrix, Partition};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("grid.part");
    /// std::fs::write(&path, "0\n".repeat(8))?;
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let matrix = Matrix::generate(&mpi.world(), &"stencil7:2".parse()?, Partition::Block)?;
    /// let matrix = matrix.with_partition_file(&path)?;
    /// assert!(matrix.row_ids().eq(0..8));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_partition_file(self, path: &Path) -> Result<Self> {
        let matrix = self.ready_to_repartition()?;
        let Assignment { owners, name, warning } = assignment(&matrix, path, matrix.comm.size())?;
        let mut matrix = matrix.repartitioned(&owners)?;
        (matrix.provenance.partition, matrix.provenance.partition_warning) = (name, warning);
        Ok(matrix)
    }
}

/// What a partition file says of a matrix.
pub(crate) struct Assignment {
    /// The rank for each of this rank's rows.
    pub(crate) owners: Vec<u32>,
    pub(crate) name: String,
    pub(crate) warning: Option<String>,
}

/// Reads a partition over any number of `ranks`, for a matrix in its source's order. Collective.
pub(crate) fn assignment(matrix: &Matrix, path: &Path, ranks: usize) -> Result<Assignment> {
    let owners = owners(matrix, path, ranks).map_err(|error| in_file(path.display(), &error))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let sizes = matrix.comm.sum_each(&part_sizes(&owners, ranks));
    let used = sizes.iter().filter(|&&rows| rows > 0).count();
    let warning = if used < ranks && matrix.rows() >= ranks as u64 {
        Some(format!("{name} gives rows to only {used} of the {ranks} ranks"))
    } else {
        natural_order::warning(matrix, &owners, &sizes)
    };
    Ok(Assignment { name: matrix.hashed_name(&name, &owners), owners, warning })
}

fn owners(matrix: &Matrix, path: &Path, ranks: usize) -> Result<Vec<u32>> {
    let comm = &matrix.comm;
    let source = comm.agree(Source::open(path))?;
    let listing = Listing {
        shape: Shape::general(matrix.rows(), 1, matrix.rows()).map_err(Error::input)?,
        body: Body::Ranks(ranks as u32),
        start: comm.agree(first_rank(&source))?,
        has_tail: false,
    };
    source.expect_entries(matrix.rows());
    let (batches, _) = listing.read(comm, &source, Share::of(comm, Resources::of(comm)), &|| ())?;

    let mut owners = comm.agree(zeros(matrix.local_rows()))?;
    let first = matrix.row_starts[comm.rank()] as u32;
    let mut keep = |lines: &[[u32; 2]]| {
        lines.iter().for_each(|&[row, rank]| owners[(row - first) as usize] = rank);
    };
    let mut router = Router::new(comm, &mut keep);
    for &Entry { row, value, .. } in (Entries { batches, mirror: None }).stored() {
        router.send(owner(&matrix.row_starts, row.into()), [row, value as u32]);
    }
    router.finish();
    Ok(owners)
}

/// Where the ranks start: at once, or after the header of a Matrix Market vector.
fn first_rank(source: &Source) -> Result<Position> {
    if is_binary(&source.head) {
        return Err(Error::input("this is binary data; a partition file is text, one rank a line"));
    }
    let mut lines = Lines::new(&source.head[..]);
    if lines.try_advance()? && lines.text.trim_ascii_start().starts_with(b"%%MatrixMarket") {
        let Listing { body, start, .. } =
            MarketHeader::parse(source.content().map_err(unreadable)?)?.listing;
        let wrong = || lines.fault("this is a sparse matrix; a partition file has one rank a line");
        return if body == Body::Array { Ok(start) } else { Err(wrong()) };
    }
    let mark = if source.head.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    Ok(Position { lines: 0, bytes: mark as u64 })
}
