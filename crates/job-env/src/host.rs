//! The machine that this process runs on.

use std::ffi::CStr;
use std::fs;

/// The host's name.
pub fn name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the call writes no more than the length that it is given.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}

/// How many logical CPUs are online, whether or not this job may use them.
pub fn cpus() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}

/// The size of the first CPU's largest cache.
pub fn cache_bytes() -> Option<u64> {
    let caches = fs::read_dir("/sys/devices/system/cpu/cpu0/cache").ok()?;
    let kibibytes = |cache: fs::DirEntry| {
        let size = fs::read_to_string(cache.path().join("size")).ok()?;
        size.trim().strip_suffix('K')?.parse::<u64>().ok()
    };
    caches.flatten().filter_map(kibibytes).max().map(|size| size << 10)
}
