//! Storage for the long arrays of a layout.

use std::ops::{Deref, DerefMut, Range};

pub(super) const CACHE_LINE: usize = 64;

/// A slice that starts on a cache line and, when large, lies on huge pages.
pub(crate) struct Buffer<T> {
    storage: Vec<T>,
    used: Range<usize>,
}

impl<T: Copy + Default> Buffer<T> {
    /// Fresh pages stay untouched, so they land on the NUMA node of the thread that fills them.
    pub(crate) fn zeroed(len: usize) -> Self {
        // One spare line is for the alignment, the other for `extend_by_few`.
        let line = CACHE_LINE / size_of::<T>();
        let storage = vec![T::default(); len + 2 * line];
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&storage);
        let start = storage.as_ptr().align_offset(CACHE_LINE).min(line);
        Self { storage, used: start..start + len }
    }

    /// Empty, with room that costs no memory until it is used.
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let mut buffer = Self::zeroed(capacity);
        buffer.used.end = buffer.used.start;
        buffer
    }

    /// Appends the first `count` items, at most four.
    #[inline]
    pub(super) fn extend_by_few(&mut self, items: &[T], count: usize) {
        let room = &mut self.storage[self.used.end..];
        match items.first_chunk::<4>() {
            // A copy of fixed length is one instruction, where any other is a call.
            Some(four) => room[..4].copy_from_slice(four),
            None => room[..count].copy_from_slice(&items[..count]),
        }
        self.used.end += count;
    }

    pub(crate) fn copy_of(items: &[T]) -> Self {
        let mut buffer = Self::zeroed(items.len());
        buffer.copy_from_slice(items);
        buffer
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.storage[self.used.clone()]
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.used.clone()]
    }
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(items: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = items.as_ptr().cast::<u8>().align_offset(HUGE_PAGE);
    let len = size_of_val(items).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies within `items`, and this advice changes no contents.
        unsafe {
            let start = items.as_ptr().byte_add(skipped).cast_mut();
            libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE);
        }
    }
}
