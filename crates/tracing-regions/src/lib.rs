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
//! | `role` | `compute`, `communication`, `pack`, `start`, `wait`, `copy`, `device_wait`, `startup` or `shutdown`. The same for every span of a call site. |
//! | `phase` | Names the phase of this span and of all under it. |
//! | `bytes`, `peer` | What the span moves, and to or from which rank. They can be recorded later, until it is left. |
//!
//! Events with these targets are recorded too:
//!
//! | Target | Fields |
//! |---|---|
//! | `regions::send`, `regions::receive` | `peer`, `bytes` |
//! | `regions::stream` | `region`, `role`, `device`, `stream`, `age_ns` (since the work began), `duration_ns`, `bytes`, `emulated` |

mod call_sites;
mod events;
mod fields;
mod layer;
mod polling;
mod recording;
mod settings;
mod slots;
mod spans;
mod subscriber;

pub use layer::RegionLayer;
pub use recording::Recording;
pub use region_recorder::Error;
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
