//! What AUTO would make of a block, from a sample and before anything is converted.

use super::auto::{Choice, Thresholds, typical_choice};
use super::sweep::Structure;
use super::symmetry::is_symmetric;
use crate::csr::CsrView;

pub(crate) struct Survey {
    pub(crate) structure: Structure,
    /// Whether a small square in the middle of the block is symmetric.
    pub(crate) seems_symmetric: bool,
}

impl Survey {
    pub(crate) fn of(csr: &CsrView) -> Self {
        const SQUARE: usize = 512;
        let structure = match typical_choice(csr, Thresholds::default()) {
            Choice::Diagonals => Structure::Diagonals,
            Choice::Bcsr => Structure::Nodes,
            Choice::Sell | Choice::Tiles => Structure::Irregular,
        };
        let top = csr.rows().saturating_sub(SQUARE) / 2;
        let seems_symmetric =
            csr.rows() == csr.cols && is_symmetric(csr, top..csr.rows().min(top + SQUARE));
        Self { structure, seems_symmetric }
    }
}
