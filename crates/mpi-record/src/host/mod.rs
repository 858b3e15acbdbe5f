//! What every source of events needs: getting into the program, finding and naming its code, and
//! holding the recording. The host knows none of the sources.

mod command;
mod entry;
mod exit;
pub(crate) mod loader;
pub(crate) mod message;
pub(crate) mod recording;
pub(crate) mod symbols;
pub(crate) mod unrecorded;
