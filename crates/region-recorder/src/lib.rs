//! Records a call-path profile and a timeline for each rank, thread and CUDA stream.
//!
//! A process has one recorder. An *adapter*, such as the `tracing-regions` crate or the wrappers of
//! MPI's functions, holds a [`Recording`], [`define`]s each of its call sites once, and then calls
//! [`enter`], [`leave`] and [`message`]. Programs use an adapter: this crate serves Haloscope's
//! own, and its interface may change with them.
//!
//! ```
//! use profile_format::profile::Region;
//! use region_recorder::{Key, Recording, Settings};
//!
//! let settings = Settings::from_env("my-adapter")?;
//! if settings.is_enabled() {
//!     let recording = Recording::begin(&settings)?;
//!     recording.open(&settings)?;
//!     let site = region_recorder::define(Region::named("solve")).expect("it is the first");
//!     if site.is_kept() {
//!         region_recorder::enter(Key::new(site, None));
//!         region_recorder::leave(Key::new(site, None));
//!     }
//!     recording.finish()?;
//! }
//! # Ok::<(), region_recorder::Error>(())
//! ```

mod adapter;
mod hot;
mod saving;
mod shared;
mod signal_safe;

pub use adapter::dispatch::{define, phase, stream_work, warn};
pub use adapter::guest::Host;
pub use adapter::messages::{
    Direction, collective, collective_completed, define_communicator, message, one_sided,
};
pub use adapter::recording::Recording;
pub use adapter::visits::{enter, innermost, is_paused, leave, leave_moving, leave_with, ticks};
pub use hot::table::{Table, spread};
pub use saving::late::amend;
pub use shared::error::Error;
pub use shared::recorder::{add_section, take_memory};
pub use shared::request::{Scope, StreamWork};
pub use shared::section::{SiteTotal, Totals};
pub use shared::settings::Settings;
pub use shared::threads::ThisThread;
pub use signal_safe::counter::Counter;
pub use signal_safe::key::{At, Attachment, Key, Phase, Site};
pub use signal_safe::signals::{
    cover_signal, save_before_abort, save_before_exit, uncovered, with_all_blocked,
};
