//! Who sends how much to whom.

use serde::Serialize;

/// The bytes from one rank to another. A run can have millions of these.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Traffic {
    pub(crate) from: u32,
    pub(crate) to: u32,
    pub(crate) bytes: u64,
    pub(crate) messages: u64,
}
