//! What the threads of a process share: settings, names, locations and warnings. It may lock and
//! allocate, so a visit comes here only the first time. It writes no file.

pub(crate) mod budget;
pub(crate) mod cpu_wait;
pub(crate) mod definitions;
pub(crate) mod error;
pub(crate) mod location;
pub(crate) mod recorder;
pub(crate) mod request;
pub(crate) mod section;
pub(crate) mod settings;
pub(crate) mod streams;
pub(crate) mod sync;
pub(crate) mod threads;
pub(crate) mod warnings;
