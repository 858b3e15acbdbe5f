//! Built-in matrices, of which each rank makes only its own rows.

pub(crate) mod hash;
mod rows;
#[cfg(test)]
mod tests;

use std::fmt;
use std::rc::Rc;
use std::str::FromStr;

use mpi::traits::Communicator;

use crate::comm::Comm;
use crate::matrix::partition::{Layout, RowHistogram, even_share};
use crate::matrix::{BlockBuilder, LocalBlock};
use crate::resources::{Resources, STORED_ENTRY_BYTES};
use crate::{Error, Matrix, Partition, Result};

/// Far above any cluster's memory, and low enough that no count of entries overflows.
const MAX_ROWS: u64 = 1 << 48;

/// A built-in square matrix, written `KIND:N`. It is the same at any number of ranks.
///
/// | Kind | Rows | Entries |
/// |---|---|---|
/// | `laplacian` | N³ | PSBLAS's 7-point Laplacian, which has two distinct values. |
/// | `stencil7`, `stencil27` | N³ | A 7-point or 27-point stencil with random, unsymmetric values. |
/// | `fem3` | 3N³ | Random 3×3 blocks on the 27-point stencil, exactly symmetric. |
/// | `powerlaw` | N | About 16 a row, but thousands in some, in scattered columns. |
///
/// ```
/// let generator: spmv_core::Generator = "FEM3:20".parse()?;
/// assert_eq!(generator.to_string(), "fem3:20");
/// # Ok::<(), spmv_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    kind: Kind,
    size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Laplacian,
    Stencil7,
    Stencil27,
    Fem3,
    Powerlaw,
}

impl Kind {
    const ALL: [Self; 5] =
        [Self::Stencil7, Self::Stencil27, Self::Fem3, Self::Powerlaw, Self::Laplacian];

    fn name(self) -> &'static str {
        match self {
            Self::Laplacian => "laplacian",
            Self::Stencil7 => "stencil7",
            Self::Stencil27 => "stencil27",
            Self::Fem3 => "fem3",
            Self::Powerlaw => "powerlaw",
        }
    }

    fn typical_row_length(self) -> f64 {
        match self {
            Self::Laplacian | Self::Stencil7 => 7.0,
            Self::Stencil27 => 27.0,
            Self::Fem3 => 81.0,
            Self::Powerlaw => 16.0,
        }
    }
}

impl Generator {
    fn rows(&self) -> u64 {
        match self.kind {
            Kind::Powerlaw => self.size,
            Kind::Fem3 => self.size.saturating_pow(3).saturating_mul(3),
            _ => self.size.saturating_pow(3),
        }
    }

    fn distribute(&self, comm: Rc<Comm>) -> Result<Matrix> {
        let rows = self.rows();
        let entry_bytes = rows as f64 * self.kind.typical_row_length() * STORED_ENTRY_BYTES;
        comm.agree(Resources::of(&comm).admit(rows, rows, entry_bytes))?;

        let mut histogram = RowHistogram::new(rows, comm.size());
        for row in even_share(rows, comm.rank(), comm.size()) {
            histogram.add(row, self.row_length(row));
        }
        let layout = histogram.layout(&comm, rows)?;
        let block = comm.agree(self.block(&layout, comm.rank()))?;
        Ok(Matrix::new(comm, layout, block))
    }

    fn block(&self, layout: &Layout, rank: usize) -> Result<LocalBlock> {
        let rows = layout.rows_of(rank);
        let entries: u64 = rows.clone().map(|row| self.row_length(row)).sum();
        let count = (rows.end - rows.start) as usize;
        let mut builder = BlockBuilder::new(layout.columns_of(rank), count, entries as usize)?;
        let mut entries = Vec::new();
        for row in rows {
            self.fill_row(row, &mut entries);
            builder.push_row(&entries)?;
        }
        builder.finish()
    }
}

impl FromStr for Generator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = |cause: &str| Error::input(format!("cannot generate {text:?}: {cause}"));
        let (name, size) =
            text.split_once(':').ok_or_else(|| wrong("write KIND:N, as in stencil7:100"))?;
        let kind = Kind::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name.trim()));
        let kinds = || wrong(&format!("the kinds are {}", Kind::ALL.map(Kind::name).join(", ")));
        let generator =
            Self { kind: kind.ok_or_else(kinds)?, size: size.trim().parse().unwrap_or(0) };
        match generator.rows() {
            1..=MAX_ROWS => Ok(generator),
            _ => Err(wrong("N must be a whole number from 1 up to the limit of 2^48 rows")),
        }
    }
}

impl fmt::Display for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind.name(), self.size)
    }
}

impl Matrix {
    /// Makes a built-in matrix, each rank only its own rows. Collective.
    ///
    /// # Errors
    ///
    /// On every rank, if the matrix would not fit in memory.
    ///
    /// # Example
    ///
    /// ```
    /// use spmv_core::{Matrix, Partition};
    ///
    /// let mpi = mpi::initialize().unwrap();
    /// let matrix = Matrix::generate(&mpi.world(), &"stencil7:10".parse()?, Partition::Block)?;
    /// assert_eq!((matrix.rows(), matrix.entries()), (1000, 6400));
    /// # Ok::<(), spmv_core::Error>(())
    /// ```
    pub fn generate(
        ranks: &impl Communicator,
        generator: &Generator,
        partition: Partition,
    ) -> Result<Self> {
        generator
            .distribute(Rc::new(Comm::duplicate(ranks)))
            .and_then(|matrix| matrix.partitioned(partition))
            .map_err(|error| Error::new(error.kind(), format!("{generator}: {error}")))
    }
}
