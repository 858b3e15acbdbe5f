//! What was measured, reduced over ranks. Nothing here is a verdict or a sentence, and what was not
//! measured is `None`, never zero.

mod category;
mod formats;
mod functions;
mod mpi;
mod placement;
mod profile;
mod replay;
mod run;
mod scaling;
mod study;
mod timeline;
mod timings;
mod traffic;

pub(crate) use category::*;
pub(crate) use formats::*;
pub(crate) use functions::*;
pub(crate) use mpi::*;
pub(crate) use placement::*;
pub(crate) use profile::*;
pub(crate) use replay::*;
pub(crate) use run::*;
pub(crate) use scaling::*;
pub(crate) use study::*;
pub(crate) use timeline::*;
pub(crate) use timings::*;
pub(crate) use traffic::*;
