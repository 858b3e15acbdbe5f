//! MPI's calls as a source of events.
//!
//! A call arrives at an [`export`], and its wrapper in [`wrappers`] passes it on to MPI within a
//! [`call`]. [`tracking`] keeps what lasts between calls, and [`section`] puts that in the profile.

mod alignment;
mod call;
mod export;
mod function;
mod library;
mod losses;
mod polling;
mod section;
mod sites;
mod tracking;
mod wrappers;

pub(crate) use call::{Whereabouts, whereabouts};
pub(crate) use section::fill as fill_section;
pub(crate) use sites::{Site, forget_addresses};
