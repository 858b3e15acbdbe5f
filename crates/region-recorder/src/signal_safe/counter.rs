//! The numbers that a thread keeps while the saver reads them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A number with one writer at a time, who needs no locked instruction to add to it.
#[derive(Debug, Default)]
pub struct Counter(AtomicU64);

impl Counter {
    /// One that starts at `value`.
    pub const fn new(value: u64) -> Self {
        Self(AtomicU64::new(value))
    }

    /// Any thread may read it.
    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Acquire)
    }

    /// Replaces it.
    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Release);
    }

    /// Adds to it, and wraps around.
    #[inline(always)]
    pub fn add(&self, amount: u64) {
        self.set(self.0.load(Relaxed).wrapping_add(amount));
    }
}
