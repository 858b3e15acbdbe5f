//! Loads NVIDIA's libraries by their versioned names.
//!
//! cudarc's loader is passed over, because it tries the unversioned name first, which finds the
//! toolkit's stubs, and it takes the newest NVRTC whatever the driver is.

use std::env;
use std::path::PathBuf;

/// Where a library of the CUDA toolkit may be, in the order to try. The first is the bare name,
/// which the loader looks up on the library path.
pub(super) fn toolkit_paths(name: &str) -> [PathBuf; 3] {
    let home = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
    [name.into(), home.join("lib64").join(name), home.join("lib").join(name)]
}

/// Declares a struct of a library's functions, and `load`, which looks them all up. The compiler
/// checks each list of parameters against cudarc's bindings, which come from NVIDIA's headers.
/// Status codes stay numbers, since a later library may return one that the bindings lack.
macro_rules! functions {
    (
        $(#[$about:meta])*
        $visibility:vis struct $name:ident like $bindings:ident {
            $($function:ident $(as $symbol:literal)? ($($parameter:ty),* $(,)?);)+
        }
    ) => {
        $(#[$about])*
        #[allow(non_snake_case)]
        $visibility struct $name {
            $($visibility $function: unsafe extern "C" fn($($parameter),*) -> u32,)+
        }

        impl $name {
            /// The library stays loaded for the life of the process.
            fn load(file: &std::path::Path) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: NVIDIA's libraries may be loaded at any time, and the types are checked.
                unsafe {
                    let library = std::mem::ManuallyDrop::new(libloading::Library::new(file)?);
                    Ok(Self {$(
                        $function: {
                            let _: unsafe fn($($parameter),*) -> _ = $bindings::$function;
                            *library.get([$($symbol,)? stringify!($function)][0])?
                        },
                    )+})
                }
            }
        }
    };
}

pub(super) use functions;
