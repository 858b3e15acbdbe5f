//! Records `tracing` spans as a call-path profile and a timeline, for each rank, thread and CUDA
//! stream of a parallel program.
//!
//! ```
//! let _recording = tracing_regions::init()?;
//! let _solve = tracing::info_span!("solve", phase = "pressure").entered();
//! tracing::info_span!("sum", role = "communication", bytes = 8).in_scope(|| { /* … */ });
//! # Ok::<(), tracing_regions::Error>(())
//! ```
//!
//! Run the program with `TRACE=profile` or `TRACE=trace`, then `analyzer report haloscope-results`.
//! [`Settings`] lists the variables. A program that has a subscriber of its own uses [`layer`].
//!
//! # What a program can say
//!
//! A span is the region `<target>::<name>`, and each time it is entered is one visit. These fields
//! are optional:
//!
//! | Field | Meaning |
//! |---|---|
//! | `role` | `compute`, `communication`, `pack`, `start`, `wait`, `copy` or `device_wait`. The same for every span of a call site. |
//! | `phase` | Names the phase of this span and of all under it. |
//! | `bytes`, `peer` | What the span moves, and to or from which rank. They can be recorded later, until it is left. |
//!
//! Events with these targets are recorded too:
//!
//! | Target | Fields |
//! |---|---|
//! | `regions::send`, `regions::receive` | `peer`, `bytes` |
//! | `regions::stream` | `region`, `role`, `device`, `stream`, `age_ns` (since the work began), `duration_ns` |

mod align;
mod budget;
mod catalog;
mod clock;
mod cost;
mod cursor;
mod error;
mod fields;
mod hooks;
mod launcher;
mod layer;
mod output;
mod recorder;
mod recording;
mod ring;
mod saver;
mod settings;
mod spans;
mod subscriber;
mod tree;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::Error;
pub use layer::RegionLayer;
pub use recording::Recording;
pub use settings::Settings;

/// Starts recording as the environment says: [`Settings::from_env`], then [`Settings::init`].
pub fn init() -> Result<Recording, Error> {
    Settings::from_env()?.init()
}

/// Like [`init`], for a program that builds its own subscriber: see [`Settings::layer`].
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// let (regions, _recording) = tracing_regions::layer()?;
/// tracing::subscriber::set_global_default(tracing_subscriber::registry().with(regions))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn layer() -> Result<(Option<RegionLayer>, Recording), Error> {
    Settings::from_env()?.layer()
}

/// What was recorded is worth saving after a panic too, so poison is ignored.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One write keeps the lines of ranks apart, and a closed or full stderr must not panic.
fn warn(message: impl std::fmt::Display) {
    let _ =
        std::io::stderr().write_all(format!("tracing-regions: warning: {message}\n").as_bytes());
}

/// Fibonacci hashing: a place in a table of `size` entries, a power of two.
#[inline(always)]
fn spread(value: u64, size: usize) -> usize {
    (value.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - size.ilog2())) as usize
}

/// An array that is built on the heap: the program may start a recording on a small stack.
fn table<T, const N: usize>(entry: impl FnMut() -> T) -> Box<[T; N]> {
    let entries: Box<[T]> = std::iter::repeat_with(entry).take(N).collect();
    entries.try_into().unwrap_or_else(|_| unreachable!("it has N entries"))
}
