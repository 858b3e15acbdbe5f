//! Records a call-path profile and a timeline for each rank, thread and CUDA stream.
//!
//! A process has one recorder. An *adapter*, such as the `tracing-regions` crate or the wrappers of
//! MPI's functions, holds a [`Recording`], [`define`]s each of its call sites once, and then calls
//! [`enter`], [`leave`] and [`message`]. Programs use an adapter: this crate serves Haloscope's
//! own, and its interface may change with them.
//!
//! ```
//! use region_recorder::{Definition, Key, Recording, Settings};
//!
//! let settings = Settings::from_env("my-adapter")?;
//! if settings.is_enabled() {
//!     let recording = Recording::begin(&settings)?;
//!     recording.open(&settings)?;
//!     let site = region_recorder::define(Definition::named("solve")).expect("it is the first");
//!     if site.is_kept() {
//!         region_recorder::enter(Key::new(site, None));
//!         region_recorder::leave(Key::new(site, None));
//!     }
//!     recording.finish()?;
//! }
//! # Ok::<(), region_recorder::Error>(())
//! ```

mod align;
mod budget;
mod call_stack;
mod call_tree;
mod clock;
mod cost;
mod counter;
mod cpu_wait;
mod definitions;
mod dispatch;
mod ending;
mod error;
mod flush;
mod guest;
mod host;
mod key;
mod late;
mod launcher;
mod lifecycle;
mod location;
mod messages;
mod output;
mod recorder;
mod recording;
mod request;
mod ring;
mod saver;
mod section;
mod settings;
mod signals;
mod snapshot;
mod state;
mod streams;
mod sync;
mod table;
mod threads;
mod timeline_file;
mod visits;
mod warnings;

pub use counter::Counter;
pub use dispatch::{define, phase, stream_work, warn};
pub use error::Error;
pub use guest::Host;
pub use key::{At, Attachment, Key, Phase, Site};
pub use messages::{
    Direction, collective, collective_completed, define_communicator, message, one_sided,
};
pub use recorder::{add_section, take_memory};
pub use recording::Recording;
pub use request::{Definition, Scope, StreamWork};
pub use section::{SiteTotal, Totals};
pub use settings::Settings;
pub use signals::save_before_exit;
pub use table::{Table, spread};
pub use threads::ThisThread;
pub use visits::{enter, innermost, leave, leave_moving, leave_with, ticks};
