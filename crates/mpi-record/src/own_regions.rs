//! The regions and phases that a program marks through `haloscope.h` or the Fortran module, which
//! look these two functions up by name.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};

use profile_format::warning::Cause;
use region_recorder::{Key, Site};

use crate::host::recording;
use crate::host::regions::NamedRegions;

static REGIONS: NamedRegions = NamedRegions::new("");

/// # Safety
/// Each argument is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_record_begin(region: *const c_char, phase: *const c_char) {
    // SAFETY: as promised.
    let (Some(region), phase) = (unsafe { (text(region), text(phase)) }) else { return };
    let Some(site) = REGIONS.site(region.to_bytes()) else { return };
    recording::keep_until_exit();
    let phase = phase.and_then(|phase| region_recorder::phase(&phase.to_string_lossy()));
    if site.is_kept() || phase.is_some() {
        region_recorder::enter(Key::new(site, phase));
        OPEN.try_with(|open| open.borrow_mut().push((site, Key::new(site, phase)))).ok();
    }
}

/// # Safety
/// The argument is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_record_end(region: *const c_char) {
    // SAFETY: as promised.
    let Some(region) = (unsafe { text(region) }) else { return };
    let site = REGIONS.known(region.to_bytes());
    let innermost = |open: &RefCell<Vec<(Site, Key)>>| {
        let mut open = open.borrow_mut();
        let place = open.iter().rposition(|&(open, _)| Some(open) == site)?;
        Some(open.remove(place).1)
    };
    match OPEN.try_with(innermost) {
        Ok(Some(key)) => _ = region_recorder::leave(key),
        _ if site.is_some_and(|site| !site.is_kept()) => {}
        _ => {
            let message = "haloscope_end was called for a region that its thread had not begun, \
                and was ignored. Give it the same name as haloscope_begin.";
            region_recorder::warn(Cause::Adapter { message: message.to_owned() }, 1);
        }
    }
}

thread_local! {
    /// The regions that this thread has begun, since their ends do not repeat the phase.
    static OPEN: RefCell<Vec<(Site, Key)>> = const { RefCell::new(Vec::new()) };
}

/// Nothing for null or an empty string.
pub(crate) unsafe fn text<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the callers' callers promise a C string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }).filter(|text| !text.is_empty())
}
