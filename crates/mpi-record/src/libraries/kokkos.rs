//! Kokkos's regions and kernels. It looks these functions up in the tool that `KOKKOS_TOOLS_LIBS` names.

use crate::host::loader;
use std::ffi::c_char;

use super::Ranges;
use crate::host::regions::NamedRegions;
use crate::own_regions::text;

static REGIONS: NamedRegions = NamedRegions::new("kokkos::");

thread_local! {
    static OPEN_REGIONS: Ranges = const { Ranges::new(Vec::new()) };
    static OPEN_KERNELS: Ranges = const { Ranges::new(Vec::new()) };
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn() = offer_to_an_older_kokkos;

/// Before 3.7, Kokkos reads only a variable that later ones warn of. It also fences around every
/// kernel then, so with a GPU it is left alone.
extern "C" fn offer_to_an_older_kokkos() {
    let has = |symbol| loader::find_in(libc::RTLD_DEFAULT, symbol).is_some();
    if let Some(tool) = std::env::var_os("KOKKOS_TOOLS_LIBS")
        && has(c"_ZN6Kokkos10initializeERiPPc")
        && !has(c"_ZN6Kokkos10initializeERKNS_22InitializationSettingsE")
        && !has(c"_ZN6Kokkos4CudaC1Ev")
        && !has(c"_ZN6Kokkos12Experimental3HIPC1Ev")
        && std::env::var_os("KOKKOS_PROFILE_LIBRARY").is_none()
    {
        // SAFETY: the program has not started, so it has no thread that reads variables.
        unsafe { std::env::set_var("KOKKOS_PROFILE_LIBRARY", tool) };
    }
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
