//! Device memory, pinned host memory, and copies between them.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use cudarc::driver::sys::{self, CUresult};

use super::Gpu;
use super::driver::{Stream, check, cuda, failure};
use crate::Result;

/// A place in device memory, as a kernel takes it.
pub(crate) type Address = u64;

/// Plain data in device memory. It comes from `cuMemAlloc`, which CUDA IPC can export.
pub(crate) struct DeviceArray<T> {
    gpu: Gpu,
    address: Address,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Copy> DeviceArray<T> {
    pub(crate) fn uninit(gpu: &Gpu, len: usize) -> Result<Self> {
        gpu.bind()?;
        let (mut address, bytes) = (0, (len * size_of::<T>()).max(1));
        // SAFETY: the call only writes its result.
        match unsafe { sys::cuMemAlloc_v2(&mut address, bytes) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Err(out_of_memory(gpu, bytes)),
            code => check("cuMemAlloc", code)?,
        }
        Ok(Self { gpu: gpu.clone(), address, len, element: PhantomData })
    }

    pub(crate) fn new(gpu: &Gpu, values: &[T]) -> Result<Self> {
        let mut array = Self::uninit(gpu, values.len())?;
        array.write(values)?;
        Ok(array)
    }

    /// Copies after the compute stream's work so far, and waits.
    pub(crate) fn write(&mut self, values: &[T]) -> Result<()> {
        assert_eq!(values.len(), self.len, "the lengths differ");
        self.gpu.bind()?;
        // SAFETY: both have the same length, and outlive the wait.
        unsafe { copy_to_device(self.gpu.compute(), values, self.address) }?;
        self.gpu.compute().synchronize()
    }

    /// Copies after the compute stream's work so far, and waits.
    pub(crate) fn read(&self, values: &mut [T]) -> Result<()> {
        assert_eq!(values.len(), self.len, "the lengths differ");
        self.gpu.bind()?;
        // SAFETY: both have the same length, and outlive the wait.
        unsafe { copy_to_host(self.gpu.compute(), self.address, values) }?;
        self.gpu.compute().synchronize()
    }

    pub(crate) fn to_vec(&self) -> Result<Vec<T>>
    where
        T: Default,
    {
        let mut values = vec![T::default(); self.len];
        self.read(&mut values)?;
        Ok(values)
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

    pub(crate) fn is_on(&self, gpu: &Gpu) -> bool {
        self.gpu.is(gpu)
    }
}

impl<T> Drop for DeviceArray<T> {
    fn drop(&mut self) {
        if self.gpu.bind().and_then(|()| self.gpu.synchronize()).is_ok() {
            // SAFETY: no queued work is left to use it.
            unsafe { sys::cuMemFree_v2(self.address) };
        }
    }
}

fn out_of_memory(gpu: &Gpu, wanted: usize) -> crate::Error {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the call only writes its results.
    unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) };
    let [wanted, free, total] = [wanted, free, total].map(|bytes| bytes as f64 / 1e6);
    failure(format!(
        "too little device memory on {}: {wanted:.1} MB more is needed, and {free:.1} of \
         {total:.1} MB is free; use more GPUs, or a format with less padding",
        gpu.name()
    ))
}

/// Host memory that the GPU copies to and from without the host's help. Not write-combined.
pub(super) struct PinnedArray {
    gpu: Gpu,
    values: *mut f64,
}

impl PinnedArray {
    /// Filled with NaN, so that a value that never arrives shows in y.
    pub(super) fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        gpu.bind()?;
        let mut place = ptr::null_mut();
        // SAFETY: the allocation holds `len` values.
        unsafe {
            cuda!(cuMemHostAlloc(&mut place, len.max(1) * size_of::<f64>(), 0))?;
            (0..len).for_each(|index| place.cast::<f64>().add(index).write(f64::NAN));
        }
        Ok(Self { gpu: gpu.clone(), values: place.cast() })
    }

    pub(super) fn as_ptr(&self) -> *mut f64 {
        self.values
    }
}

impl Drop for PinnedArray {
    fn drop(&mut self) {
        if self.gpu.synchronize().is_ok() {
            // SAFETY: no queued copy is left to use it.
            unsafe { sys::cuMemFreeHost(self.values.cast()) };
        }
    }
}

/// Someone else's host memory, pinned until this is dropped.
pub(super) struct Pin {
    gpu: Gpu,
    start: *mut c_void,
}

impl Pin {
    /// # Safety
    /// `memory` must stay mapped until this is dropped.
    pub(super) unsafe fn new(gpu: &Gpu, memory: *mut [f64]) -> Result<Self> {
        gpu.bind()?;
        // SAFETY: the caller's.
        unsafe { cuda!(cuMemHostRegister_v2(memory.cast(), memory.len() * size_of::<f64>(), 0)) }?;
        Ok(Self { gpu: gpu.clone(), start: memory.cast() })
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.gpu.synchronize().is_ok() {
            // SAFETY: no queued copy is left to use it.
            unsafe { sys::cuMemHostUnregister(self.start) };
        }
    }
}

/// # Safety
/// `to` must have room for `from`, and both must be left alone until the stream has passed here.
pub(super) unsafe fn copy_to_device<T>(
    stream: &Stream,
    from: *const [T],
    to: Address,
) -> Result<()> {
    match from.len() * size_of::<T>() {
        0 => Ok(()),
        // SAFETY: the caller's.
        bytes => unsafe { cuda!(cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream.handle())) },
    }
}

/// # Safety
/// `from` must hold enough for `to`, and both must be left alone until the stream has passed here.
pub(super) unsafe fn copy_to_host<T>(stream: &Stream, from: Address, to: *mut [T]) -> Result<()> {
    match to.len() * size_of::<T>() {
        0 => Ok(()),
        // SAFETY: the caller's.
        bytes => unsafe { cuda!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream.handle())) },
    }
}
