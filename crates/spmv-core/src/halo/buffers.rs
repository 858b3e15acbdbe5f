//! The memory that a halo owns.

use std::ptr;

use super::pattern::Pattern;
use crate::error::Result;
use crate::resources::reserve;

/// Where the values to send and the values to receive start.
#[derive(Clone, Copy)]
pub(crate) struct Pointers {
    pub(crate) send: *mut f64,
    pub(crate) receive: *mut f64,
}

/// Whether MPI may be handed device memory, and if not, why. The same on all ranks.
pub(crate) struct DeviceAccess {
    pub(crate) by_messages: Result<()>,
    pub(crate) by_one_sided_calls: Result<()>,
}

/// A send buffer and a receive buffer.
///
/// # Safety
/// The pointers stay valid until this is dropped, and they are the host's unless
/// [`device_access`](Self::device_access) says otherwise.
pub(crate) unsafe trait Buffers {
    fn pointers(&self) -> Pointers;

    /// The values that fit in the send buffer and in the receive buffer.
    fn lengths(&self) -> [usize; 2];

    /// For buffers in device memory.
    fn device_access(&self) -> Option<&DeviceAccess> {
        None
    }
}

/// Plain host memory. It is held by pointer, since MPI writes to it behind the compiler's back.
pub(super) struct HostBuffers([*mut [f64]; 2]);

/// Each buffer starts on a cache line. `malloc` puts a large one 16 bytes into a page and Open MPI a
/// window 8, and on AMD's Zen a `memcpy` to just past its source's place in a page is ten times slower.
const LINE_BYTES: usize = 64;
/// What a buffer may have to skip for that.
const SPARE_VALUES: usize = LINE_BYTES / size_of::<f64>();

impl HostBuffers {
    /// Filled with NaN, so that a value that never arrives shows.
    pub(super) fn new(pattern: &Pattern) -> Result<Self> {
        let filled = |len: usize| -> Result<Box<[f64]>> {
            let mut values = Vec::new();
            reserve(&mut values, len + SPARE_VALUES)?;
            values.resize(len + SPARE_VALUES, f64::NAN);
            Ok(values.into())
        };
        let both = [filled(pattern.send_len())?, filled(pattern.receive_len())?];
        Ok(Self(both.map(|values| ptr::from_mut(Box::leak(values)))))
    }
}

// SAFETY: the allocations are freed only by `drop`.
unsafe impl Buffers for HostBuffers {
    fn pointers(&self) -> Pointers {
        let [send, receive] = self
            .0
            .map(|values| values.cast::<f64>().map_addr(|it| it.next_multiple_of(LINE_BYTES)));
        Pointers { send, receive }
    }

    fn lengths(&self) -> [usize; 2] {
        self.0.map(|values| values.len() - SPARE_VALUES)
    }
}

impl Drop for HostBuffers {
    fn drop(&mut self) {
        // SAFETY: each came from a box.
        self.0.iter().for_each(|&values| drop(unsafe { Box::from_raw(values) }));
    }
}
