//! The kinds of built-in matrix, and their names.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// Far above any cluster's memory, and low enough that no count of entries overflows.
const MAX_ROWS: u64 = 1 << 48;

/// A built-in square matrix, written `KIND:N`. It is the same at any number of ranks.
///
/// | Kind | Rows | Entries |
/// |---|---|---|
/// | `laplacian` | N³ | PSBLAS's 7-point Laplacian, which has two distinct values. |
/// | `stencil7`, `stencil27` | N³ | A 7-point or 27-point stencil with random, unsymmetric values. |
/// | `fem3` | 3N³ | Random 3×3 blocks on the 27-point stencil, exactly symmetric. |
/// | `mesh` | N³ | An unstructured tetrahedral mesh: 7 to 27 a row, with unsymmetric values. |
/// | `mesh3` | 3N³ | Random 3×3 blocks on that mesh, exactly symmetric. |
/// | `powerlaw` | N | About 16 a row, but thousands in some, in scattered columns. |
/// | `rmat` | N | An R-MAT graph with Graph500's parameters: up to 16 a row on average. |
/// | `rails` | N | About 5 a row near the diagonal, and 8 dense rows and columns, as in a circuit. |
///
/// ```
/// let generator: spmv_core::Generator = "FEM3:20".parse()?;
/// assert_eq!(generator.to_string(), "fem3:20");
/// # Ok::<(), spmv_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    pub(super) kind: Kind,
    pub(super) size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Laplacian,
    Stencil7,
    Stencil27,
    Fem3,
    Powerlaw,
    Mesh,
    Mesh3,
    Rmat,
    Rails,
}

impl Kind {
    const ALL: [Self; 9] = [
        Self::Stencil7,
        Self::Stencil27,
        Self::Fem3,
        Self::Mesh,
        Self::Mesh3,
        Self::Powerlaw,
        Self::Rmat,
        Self::Rails,
        Self::Laplacian,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Laplacian => "laplacian",
            Self::Stencil7 => "stencil7",
            Self::Stencil27 => "stencil27",
            Self::Fem3 => "fem3",
            Self::Powerlaw => "powerlaw",
            Self::Mesh => "mesh",
            Self::Mesh3 => "mesh3",
            Self::Rmat => "rmat",
            Self::Rails => "rails",
        }
    }

    pub(super) fn typical_row_length(self) -> f64 {
        match self {
            Self::Laplacian | Self::Stencil7 => 7.0,
            Self::Stencil27 => 27.0,
            Self::Fem3 => 81.0,
            Self::Powerlaw | Self::Rmat => 16.0,
            Self::Mesh => 15.0,
            Self::Mesh3 => 45.0,
            Self::Rails => 6.0,
        }
    }
}

impl Generator {
    pub(super) fn rows(&self) -> u64 {
        match self.kind {
            Kind::Powerlaw | Kind::Rmat | Kind::Rails => self.size,
            Kind::Fem3 | Kind::Mesh3 => self.size.saturating_pow(3).saturating_mul(3),
            Kind::Laplacian | Kind::Stencil7 | Kind::Stencil27 | Kind::Mesh => {
                self.size.saturating_pow(3)
            }
        }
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
