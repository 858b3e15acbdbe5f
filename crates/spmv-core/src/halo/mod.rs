//! The halo exchange: who sends what ([`Pattern`]), and the MPI calls that move it ([`Backend`]).
//! Nothing here knows of matrices or of CUDA.

mod audit;
mod backend;
mod buffers;
mod exchange;
mod ghosts;
mod interface;
mod neighbor;
mod one_sided;
mod p2p;
mod pattern;
mod plan;
mod raw;
mod rma_window;
mod shared;

pub use backend::Backend;
pub(crate) use buffers::{Buffers, DeviceAccess, Pointers};
pub use exchange::Halo;
pub(crate) use ghosts::GhostPattern;
pub use pattern::Pattern;
pub(crate) use raw::optional_symbol;
pub use rma_window::Window;
