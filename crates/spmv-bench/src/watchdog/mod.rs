//! Ends a launch whose ranks have stopped making progress, which MPI never does by itself, and
//! saves its results before a stall or a signal ends it.
//!
//! The main thread may be stuck in MPI, so a second thread watches. That thread may not call MPI:
//! it speaks to the other ranks through files, and ends the launch by ending its own process.

mod monitor;
mod progress;
mod signals;
mod status_files;
mod stop;

pub(crate) use monitor::Watchdog;
pub(crate) use progress::{advance, allow, multiplying, preparing, product, using};
pub(crate) use signals::catch_signals;
pub(crate) use status_files::share_status_in;
pub(crate) use stop::{Stop, exit_at_once, on_stop};
