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

impl HostBuffers {
    /// Filled with NaN, so that a value that never arrives shows.
    pub(super) fn new(pattern: &Pattern) -> Result<Self> {
        let filled = |len: usize| -> Result<Box<[f64]>> {
            let mut values = Vec::new();
            reserve(&mut values, len)?;
            values.resize(len, f64::NAN);
            Ok(values.into())
        };
        // MPI wants a real address even where it reads nothing.
        let both = [filled(pattern.send_len().max(1))?, filled(pattern.receive_len().max(1))?];
        Ok(Self(both.map(|values| ptr::from_mut(Box::leak(values)))))
    }
}

// SAFETY: the allocations are freed only by `drop`.
unsafe impl Buffers for HostBuffers {
    fn pointers(&self) -> Pointers {
        Pointers { send: self.0[0].cast(), receive: self.0[1].cast() }
    }

    fn lengths(&self) -> [usize; 2] {
        self.0.map(|values| values.len())
    }
}

impl Drop for HostBuffers {
    fn drop(&mut self) {
        // SAFETY: each came from a box.
        self.0.iter().for_each(|&values| drop(unsafe { Box::from_raw(values) }));
    }
}
