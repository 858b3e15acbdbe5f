//! What a signal handler may call. Nothing here allocates, takes a lock or opens a file, since the
//! interrupted thread may be inside the allocator or hold that lock.

pub(crate) mod clock;
pub(crate) mod counter;
pub(crate) mod ending;
pub(crate) mod flush;
pub(crate) mod key;
pub(crate) mod signals;
pub(crate) mod state;
