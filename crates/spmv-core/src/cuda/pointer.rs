//! What kind of memory an address of the program's lies in.

use std::ffi::c_void;

use cudarc::driver::sys::{CUmemorytype, CUpointer_attribute as Attribute};

use super::context::Context;
use super::driver::cuda;
use super::memory::Address;
use crate::error::{Error, Result};

#[derive(PartialEq)]
pub(super) enum Memory {
    /// Of the GPU with this ordinal.
    Device(usize),
    /// From `cudaMallocManaged`. It moves to whoever touches it.
    Managed,
    Pinned,
    /// Ordinary host memory, of which the driver knows nothing.
    Pageable,
}

impl Memory {
    pub(super) fn at(context: &Context, address: Address) -> Result<Self> {
        let _entered = context.enter()?;
        let mut asked = [
            Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            Attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        ];
        let mut answers = [0_u32; 3];
        let mut places = answers.each_mut().map(|answer| (&raw mut *answer).cast::<c_void>());
        // SAFETY: none of these attributes is wider than an int.
        unsafe {
            cuda!(cuPointerGetAttributes(3, asked.as_mut_ptr(), places.as_mut_ptr(), address))
        }?;
        let [kind, is_managed, ordinal] = answers;
        Ok(if is_managed != 0 {
            Self::Managed
        } else if kind == CUmemorytype::CU_MEMORYTYPE_DEVICE as u32 {
            Self::Device(ordinal as usize)
        } else if kind == CUmemorytype::CU_MEMORYTYPE_HOST as u32 {
            Self::Pinned
        } else {
            Self::Pageable
        })
    }
}

/// A kernel that touches memory out of its reach breaks the context for good, for the program too.
pub(crate) fn expect_on_device(context: &Context, address: Address) -> Result<()> {
    let gpu = context.identity();
    match Memory::at(context, address)? {
        Memory::Device(other) if other != gpu.ordinal => Err(Error::input(format!(
            "the vector is in the memory of GPU {other}, and the matrix is on GPU {}",
            gpu.ordinal
        ))),
        Memory::Pageable if !gpu.reads_pageable_memory => Err(Error::input(format!(
            "the vector is in host memory, which GPU {} cannot reach",
            gpu.ordinal
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn is_device_memory(context: &Context, address: Address) -> Result<bool> {
    Ok(matches!(Memory::at(context, address)?, Memory::Device(_)))
}
