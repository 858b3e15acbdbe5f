//! Finds an NVRTC that suits both the driver and the GPU, and compiles with it.

use std::ffi::{CStr, CString, c_char, c_int};
use std::{mem, ptr};

use cudarc::nvrtc::sys::{self, nvrtcProgram};

use super::driver::OLDEST_MAJOR;
use super::library::{functions, toolkit_paths};
use crate::error::{Error, Result};

functions! {
    struct Nvrtc like sys {
        nvrtcVersion(*mut c_int, *mut c_int);
        nvrtcGetNumSupportedArchs(*mut c_int);
        nvrtcGetSupportedArchs(*mut c_int);
        nvrtcCreateProgram(
            *mut nvrtcProgram, *const c_char, *const c_char, c_int, *const *const c_char,
            *const *const c_char,
        );
        nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char);
        nvrtcGetProgramLogSize(nvrtcProgram, *mut usize);
        nvrtcGetProgramLog(nvrtcProgram, *mut c_char);
        nvrtcGetCUBINSize(nvrtcProgram, *mut usize);
        nvrtcGetCUBIN(nvrtcProgram, *mut c_char);
        nvrtcDestroyProgram(*mut nvrtcProgram);
    }
}

impl Nvrtc {
    fn of_release(major: i32) -> Option<Self> {
        for file in toolkit_paths(&format!("libnvrtc.so.{major}")) {
            let Ok(nvrtc) = Self::load(&file) else { continue };
            // NVRTC opens its second library by the bare name, which finds one that is already
            // loaded. If that is missing here too, NVRTC says so when it compiles.
            let builtins = file.with_file_name(format!("libnvrtc-builtins.so.{}", nvrtc.version()));
            // SAFETY: NVIDIA's libraries may be loaded at any time.
            mem::forget(unsafe { libloading::Library::new(&builtins) });
            return Some(nvrtc);
        }
        None
    }

    /// Such as `13.0`.
    fn version(&self) -> String {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the call only writes its results.
        unsafe { (self.nvrtcVersion)(&mut major, &mut minor) };
        format!("{major}.{minor}")
    }

    /// Ascending.
    fn architectures(&self) -> Vec<i32> {
        let mut count = 0;
        // SAFETY: the list has the length that NVRTC gave.
        unsafe {
            (self.nvrtcGetNumSupportedArchs)(&mut count);
            let mut list = vec![0; count as usize];
            (self.nvrtcGetSupportedArchs)(list.as_mut_ptr());
            list
        }
    }
}

/// An NVRTC, and the architecture that it compiles for.
pub(crate) struct Compiler {
    nvrtc: Nvrtc,
    architecture: i32,
}

/// Machine code, and what the compiler printed.
pub(crate) struct Compiled {
    pub(crate) cubin: Vec<u8>,
    pub(crate) log: String,
}

impl Compiler {
    /// The newest that will do. Its machine code loads on an older driver of the same major
    /// version and on any newer one, but not on a driver of an earlier major version.
    pub(crate) fn find((major, minor): (i32, i32), architecture: i32) -> Result<Self> {
        if major < OLDEST_MAJOR {
            let cause = format!("the driver supports only CUDA {major}.{minor}");
            return Err(Error::device(cause).with_remedy("use a node with driver 525 or later"));
        }
        let mut unfit = None;
        for release in (OLDEST_MAJOR..=major).rev() {
            let Some(nvrtc) = Nvrtc::of_release(release) else { continue };
            let known = nvrtc.architectures();
            if known.contains(&architecture) {
                return Ok(Self { nvrtc, architecture });
            }
            let is_dropped = known.first().is_some_and(|&oldest| architecture < oldest);
            let wanted = if is_dropped { OLDEST_MAJOR } else { major };
            let cause =
                format!("NVRTC {release} cannot compile for this GPU, an sm_{architecture}");
            unfit.get_or_insert((cause, wanted));
        }
        let (cause, wanted) = unfit.unwrap_or_else(|| match Nvrtc::of_release(major + 1) {
            Some(_) => {
                let newer = major + 1;
                (format!("NVRTC {newer} is too new for this CUDA {major}.{minor} driver"), major)
            }
            None => ("NVRTC was not found".to_owned(), major),
        });
        let package = if wanted == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
        Err(Error::device(cause).with_remedy(format!(
            "load a recent CUDA {wanted} module, set CUDA_HOME, or `pip install {package}` and add the folder of \
             its libnvrtc.so.{wanted} to LD_LIBRARY_PATH"
        )))
    }

    pub(crate) fn compile(&self, source: &str, more_options: &[&CStr]) -> Result<Compiled> {
        let (nvrtc, architecture) = (&self.nvrtc, self.architecture);
        let [source, target] = [source, &format!("--gpu-architecture=sm_{architecture}")]
            .map(|text| CString::new(text).expect("our sources hold no NUL"));
        let options = [&[&target, c"--std=c++17"], more_options].concat();
        let options: Vec<_> = options.into_iter().map(CStr::as_ptr).collect();
        let (mut program, name, none) = (ptr::null_mut(), c"kernels.cu".as_ptr(), ptr::null());
        // SAFETY: each buffer has the size that NVRTC gave. It refuses a program that is null.
        let (status, compiled) = unsafe {
            (nvrtc.nvrtcCreateProgram)(&mut program, source.as_ptr(), name, 0, none, none);
            let status =
                (nvrtc.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
            let (mut log_size, mut cubin_size) = (0, 0);
            (nvrtc.nvrtcGetProgramLogSize)(program, &mut log_size);
            (nvrtc.nvrtcGetCUBINSize)(program, &mut cubin_size);
            let (mut log, mut cubin) = (vec![0_u8; log_size], vec![0_u8; cubin_size]);
            (nvrtc.nvrtcGetProgramLog)(program, log.as_mut_ptr().cast());
            (nvrtc.nvrtcGetCUBIN)(program, cubin.as_mut_ptr().cast());
            (nvrtc.nvrtcDestroyProgram)(&mut program);
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            (status, Compiled { cubin, log: log.into_owned() })
        };
        if status == sys::nvrtcResult::NVRTC_SUCCESS as u32 {
            return Ok(compiled);
        }
        Err(Error::device(format!(
            "NVRTC could not compile the kernels for sm_{architecture} (status {status}): {}",
            compiled.log.trim()
        )))
    }
}
