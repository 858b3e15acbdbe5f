//! Recording for another copy of this crate: see [`crate::adapter::guest`].

use std::ffi::c_void;

use crate::adapter::dispatch;
use crate::adapter::guest::{self, Answer, Host, RawMoved};
use crate::adapter::visits;
use crate::signal_safe::key::{Key, Moved};

impl Host {
    /// The entry points of this copy.
    pub const THIS: Self = Self { identity: guest::identity, enter, leave, innermost, ask };
}

extern "C" fn enter(key: Key) {
    visits::enter(key);
}

extern "C" fn leave(key: Key, moved: RawMoved) {
    match moved.into() {
        Moved::Nothing => visits::leave(key),
        Moved::Bytes(bytes) => visits::leave_moving(key, bytes),
        Moved::Attached(attachment) => visits::leave_with(key, attachment),
    };
}

extern "C" fn innermost() -> Option<Key> {
    visits::innermost()
}

unsafe extern "C" fn ask(json: *const u8, length: usize, answer: Answer, context: *mut c_void) {
    // SAFETY: the guest lends the bytes for this call.
    let request = serde_json::from_slice(unsafe { std::slice::from_raw_parts(json, length) });
    let outcome = request
        .map_err(|error| error.to_string())
        .and_then(|request| dispatch::ask(request).map_err(|error| error.to_string()));
    let outcome = serde_json::to_vec(&outcome).unwrap_or_default();
    // SAFETY: the context is the one that the guest gave with its function.
    unsafe { answer(context, outcome.as_ptr(), outcome.len()) };
}
