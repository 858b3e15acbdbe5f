//! Recording through another copy of this crate.
//!
//! A Rust program links the recorder, and so does a library that is preloaded into it. For one
//! profile, the library is the *host* and records, and the program's copy passes everything on.
//! The two may come from different compilers and releases, so they meet in C's conventions.

use std::ffi::c_void;
use std::sync::OnceLock;

use crate::shared::error::Error;
use crate::shared::request::{Reply, Request};
use crate::signal_safe::key::{Attachment, Key, Moved};

/// The entry points of a preloaded library's recorder. The library exports them under this name,
/// whose number rises with any change to them or to what they exchange:
///
/// ```
/// #[unsafe(export_name = "haloscope_recorder_v2")]
/// static HOST: region_recorder::Host = region_recorder::Host::THIS;
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct Host {
    /// An address that tells the copies apart.
    pub(crate) identity: extern "C" fn() -> usize,
    pub(crate) enter: extern "C" fn(Key),
    pub(crate) leave: extern "C" fn(Key, RawMoved),
    pub(crate) innermost: extern "C" fn() -> Option<Key>,
    /// Takes a [`Request`] as JSON, and calls back with the context and the outcome as JSON.
    pub(crate) ask: unsafe extern "C" fn(*const u8, usize, Answer, *mut c_void),
}

pub(crate) type Answer = unsafe extern "C" fn(*mut c_void, *const u8, usize);

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct RawMoved {
    bytes: u64,
    /// All ones where it is absent.
    peer: u32,
    kind: u32,
}

impl From<Moved> for RawMoved {
    fn from(moved: Moved) -> Self {
        let (kind, peer) = match moved {
            Moved::Nothing => (0, None),
            Moved::Bytes(_) => (1, None),
            Moved::Attached(attachment) => (2, attachment.peer),
        };
        Self { bytes: moved.bytes().unwrap_or(0), peer: peer.unwrap_or(u32::MAX), kind }
    }
}

impl From<RawMoved> for Moved {
    fn from(RawMoved { bytes, peer, kind }: RawMoved) -> Self {
        match kind {
            0 => Self::Nothing,
            1 => Self::Bytes(bytes),
            _ => Self::Attached(Attachment { peer: (peer != u32::MAX).then_some(peer), bytes }),
        }
    }
}

static HOST: OnceLock<Option<&'static Host>> = OnceLock::new();

pub(crate) extern "C" fn identity() -> usize {
    (&raw const HOST).addr()
}

/// The host that [`find_host`] found.
#[inline]
pub(crate) fn host() -> Option<&'static Host> {
    *HOST.get()?
}

pub(crate) fn find_host() -> Option<&'static Host> {
    *HOST.get_or_init(|| {
        // SAFETY: whatever has this name is a `Host`, in a library that stays loaded.
        let host = unsafe {
            libc::dlsym(libc::RTLD_DEFAULT, c"haloscope_recorder_v2".as_ptr())
                .cast::<Host>()
                .as_ref()
        };
        host.filter(|host| (host.identity)() != identity())
    })
}

impl Host {
    pub(crate) fn forward(&self, request: &Request) -> Result<Reply, Error> {
        unsafe extern "C" fn keep(context: *mut c_void, json: *const u8, length: usize) {
            // SAFETY: the context is the vector below, and the host lends the bytes for this call.
            unsafe {
                (*context.cast::<Vec<u8>>()).extend(std::slice::from_raw_parts(json, length))
            };
        }
        let failed = |error: serde_json::Error| Error::Host(error.to_string());
        let (request, mut outcome) =
            (serde_json::to_vec(request).map_err(failed)?, Vec::<u8>::new());
        // SAFETY: both vectors outlive the call.
        unsafe { (self.ask)(request.as_ptr(), request.len(), keep, (&raw mut outcome).cast()) };
        serde_json::from_slice::<Result<Reply, String>>(&outcome)
            .map_err(failed)?
            .map_err(Error::Host)
    }
}
