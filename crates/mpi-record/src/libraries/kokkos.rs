//! Kokkos's regions and kernels. It looks these functions up in the tool that `KOKKOS_TOOLS_LIBS` names.

use std::ffi::c_char;

use super::Ranges;
use crate::host::regions::NamedRegions;
use crate::own_regions::text;

static REGIONS: NamedRegions = NamedRegions::new("kokkos::");

thread_local! {
    static OPEN_REGIONS: Ranges = const { Ranges::new(Vec::new()) };
    static OPEN_KERNELS: Ranges = const { Ranges::new(Vec::new()) };
}

/// Unless a tool declines, Kokkos fences around every kernel, which would change the program's timing.
///
/// # Safety
/// `settings` points to a `Kokkos_Tools_ToolSettings`, whose first member says whether to fence.
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_request_tool_settings(_count: u32, settings: *mut bool) {
    // SAFETY: as promised.
    unsafe { settings.write(false) };
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_push_profile_region(name: *const c_char) {
    // SAFETY: as promised.
    super::push(
        &OPEN_REGIONS,
        unsafe { text(name) }.and_then(|name| REGIONS.enter(name.to_bytes())),
    );
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    super::pop(&OPEN_REGIONS);
}

macro_rules! kernel_hooks {
    ($($begin:ident $end:ident)*) => {$(
        /// # Safety
        /// `name` is a C string.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(name: *const c_char, _device: u32, _kernel: *mut u64) {
            // SAFETY: as promised.
            super::push(&OPEN_KERNELS, unsafe { text(name) }.and_then(|name| REGIONS.enter(name.to_bytes())));
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(_kernel: u64) {
            super::pop(&OPEN_KERNELS);
        }
    )*};
}

kernel_hooks! {
    kokkosp_begin_parallel_for kokkosp_end_parallel_for
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan
}
