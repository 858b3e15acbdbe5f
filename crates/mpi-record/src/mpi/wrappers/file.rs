//! The bytes of MPI-IO.

use super::arguments::{Buffer, Mode};
use crate::mpi::tracking::tracker::Tracker;

/// A blocking read says how much there was. Any other counts as what it asked for.
pub(super) unsafe fn read(tracker: &mut Tracker, buffer: Buffer, mode: Mode) {
    let asked = buffer.block(tracker, 0);
    tracker.site.received_bytes.add(match mode {
        Mode::Blocking(Some(status)) if asked > 0 => {
            tracker.mpi.arrival(status, 0).bytes.min(asked)
        }
        _ => asked,
    });
    mode.unrelated(tracker);
}

pub(super) unsafe fn write(tracker: &mut Tracker, buffer: Buffer, mode: Mode) {
    tracker.sent_bytes = buffer.block(tracker, 0);
    mode.unrelated(tracker);
}
