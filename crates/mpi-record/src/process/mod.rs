//! Getting into the recorded process, and what is known of it.

mod command;
mod entry;
mod exit;
pub(crate) mod message;
pub(crate) mod objects;
pub(crate) mod unrecorded;
