//! The devices that this process sees, and what they say of themselves.

use std::ffi::{CStr, c_char};
use std::ptr;

use cudarc::driver::sys::{CUdevice, CUdevice_attribute as Attribute, CUuuid};

use super::driver::{self, cuda};
use crate::error::Result;

/// A visible device.
#[derive(Clone)]
pub(crate) struct Identity {
    pub(super) handle: CUdevice,
    pub(crate) ordinal: usize,
    pub(crate) name: String,
    pub(crate) pci_bus_id: String,
    /// Of the MIG instance, where it is one.
    pub(crate) uuid: u128,
    /// The compute capability as NVRTC writes it: 90 for 9.0.
    pub(super) architecture: i32,
    pub(crate) cache_bytes: u64,
    /// Whether kernels may use ordinary host memory, as on Grace Hopper.
    pub(super) reads_pageable_memory: bool,
}

/// By ordinal. None at all is an error.
pub(crate) fn visible() -> Result<Vec<Identity>> {
    (0..driver::start()?).map(Identity::of).collect()
}

/// The device that the program has made current on this thread, as `cudaSetDevice` does.
pub(crate) fn current_ordinal(visible: &[Identity]) -> Result<Option<usize>> {
    let (mut context, mut device) = (ptr::null_mut(), 0);
    // SAFETY: the calls only write their results.
    unsafe {
        cuda!(cuCtxGetCurrent(&mut context))?;
        if context.is_null() {
            return Ok(None);
        }
        cuda!(cuCtxGetDevice(&mut device))?;
    }
    Ok(visible.iter().position(|gpu| gpu.handle == device))
}

impl Identity {
    fn of(ordinal: usize) -> Result<Self> {
        let (mut handle, mut uuid) = (0, CUuuid { bytes: [0; 16] });
        // SAFETY: the calls only write their results, a text at most `len` bytes.
        unsafe {
            cuda!(cuDeviceGet(&mut handle, ordinal as i32))?;
            cuda!(cuDeviceGetUuid_v2(&mut uuid, handle))?;
            let attribute = |attribute| {
                let mut value = 0;
                cuda!(cuDeviceGetAttribute(&mut value, attribute, handle)).map(|()| value)
            };
            let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            Ok(Self {
                handle,
                ordinal,
                name: text(|place, len| cuda!(cuDeviceGetName(place, len, handle)))?,
                pci_bus_id: text(|place, len| cuda!(cuDeviceGetPCIBusId(place, len, handle)))?,
                uuid: u128::from_be_bytes(bytemuck::cast(uuid.bytes)),
                architecture: 10 * major + minor,
                cache_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as u64,
                reads_pageable_memory: attribute(
                    Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS,
                )? != 0,
            })
        }
    }

    pub(crate) fn is_emulated(&self) -> bool {
        self.name.starts_with("Emulated")
    }

    /// An instance is named like `NVIDIA A100-SXM4-40GB MIG 1g.5gb`.
    pub(crate) fn is_mig_instance(&self) -> bool {
        self.name.contains(" MIG ")
    }
}

fn text(fill: impl FnOnce(*mut c_char, i32) -> Result<()>) -> Result<String> {
    let mut bytes = [0_u8; 256];
    fill(bytes.as_mut_ptr().cast(), bytes.len() as i32 - 1)?;
    Ok(CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy().into_owned())
}
