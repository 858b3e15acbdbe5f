//! NVTX's pushed ranges. Its header loads the tool that `NVTX_INJECTION64_PATH` names, and lets that
//! fill in its tables of functions. The numbers and layouts are those of `nvtxTypes.h` and `nvToolsExt.h`.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::sync::Mutex;

use super::Ranges;
use crate::host::lock;
use crate::host::regions::NamedRegions;
use crate::own_regions::text;

static REGIONS: NamedRegions = NamedRegions::new("nvtx::");
/// A registered string's handle, and a domain's, is the address of its text here.
static STRINGS: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());

thread_local!(static RANGES: Ranges = const { Ranges::new(Vec::new()) });

#[repr(C)]
struct Callbacks {
    size: usize,
    get_module: unsafe extern "C" fn(c_int, *mut *const *mut usize, *mut c_uint) -> c_int,
}

/// `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    other: [u64; 4],
    message_type: i32,
    message: *const c_void,
}

/// # Safety
/// NVTX's header calls it, with its own function.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    get_export_table: unsafe extern "C" fn(u32) -> *const Callbacks,
) -> c_int {
    const CALLBACKS: u32 = 1;
    const CORE: c_int = 1;
    const WITH_DOMAINS: c_int = 5;
    let functions = [
        (CORE, 8, push_attributes as *const ()),
        (CORE, 9, push_text as *const ()),
        (CORE, 10, push_wide as *const ()),
        (CORE, 11, pop as *const ()),
        (WITH_DOMAINS, 4, push_in_domain as *const ()),
        (WITH_DOMAINS, 5, pop as *const ()),
        (WITH_DOMAINS, 10, register_string as *const ()),
        (WITH_DOMAINS, 12, keep as *const ()),
    ];
    // SAFETY: each table has `count` places, which are null or point to a function's pointer.
    unsafe {
        let Some(callbacks) = get_export_table(CALLBACKS).as_ref() else { return 0 };
        for (module, number, function) in functions {
            let (mut table, mut count) = (std::ptr::null(), 0);
            if (callbacks.get_module)(module, &mut table, &mut count) != 0
                && number < count as usize
                && let Some(place) = table.add(number).read().as_mut()
            {
                *place = function as usize;
            }
        }
    }
    1
}

fn push(name: Option<&[u8]>) -> c_int {
    super::push(&RANGES, name.and_then(|name| REGIONS.enter(name))) as c_int
}

extern "C" fn pop() -> c_int {
    super::pop(&RANGES).map_or(-1, |depth| depth as c_int)
}

unsafe extern "C" fn push_text(name: *const c_char) -> c_int {
    // SAFETY: the program passes a C string.
    push(unsafe { text(name) }.map(CStr::to_bytes))
}

unsafe extern "C" fn push_wide(name: *const libc::wchar_t) -> c_int {
    if name.is_null() {
        return push(None);
    }
    // SAFETY: the program passes a wide string, whose characters have 32 bits on Linux.
    let wide = unsafe { std::slice::from_raw_parts(name.cast::<u32>(), libc::wcslen(name)) };
    push(Some(String::from_iter(wide.iter().filter_map(|&it| char::from_u32(it))).as_bytes()))
}

unsafe extern "C" fn push_attributes(attributes: *const Attributes) -> c_int {
    const ASCII: i32 = 1;
    const UNICODE: i32 = 2;
    const REGISTERED: i32 = 3;
    // SAFETY: the message is of the type that the attributes state.
    unsafe {
        match attributes.as_ref() {
            Some(Attributes { message_type: ASCII | REGISTERED, message, .. }) => {
                push_text(message.cast())
            }
            Some(Attributes { message_type: UNICODE, message, .. }) => push_wide(message.cast()),
            _ => push(None),
        }
    }
}

unsafe extern "C" fn push_in_domain(
    _domain: *const c_void,
    attributes: *const Attributes,
) -> c_int {
    // SAFETY: they are the program's attributes.
    unsafe { push_attributes(attributes) }
}

unsafe extern "C" fn register_string(
    _domain: *const c_void,
    string: *const c_char,
) -> *const c_char {
    // SAFETY: the program passes a C string.
    unsafe { keep(string) }
}

unsafe extern "C" fn keep(string: *const c_char) -> *const c_char {
    // SAFETY: the program passes a C string.
    let string = unsafe { text(string) }.unwrap_or_default();
    let mut strings = lock(&STRINGS);
    if !strings.contains(string) {
        strings.insert(string.to_owned());
    }
    strings.get(string).map_or(std::ptr::null(), |kept| kept.as_ptr())
}
