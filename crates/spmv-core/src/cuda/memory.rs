//! Device memory, pinned host memory, and copies between them.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use cudarc::driver::sys::CUresult;

use super::context::Context;
use super::driver::{check, cuda, driver};
use super::pointer::{Memory, expect_on_device};
use super::stream::{Event, Stream};
use crate::error::{Error, Result};

/// A place in device memory, as a kernel takes it.
pub(crate) type Address = u64;

/// Plain data in device memory. Ours comes from `cuMemAlloc`, which CUDA IPC can export.
pub(crate) struct DeviceArray<T> {
    context: Context,
    address: Address,
    len: usize,
    is_borrowed: bool,
    element: PhantomData<T>,
}

impl<T: Copy> DeviceArray<T> {
    pub(crate) fn uninit(context: &Context, len: usize) -> Result<Self> {
        let _entered = context.enter()?;
        let (mut address, bytes) = (0, (len * size_of::<T>()).max(1));
        // SAFETY: the call only writes its result.
        match unsafe { (driver().cuMemAlloc_v2)(&mut address, bytes) } {
            status if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32 => {
                return Err(out_of_memory(context, bytes));
            }
            status => check("cuMemAlloc", status)?,
        }
        Ok(Self {
            context: context.clone(),
            address,
            len,
            is_borrowed: false,
            element: PhantomData,
        })
    }

    /// # Safety
    /// The memory must hold `len` elements, and outlive this and the work that is queued on it.
    pub(crate) unsafe fn borrowed(context: &Context, address: Address, len: usize) -> Self {
        Self { context: context.clone(), address, len, is_borrowed: true, element: PhantomData }
    }

    pub(crate) fn new(context: &Context, values: &[T]) -> Result<Self> {
        let mut array = Self::uninit(context, values.len())?;
        array.write(values)?;
        Ok(array)
    }

    /// Copies after the compute stream's work so far, and waits.
    pub(crate) fn write(&mut self, values: &[T]) -> Result<()> {
        assert_eq!(values.len(), self.len, "the lengths differ");
        let _entered = self.context.enter()?;
        // SAFETY: both have the same length, and outlive the wait.
        unsafe { copy_to_device(self.context.compute(), values, self.address) }?;
        self.context.compute().synchronize()
    }

    /// Copies after the compute stream's work so far, and waits.
    pub(crate) fn read(&self, values: &mut [T]) -> Result<()> {
        assert_eq!(values.len(), self.len, "the lengths differ");
        let _entered = self.context.enter()?;
        // SAFETY: both have the same length, and outlive the wait.
        unsafe { copy_to_host(self.context.compute(), self.address, values) }?;
        self.context.compute().synchronize()
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<T>>
    where
        T: Default,
    {
        let mut values = vec![T::default(); self.len];
        self.read(&mut values)?;
        Ok(values)
    }

    /// Fails for memory of the program's that this device's kernels cannot use.
    pub(crate) fn expect_reachable(&self) -> Result<()> {
        if self.is_borrowed && self.len > 0 {
            expect_on_device(&self.context, self.address)?;
        }
        Ok(())
    }

    pub(crate) fn address(&self) -> Address {
        self.address
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }
}

impl<T> Drop for DeviceArray<T> {
    fn drop(&mut self) {
        if !self.is_borrowed {
            // SAFETY: no queued work is left to use it.
            self.context.when_idle(|| unsafe { (driver().cuMemFree_v2)(self.address) });
        }
    }
}

fn out_of_memory(context: &Context, wanted: usize) -> Error {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the call only writes its results.
    unsafe { (driver().cuMemGetInfo_v2)(&mut free, &mut total) };
    let [wanted, free, total] = [wanted, free, total].map(|bytes| bytes as f64 / 1e6);
    Error::device(format!(
        "too little device memory on {}: {wanted:.1} MB more is needed, and {free:.1} of \
         {total:.1} MB is free; use more GPUs, or a format with less padding",
        context.identity().name
    ))
}

/// Host memory that the GPU copies to and from without the host's help. Not write-combined.
pub(crate) struct PinnedArray {
    context: Context,
    values: *mut [f64],
}

impl PinnedArray {
    /// Filled with NaN, so that a value that never arrives shows in y.
    pub(crate) fn new(context: &Context, len: usize) -> Result<Self> {
        let _entered = context.enter()?;
        let mut place = ptr::null_mut();
        // SAFETY: the allocation holds `len` values.
        unsafe {
            cuda!(cuMemHostAlloc(&mut place, len.max(1) * size_of::<f64>(), 0))?;
            (0..len).for_each(|index| place.cast::<f64>().add(index).write(f64::NAN));
        }
        Ok(Self {
            context: context.clone(),
            values: ptr::slice_from_raw_parts_mut(place.cast(), len),
        })
    }

    pub(crate) fn as_ptr(&self) -> *mut [f64] {
        self.values
    }
}

impl Drop for PinnedArray {
    fn drop(&mut self) {
        // SAFETY: no queued copy is left to use it.
        self.context.when_idle(|| unsafe { (driver().cuMemFreeHost)(self.values.cast()) });
    }
}

/// Someone else's host memory, pinned until this is dropped.
pub(crate) struct Registration {
    context: Context,
    start: *mut c_void,
}

impl Registration {
    /// Nothing if all of `memory` is pinned already, as UCX leaves the windows that it allocates.
    /// Unpinning it is then its owner's business too.
    ///
    /// # Safety
    /// `memory` must not be empty, and must stay mapped until this is dropped.
    pub(crate) unsafe fn new(context: &Context, memory: *mut [f64]) -> Result<Option<Self>> {
        let _entered = context.enter()?;
        let (start, bytes) = (memory.cast::<c_void>(), memory.len() * size_of::<f64>());
        // SAFETY: the range is mapped, and stays so until it is unpinned.
        let status = unsafe { (driver().cuMemHostRegister_v2)(start, bytes, 0) };
        // The driver also says this of a range that only overlaps a pinned one.
        let is_taken = status == CUresult::CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED as u32;
        let is_pinned = |address| Memory::at(context, address as Address) == Ok(Memory::Pinned);
        if is_taken && is_pinned(start.addr()) && is_pinned(start.addr() + bytes - 1) {
            return Ok(None);
        }
        check("cuMemHostRegister", status)?;
        Ok(Some(Self { context: context.clone(), start }))
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: no queued copy is left to use it.
        self.context.when_idle(|| unsafe { (driver().cuMemHostUnregister)(self.start) });
    }
}

/// Bytes read plus written a second, in the best of a few copies far past the cache.
pub(crate) fn copy_bandwidth(context: &Context) -> Result<f64> {
    const COPIES: usize = 5;
    let bytes = 16 * context.identity().cache_bytes as usize;
    let (from, to) =
        (DeviceArray::<u8>::uninit(context, bytes)?, DeviceArray::<u8>::uninit(context, bytes)?);
    let (_entered, stream) = (context.enter()?, context.compute());
    let (before, after) = (Event::timed(stream)?, Event::timed(stream)?);
    // SAFETY: both arrays have that size, and dropping them waits.
    unsafe { cuda!(cuMemsetD8Async(from.address(), 0x5a, bytes, stream.handle())) }?;
    let mut best = u64::MAX;
    for _ in 0..COPIES {
        stream.record(&before)?;
        // SAFETY: as above.
        unsafe {
            cuda!(cuMemcpyDtoDAsync_v2(to.address(), from.address(), bytes, stream.handle()))
        }?;
        stream.record(&after)?;
        after.synchronize()?;
        best = best.min(before.nanoseconds_until(&after)?);
    }
    Ok(2e9 * bytes as f64 / best.max(1) as f64)
}

/// # Safety
/// `to` must have room for `from`, and both must be left alone until the stream has passed here.
pub(crate) unsafe fn copy_to_device<T>(
    stream: &Stream,
    from: *const [T],
    to: Address,
) -> Result<()> {
    match from.len() * size_of::<T>() {
        0 => Ok(()),
        // SAFETY: both sides hold that many bytes until the stream has passed here.
        bytes => unsafe { cuda!(cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream.handle())) },
    }
}

/// # Safety
/// `from` must hold enough for `to`, and both must be left alone until the stream has passed here.
pub(crate) unsafe fn copy_to_host<T>(stream: &Stream, from: Address, to: *mut [T]) -> Result<()> {
    match to.len() * size_of::<T>() {
        0 => Ok(()),
        // SAFETY: both sides hold that many bytes until the stream has passed here.
        bytes => unsafe { cuda!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream.handle())) },
    }
}
