//! Loading CUPTI, and handing it buffers for its records.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicU32};
use std::{env, ptr};

use profile_format::warning::Cause;

use super::records;
use crate::host::loader;

const BUFFER_BYTES: usize = 1 << 20;
/// Where `SCOREP_CUDA_BUFFER` does not give the total.
const DEFAULT_TOTAL_BYTES: usize = 32 << 20;
const DRIVER_API: usize = 1;
const HAS_ANOTHER_SUBSCRIBER: c_int = 39;

/// How many more buffers CUPTI may have at once.
static BUFFERS_LEFT: AtomicIsize = AtomicIsize::new(0);

/// Every function that we call takes integers and pointers, and returns 0 for success.
type Function = unsafe extern "C" fn(usize, usize, usize) -> c_int;

pub(super) struct Cupti {
    /// From `dlopen`, and never closed.
    handle: usize,
    next_record: Function,
}

impl Cupti {
    pub(super) fn load() -> Result<Self, String> {
        let roots =
            ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let roots = Vec::from_iter(roots.chain([PathBuf::from("/usr/local/cuda")]));
        let in_toolkits = roots
            .iter()
            .flat_map(|root| ["lib64", "extras/CUPTI/lib64", "lib"].map(|it| root.join(it)));
        // The empty folder leaves the search to the loader.
        let folders = Vec::from_iter([PathBuf::new()].into_iter().chain(in_toolkits));
        let files = folders
            .iter()
            .flat_map(|folder| ["libcupti.so.13", "libcupti.so.12"].map(|it| folder.join(it)));
        let files =
            Vec::from_iter(files.filter_map(|file| CString::new(file.as_os_str().as_bytes()).ok()));
        // One that the program has loaded comes first.
        for flags in [libc::RTLD_LAZY | libc::RTLD_NOLOAD, libc::RTLD_LAZY] {
            for file in &files {
                // SAFETY: the name is a C string, and CUPTI may be loaded into any CUDA program.
                let handle = unsafe { libc::dlopen(file.as_ptr(), flags) };
                if !handle.is_null() {
                    return Ok(Self {
                        handle: handle as usize,
                        next_record: function(handle, c"cuptiActivityGetNextRecord")?,
                    });
                }
            }
        }
        Err("libcupti.so.13 and libcupti.so.12 were not found: add the toolkit's extras/CUPTI/lib64 to LD_LIBRARY_PATH".to_owned())
    }

    /// # Safety
    /// The arguments are those of the function, with zeros after them.
    unsafe fn call(&self, name: &CStr, [a, b, c]: [usize; 3]) -> Result<(), String> {
        // SAFETY: as promised.
        match unsafe { function(self.handle as *mut c_void, name)?(a, b, c) } {
            0 => Ok(()),
            HAS_ANOTHER_SUBSCRIBER => {
                Err("another tool, such as Nsight Systems, is using CUPTI".to_owned())
            }
            code => Err(format!("{} failed with CUPTI's error {code}", name.to_string_lossy())),
        }
    }

    pub(super) fn start(&self, total_bytes: usize) -> Result<(), String> {
        let total_bytes = if total_bytes == 0 { DEFAULT_TOTAL_BYTES } else { total_bytes };
        BUFFERS_LEFT.store((total_bytes / BUFFER_BYTES).max(2) as isize, Relaxed);
        let mut subscriber = 0_usize;
        // SAFETY: each call has the arguments that `cupti.h` gives it, and the callbacks last for good.
        unsafe {
            // First, since it is what fails where another tool has CUPTI.
            self.call(
                c"cuptiSubscribe",
                [&raw mut subscriber as usize, super::on_driver_call as *const () as usize, 0],
            )?;
            self.call(
                c"cuptiActivityRegisterTimestampCallback",
                [super::now_ns as *const () as usize, 0, 0],
            )?;
            self.call(
                c"cuptiActivityRegisterCallbacks",
                [lend_buffer as *const () as usize, take_buffer as *const () as usize, 0],
            )?;
            for kind in records::KINDS {
                self.call(c"cuptiActivityEnable", [kind as usize, 0, 0])?;
            }
            self.call(c"cuptiEnableDomain", [1, subscriber, DRIVER_API])
        }
    }

    /// A forced flush also hands over the buffers that hold unfinished records.
    pub(super) fn flush(&self, is_forced: bool) {
        // SAFETY: it takes only the flag.
        let _ = unsafe { self.call(c"cuptiActivityFlushAll", [is_forced.into(), 0, 0]) };
        self.count_dropped(0, 0);
    }

    fn count_dropped(&self, context: usize, stream: u32) {
        let mut dropped = 0_usize;
        // SAFETY: it writes only the count.
        let _ = unsafe {
            self.call(
                c"cuptiActivityGetNumDroppedRecords",
                [context, stream as usize, &raw mut dropped as usize],
            )
        };
        if dropped > 0 {
            region_recorder::warn(Cause::CuptiRecords, dropped as u64);
        }
    }
}

fn function(handle: *mut c_void, name: &CStr) -> Result<Function, String> {
    let found = loader::find_in(handle, name)
        .ok_or_else(|| format!("this CUPTI has no {}", name.to_string_lossy()))?;
    // SAFETY: a C function does not see the arguments past its own.
    Ok(unsafe { std::mem::transmute::<ptr::NonNull<c_void>, Function>(found) })
}

/// Without a buffer, CUPTI drops records and counts them.
unsafe extern "C" fn lend_buffer(
    buffer: *mut *mut c_void,
    bytes: *mut usize,
    most_records: *mut usize,
) {
    let has_room =
        BUFFERS_LEFT.fetch_update(Relaxed, Relaxed, |left| (left > 0).then_some(left - 1)).is_ok();
    // SAFETY: CUPTI passes three places to fill. `malloc` aligns as records need.
    unsafe {
        *buffer = if has_room { libc::malloc(BUFFER_BYTES) } else { ptr::null_mut() };
        (*bytes, *most_records) = (if (*buffer).is_null() { 0 } else { BUFFER_BYTES }, 0);
    }
}

unsafe extern "C" fn take_buffer(
    context: usize,
    stream: u32,
    buffer: *mut c_void,
    _bytes: usize,
    valid: usize,
) {
    /// A wait's record does not name its GPU, so it goes to that of the latest work.
    static DEVICE: AtomicU32 = AtomicU32::new(0);
    let Some(cupti) = super::CUPTI.get().filter(|_| !buffer.is_null()) else { return };
    let is_emulated = loader::find_in(cupti.handle as *mut c_void, c"emulated_cupti").is_some();
    let mut record = ptr::null::<u8>();
    // SAFETY: the buffer is one of ours, with `valid` bytes of records, and CUPTI is done with it.
    unsafe {
        while valid > 0
            && (cupti.next_record)(buffer as usize, valid, &raw mut record as usize) == 0
        {
            if let Some(record) = records::read(record, DEVICE.load(Relaxed)) {
                DEVICE.store(record.device, Relaxed);
                super::add(record, is_emulated);
            }
        }
        libc::free(buffer);
    }
    BUFFERS_LEFT.fetch_add(1, Relaxed);
    cupti.count_dropped(context, stream);
}
