//! Matrix files. Each rank parses a share of the entries, which then move to their owners.

mod amgx_binary;
mod amgx_text;
mod archive;
mod arrays;
mod binary;
mod cut_off;
mod decimal;
mod distribute;
mod errors;
mod format;
mod harwell_boeing;
mod hypre;
mod lines;
mod listing;
mod market;
mod member;
mod natural_order;
mod npz;
mod number;
pub(crate) mod partition_file;
mod petsc;
mod shape;
mod share;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod unread;

use std::path::Path;
use std::rc::Rc;

use mpi::traits::Communicator;

use crate::comm::Comm;
use crate::error::Result;
use crate::matrix::{Matrix, Partition};
pub(crate) use binary::BinaryHeader;
use errors::in_file;
use format::FileFormat;
use share::Progress;

impl Matrix {
    /// Reads a matrix file that every rank can open. Collective.
    ///
    /// The content decides the format: Matrix Market, Harwell-Boeing, Rutherford-Boeing, PETSc's
    /// binary, any one of hypre's IJ pieces, SciPy's `.npz`, AMGX's text or binary, or what
    /// [`save_binary`](Self::save_binary) writes. A text file may be gzipped, or inside a
    /// SuiteSparse archive. Symmetric files are mirrored and repeated entries are summed.
    ///
    /// Show the matrix's [`warnings`](Self::warnings) to the user.
    ///
    /// # Errors
    ///
    /// On every rank, naming the file, the line and the cause, if the file is malformed, complex
    /// or elemental. A matrix that would not fit is refused with the memory that it needs.
    ///
    /// # Example
    ///
    /// ```
    /// use spmv_core::{Matrix, Partition};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("small.mtx");
    /// let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1\n";
    /// std::fs::write(&path, text)?;
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let matrix = Matrix::read(&mpi.world(), &path, Partition::Block)?;
    /// assert_eq!(matrix.entries(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(ranks: &impl Communicator, path: &Path, partition: Partition) -> Result<Self> {
        Self::read_with_progress(ranks, path, partition, &|_, _| {})
    }

    /// Like [`read`](Self::read), and calls `progress` now and then, from any thread, with the
    /// bytes of the file that are done and its size. Each rank judges that by its own share.
    pub fn read_with_progress(
        ranks: &impl Communicator,
        path: &Path,
        partition: Partition,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self> {
        read_in_order(Rc::new(Comm::duplicate(ranks)), path, partition, progress)
            .and_then(|matrix| matrix.partitioned(partition))
            .map_err(|error| in_file(path.display(), &error))
    }
}

/// The matrix in the block partition, or in its saved one if that is what `partition` asks for.
fn read_in_order(
    comm: Rc<Comm>,
    path: &Path,
    partition: Partition,
    progress: Progress,
) -> Result<Matrix> {
    let source = comm.agree(archive::open_matrix(&hypre::piece_or_file(path)))?;
    let matrix = match comm.agree(FileFormat::of(&source.head))? {
        FileFormat::Market => text::read_market(comm, &source, progress),
        FileFormat::HarwellBoeing => text::read_harwell_boeing(comm, &source, progress),
        FileFormat::Binary => binary::read(comm, &source, progress),
        FileFormat::Petsc(integer) => petsc::read(comm, &source, integer, progress),
        FileFormat::Hypre => hypre::read(comm, &source, partition, progress),
        FileFormat::Npz => npz::read(comm, &source, progress),
        FileFormat::AmgxBinary => amgx_binary::read(comm, &source, progress),
    }?;
    progress(source.size, source.size);
    Ok(matrix)
}
