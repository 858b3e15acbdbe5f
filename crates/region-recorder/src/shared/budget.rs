//! `TRACE_MEMORY`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Bytes that may still be allocated. Nothing that is taken comes back.
#[derive(Debug)]
pub(crate) struct Budget(AtomicUsize);

impl Budget {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(bytes.into())
    }

    pub(crate) fn left(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Takes `bytes`, if that many are left.
    pub(crate) fn take(&self, bytes: usize) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok()
    }
}
