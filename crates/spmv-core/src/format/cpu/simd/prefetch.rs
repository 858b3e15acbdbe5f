//! Software prefetch.

use crate::format::buffer::CACHE_LINE;

/// Asks for the `count` items that a stream now at `position` will reach shortly.
#[inline(always)]
pub(crate) fn prefetch<T>(position: *const T, count: usize) {
    for line in 0..(count * size_of::<T>()).div_ceil(CACHE_LINE) {
        fetch_line::<true>(position.cast::<u8>().wrapping_add((8 + line) * CACHE_LINE));
    }
}

/// Like [`prefetch`], for a kernel that does little but wait for memory. Fetching into the second
/// cache level lets more lines be under way at once.
#[inline(always)]
pub(crate) fn prefetch_far<T>(position: *const T, count: usize) {
    prefetch_along::<T, false>(position, count);
}

/// [`prefetch_far`], for a stream that may run toward lower addresses.
#[inline(always)]
pub(crate) fn prefetch_along<T, const BACKWARD: bool>(position: *const T, count: usize) {
    const PAGE: usize = 4096;
    let ahead = |bytes: usize| match BACKWARD {
        true => position.cast::<u8>().wrapping_sub(bytes),
        false => position.cast::<u8>().wrapping_add(bytes),
    };
    for line in 0..(count * size_of::<T>()).div_ceil(CACHE_LINE) {
        fetch_line::<false>(ahead((20 + line) * CACHE_LINE));
    }
    // Once a page, touch a much later one, so that its address is translated in good time.
    if position.addr() % PAGE < count * size_of::<T>() {
        fetch_line::<false>(ahead(8 * PAGE));
    }
}

/// Asks for one line, into the first or the second cache level. Any address will do.
#[inline(always)]
pub(crate) fn fetch_line<const FIRST_LEVEL: bool>(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FIRST_LEVEL {
            _mm_prefetch::<_MM_HINT_T0>(_address.cast());
        } else {
            _mm_prefetch::<_MM_HINT_T1>(_address.cast());
        }
    }
}
