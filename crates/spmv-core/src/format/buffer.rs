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
        // The spare line is for the alignment.
        let line = CACHE_LINE / size_of::<T>();
        let storage = vec![T::default(); len + line];
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&storage);
        let start = storage.as_ptr().align_offset(CACHE_LINE).min(line);
        Self { storage, used: start..start + len }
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
