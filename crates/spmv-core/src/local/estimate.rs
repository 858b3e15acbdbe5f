//! What serving a block should save and cost, judged from its structure and never from a clock.
//!
//! The figures are round ones from `benchmarks/petsc`, which ran past the cache.

use crate::format::cpu::Structure;

/// In units of one call of PETSc's own kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Estimate {
    /// By each call.
    pub saving: f64,
    /// Of converting.
    pub conversion: f64,
    /// Of taking new values.
    pub update: f64,
}

impl Estimate {
    /// The index of a block whose values stay in place. New values cost only a look at the pattern.
    pub(super) const IN_PLACE: Self = Self { saving: 0.25, conversion: 1.5, update: 0.5 };

    pub(super) fn of_copy(structure: Structure, is_symmetric: bool) -> Self {
        let (saving, conversion, update) = match (structure, is_symmetric) {
            (Structure::Diagonals, false) => (0.45, 4.0, 2.0),
            (Structure::Nodes, false) => (0.3, 5.0, 2.5),
            (Structure::Diagonals | Structure::Nodes, true) => (0.55, 6.0, 3.0),
            (Structure::Irregular, _) => (0.25, 10.0, 3.0),
        };
        Self { saving, conversion, update }
    }

    /// Where the copy is of the transpose, which has to be made for each set of values.
    pub(super) fn with_transposition(self) -> Self {
        const TRANSPOSITION: f64 = 8.0;
        Self {
            conversion: self.conversion + TRANSPOSITION,
            update: self.update + TRANSPOSITION,
            ..self
        }
    }

    /// For triangular solves or SOR.
    pub fn of_sweeps(structure: Structure) -> Self {
        let (saving, conversion, update) = match structure {
            Structure::Diagonals => (0.55, 4.0, 1.5),
            Structure::Nodes => (0.3, 1.5, 0.5),
            Structure::Irregular => (0.3, 10.0, 3.0),
        };
        Self { saving, conversion, update }
    }
}
