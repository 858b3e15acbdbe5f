//! The regions and phases that a program marks through `haloscope.h` or the Fortran module, which
//! look these two functions up by name.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::hash::BuildHasher;

use profile_format::warning::Cause;
use region_recorder::{Definition, Key, Site, Table};
use rustc_hash::FxBuildHasher;

use crate::host::recording;

/// What a region takes in the tables, besides the copies of its name.
const REGION_BYTES: usize = 256;

static BY_NAME: Table<(CString, Site)> = Table::new();

/// # Safety
/// Each argument is null or a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn haloscope_record_begin(region: *const c_char, phase: *const c_char) {
    // SAFETY: as promised.
    let (Some(region), phase) = (unsafe { (text(region), text(phase)) }) else { return };
    let Some(site) = known(region).ok().or_else(|| define(region)) else { return };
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
    let site = known(region).ok();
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

unsafe fn text<'a>(pointer: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the callers' callers promise a C string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }).filter(|text| !text.is_empty())
}

/// The region's site, or else the key that is free for it.
fn known(name: &CStr) -> Result<Site, u64> {
    let mut key = FxBuildHasher.hash_one(name);
    while let Some((found, site)) = BY_NAME.get(key) {
        if **found == *name {
            return Ok(*site);
        }
        key = key.wrapping_add(1);
    }
    Err(key)
}

#[cold]
fn define(name: &CStr) -> Option<Site> {
    recording::begin().then(recording::keep_until_exit)?;
    if !region_recorder::take_memory(REGION_BYTES + 3 * name.count_bytes()) {
        region_recorder::warn(Cause::Memory, 1);
        return None;
    }
    let Some(site) = region_recorder::define(Definition::named(&name.to_string_lossy())) else {
        region_recorder::enter(Key::UNDEFINED);
        return None;
    };
    loop {
        match known(name) {
            Ok(site) => return Some(site),
            Err(free) => _ = BY_NAME.get_or_insert_with(free, || (name.to_owned(), site)),
        }
    }
}
