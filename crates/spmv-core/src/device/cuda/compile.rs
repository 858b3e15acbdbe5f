//! Compiles the kernels for the GPU at hand, with NVRTC.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::{result as nvrtc, sys};

use super::driver::{Kernel, failure};
use crate::Result;
use crate::format::gpu::SOURCES;

/// Machine code for `sm_<architecture>`. Unlike PTX, it loads on a driver older than the toolkit.
pub(super) fn cubin(architecture: i32) -> Result<Vec<u8>> {
    // SAFETY: loads NVIDIA's library, as every later call would.
    if !unsafe { sys::is_culib_present() } {
        return Err(failure(
            "NVRTC was not found: load your CUDA module, or add the folder of libnvrtc.so.12 or \
             libnvrtc.so.13 to LD_LIBRARY_PATH",
        ));
    }
    let block_threads = Kernel::BLOCK_THREADS;
    let source =
        format!("#define BLOCK_THREADS {block_threads}\n{SOURCES}{}", include_str!("pack.cu"));
    let source = CString::new(source).expect("kernel sources hold no NUL");
    let failed = |cause: &dyn std::fmt::Display| {
        failure(format!("NVRTC could not compile the kernels for sm_{architecture}: {cause}"))
    };
    let program =
        nvrtc::create_program(&source, Some(c"kernels.cu")).map_err(|error| failed(&error))?;
    let options = [format!("--gpu-architecture=sm_{architecture}"), "--std=c++17".to_owned()];
    // SAFETY: the program is live until the last call, and the buffer has the size that NVRTC gave.
    unsafe {
        let outcome = match nvrtc::compile_program(program, &options) {
            Ok(()) => machine_code(program).map_err(|error| failed(&error)),
            Err(_) => {
                let log = nvrtc::get_program_log(program).unwrap_or_else(|_| vec![0]);
                Err(failed(&CStr::from_ptr(log.as_ptr()).to_string_lossy().trim()))
            }
        };
        nvrtc::destroy_program(program).map_err(|error| failed(&error))?;
        outcome
    }
}

/// # Safety
/// `program` must be live and compiled.
unsafe fn machine_code(
    program: sys::nvrtcProgram,
) -> std::result::Result<Vec<u8>, nvrtc::NvrtcError> {
    let mut size = 0;
    // SAFETY: the buffer has the size that NVRTC gave.
    unsafe {
        sys::nvrtcGetCUBINSize(program, &mut size).result()?;
        let mut cubin = vec![0; size];
        sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
        Ok(cubin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nvrtc_compiles_every_kernel_for_ampere_and_hopper() {
        // SAFETY: loads NVIDIA's library.
        if !unsafe { sys::is_culib_present() } {
            return eprintln!("skipped: libnvrtc is not on the library path; scripts/test adds it");
        }
        for architecture in [80, 90] {
            assert!(cubin(architecture).unwrap().starts_with(b"\x7fELF"));
        }
        assert!(cubin(1).unwrap_err().to_string().contains("sm_1"));
    }
}
