//! What the main thread tells the watchdog of its work.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use spmv_core::Backend;

/// Grows with all progress, and is odd during a product.
static COUNT: AtomicU64 = AtomicU64::new(0);
static STAGE: Mutex<Stage> = Mutex::new(Stage::preparing(String::new()));

/// How far the launch has come.
#[derive(Clone)]
pub(super) struct Stage {
    /// As in "in round 3".
    pub(super) when: String,
    /// Whether it is products that mark progress, or any sign of work on any rank.
    pub(super) counts_products: bool,
    /// The one that is open.
    pub(super) backend: Option<Backend>,
    /// Is added to the limit between products.
    pub(super) allowance: Duration,
}

impl Stage {
    const fn preparing(when: String) -> Self {
        Self { when, counts_products: false, backend: None, allowance: Duration::ZERO }
    }
}

pub(super) fn stage() -> MutexGuard<'static, Stage> {
    STAGE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn count() -> u64 {
    COUNT.load(Relaxed)
}

/// Notes that the work has moved on.
pub(crate) fn advance() {
    COUNT.fetch_add(2, Relaxed);
}

/// Counts a product as progress, so that a block may take any time.
pub(crate) fn product<T>(work: impl FnOnce() -> T) -> T {
    // Only the main thread counts during products, and a locked addition would show in their time.
    let count = || COUNT.store(COUNT.load(Relaxed) + 1, Relaxed);
    count();
    let outcome = work();
    count();
    outcome
}

/// Begins a stage without products, as in "while reading the matrix".
pub(crate) fn preparing(when: impl Into<String>) {
    *stage() = Stage::preparing(when.into());
    advance();
}

/// Begins a stage of products, as in "in round 3".
pub(crate) fn multiplying(when: impl Into<String>) {
    let mut stage = stage();
    (stage.when, stage.counts_products) = (when.into(), true);
    advance();
}

/// Says which backend is open from now on.
pub(crate) fn using(backend: Option<Backend>) {
    stage().backend = backend;
    advance();
}

/// Adds to the limit between products: a rank with little to do waits a whole block for the rest.
pub(crate) fn allow(wait: Duration) {
    stage().allowance = wait;
}
