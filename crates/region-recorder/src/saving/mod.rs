//! The rank's files, and the thread that writes them. It reads the call trees while the program's
//! threads go on writing them.

pub(crate) mod cost;
pub(crate) mod late;
pub(crate) mod launcher;
pub(crate) mod output;
mod room;
pub(crate) mod saver;
pub(crate) mod snapshot;
pub(crate) mod timeline_file;
