//! The MPI library that the program has loaded, whichever it is.

pub(crate) mod abi;
pub(crate) mod clocks;
pub(crate) mod library;
pub(crate) mod topology;
