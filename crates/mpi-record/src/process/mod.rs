//! Getting into the recorded process, and what is known of it.

mod command;
mod entry;
pub(crate) mod message;
pub(crate) mod objects;
pub(crate) mod unrecorded;
