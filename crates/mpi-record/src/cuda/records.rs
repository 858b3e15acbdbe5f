//! Reading CUPTI's records. Each new version of a record adds fields at its end, so these offsets
//! hold for CUDA 12 and 13. The tests' double is compiled against NVIDIA's headers to check that.

use std::ffi::{CStr, c_char};
use std::ops::Range;

use profile_format::profile::Role;

use crate::host::names;
use crate::own_regions::text;

const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
/// The plain kind of kernel would have kernels run one at a time.
const CONCURRENT_KERNEL: u32 = 10;
const PEER_MEMCPY: u32 = 22;
const SYNCHRONIZATION: u32 = 38;
pub(super) const KINDS: [u32; 5] =
    [CONCURRENT_KERNEL, MEMCPY, PEER_MEMCPY, MEMSET, SYNCHRONIZATION];

pub(super) struct Record {
    pub(super) name: String,
    pub(super) role: Role,
    pub(super) device: u32,
    pub(super) stream: String,
    pub(super) time_ns: Range<u64>,
    pub(super) bytes: u64,
    /// CUPTI's number for the call that launched it.
    pub(super) call: u32,
}

/// # Safety
/// The struct has a field of this type there.
unsafe fn field<T>(start: *const u8, offset: usize) -> T {
    // SAFETY: as promised.
    unsafe { start.add(offset).cast::<T>().read_unaligned() }
}

/// The number of the call that is about to be made. Nothing after the call.
///
/// # Safety
/// `data` is a `CUpti_CallbackData`.
pub(super) unsafe fn entered_call(data: *const u8) -> Option<u32> {
    // SAFETY: these are its `callbackSite` and its `correlationId`.
    unsafe { (field::<u32>(data, 0) == 0).then(|| field(data, 64)) }
}

/// # Safety
/// `at` is a record that CUPTI has written.
pub(super) unsafe fn read(at: *const u8, latest_device: u32) -> Option<Record> {
    // SAFETY: a record begins with its kind, and each kind has the fields that are read for it.
    unsafe {
        let (word, long) = (|offset| field::<u32>(at, offset), |offset| field::<u64>(at, offset));
        let copy = |name: &str, call| Record {
            name: name.to_owned(),
            role: Role::Copy,
            device: word(32),
            stream: word(40).to_string(),
            time_ns: long(16)..long(24),
            bytes: long(8),
            call,
        };
        Some(match word(0) {
            CONCURRENT_KERNEL => {
                let symbol = text(field::<*const c_char>(at, 104))
                    .map_or("kernel".into(), CStr::to_string_lossy);
                let name = if symbol.starts_with("_Z") {
                    names::brief(&symbol)
                } else {
                    symbol.into_owned()
                };
                let role = if name.starts_with("ncclDevKernel") {
                    Role::Communication
                } else {
                    Role::Compute
                };
                let (device, stream) = (word(40), word(48).to_string());
                Record {
                    name,
                    role,
                    device,
                    stream,
                    time_ns: long(16)..long(24),
                    bytes: 0,
                    call: word(92),
                }
            }
            MEMCPY => copy(copy_name(field(at, 4)), word(44)),
            PEER_MEMCPY => copy("cuda::copy between GPUs", word(60)),
            MEMSET => copy("cuda::memset", word(44)),
            SYNCHRONIZATION => {
                // A wait is the host's, and overlaps the work that it waits for. So it has a track of its own.
                let stream = match word(32) {
                    u32::MAX => "waits".to_owned(),
                    stream => format!("{stream} waits"),
                };
                let (name, time_ns) = (wait_name(word(4)).to_owned(), long(8)..long(16));
                Record {
                    name,
                    role: Role::DeviceWait,
                    device: latest_device,
                    stream,
                    time_ns,
                    bytes: 0,
                    call: word(24),
                }
            }
            _ => return None,
        })
    }
}

/// By `CUpti_ActivityMemcpyKind`, with arrays counted as the device's memory.
fn copy_name(kind: u8) -> &'static str {
    match kind {
        1 | 3 => "cuda::copy to device",
        2 | 4 => "cuda::copy to host",
        5..=8 => "cuda::copy on device",
        _ => "cuda::copy",
    }
}

/// By `CUpti_ActivitySynchronizationType`.
fn wait_name(kind: u32) -> &'static str {
    match kind {
        1 => "cuda::wait for event",
        2 => "cuda::stream waits for event",
        3 => "cuda::wait for stream",
        _ => "cuda::wait for device",
    }
}
