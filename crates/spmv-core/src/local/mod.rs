//! Products and sweeps on a block that someone else owns, such as PETSc. Nothing here holds a
//! communicator or a CSR copy. It serves the plug-in, and is no part of the stable API.

mod cholesky;
mod estimate;
mod product;
mod threads;

pub use crate::csr::{Csr, CsrView};
pub use crate::device::GhostExchange;
pub use crate::format::cpu::{Sor, Split, Structure, Sweeps};
pub use cholesky::CholeskySweeps;
pub use estimate::Estimate;
pub use product::{LocalProduct, ProductOptions};
pub use threads::Share;
