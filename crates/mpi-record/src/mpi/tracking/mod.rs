//! What is kept between calls: MPI's objects, the traffic, and the exchanges that repeat.

pub(crate) mod communicators;
pub(crate) mod operation;
pub(crate) mod patterns;
pub(crate) mod requests;
pub(crate) mod rounds;
pub(crate) mod tracker;
pub(crate) mod traffic;
