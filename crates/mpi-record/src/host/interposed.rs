//! The definition that a call would have reached, had we not exported its name.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use region_recorder::Table;

use super::loader::{self, Object};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Found {
    pub(crate) address: NonNull<c_void>,
    /// Whether another kind of library defines it, as sequential MUMPS defines some of MPI's names.
    pub(crate) is_stand_in: bool,
}

#[derive(Debug)]
pub(crate) struct Interposed {
    pub(crate) name: &'static CStr,
    /// A name that the real library has, and no stand-in.
    witness: &'static CStr,
    /// The real definition, once it is known to be the same for every caller.
    for_all: AtomicPtr<c_void>,
    by_caller: Table<Option<(usize, bool)>>,
}

impl Interposed {
    pub(crate) const fn new(name: &'static CStr, witness: &'static CStr) -> Self {
        Self { name, witness, for_all: AtomicPtr::new(ptr::null_mut()), by_caller: Table::new() }
    }

    /// For the call that returns to `caller`.
    #[inline(always)]
    pub(crate) fn next(&self, caller: usize) -> Option<Found> {
        match NonNull::new(self.for_all.load(Acquire)) {
            Some(address) => Some(Found { address, is_stand_in: false }),
            None => self.next_for(caller),
        }
    }

    #[inline(never)]
    fn next_for(&self, caller: usize) -> Option<Found> {
        // Addresses have 48 bits, and another library may lie at this one after an unload.
        let key = caller as u64 ^ loader::unloads() << 48;
        let (address, is_stand_in) = match self.by_caller.get(key) {
            Some(&known) => known?,
            None => {
                // Not under the table's lock, since this takes the loader's.
                let found = self.look_up(caller);
                (*self.by_caller.get_or_insert_with(key, || found))?
            }
        };
        Some(Found { address: NonNull::new(address as *mut c_void)?, is_stand_in })
    }

    /// As the loader does: among the global libraries, and then among the caller's own. A tail call
    /// hides the caller, so at last any library will do.
    #[cold]
    fn look_up(&self, caller: usize) -> Option<(usize, bool)> {
        let global = loader::find_in(libc::RTLD_NEXT, self.name);
        let local = || Object::at(caller)?.find(self.name);
        let address = global.or_else(local).or_else(|| loader::find_in_any(self.name))?;
        let library = Object::at(address.addr().get())?;
        let is_stand_in = library.find(self.witness).is_none();
        if !is_stand_in {
            // The handle is never closed, so the address stays good.
            library.open();
            if global.is_some() {
                self.for_all.store(address.as_ptr(), Release);
            }
        }
        Some((address.addr().get(), is_stand_in))
    }
}

/// Stands in for a library's function whose arguments are integers and pointers.
///
/// `body` runs with `next` as the real function. As for MPI's functions, a few instructions put the
/// return address in a floating-point register, which leaves every argument in its place.
macro_rules! interpose {
    (in $witness:literal, fn $name:ident($($argument:ident: $type:ty),*) with $next:ident $body:block) => {
        #[allow(non_snake_case, reason = "it is the library's name")]
        mod $name {
            use std::ffi::{CStr, c_int, c_void};
            use std::ptr::NonNull;

            use super::*;
            use $crate::host::interposed::Interposed;

            const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => c"",
            };
            static REAL: Interposed = Interposed::new(NAME, $witness);

            unsafe extern "C-unwind" fn wrapper(caller: f64, $($argument: $type),*) -> c_int {
                type Real = unsafe extern "C-unwind" fn($($type),*) -> c_int;
                // Only a weak reference can have led here without a definition.
                let Some(found) = REAL.next(caller.to_bits() as usize) else { return 0 };
                // SAFETY: the library's function has the signature that it is wrapped with.
                let $next = || unsafe { std::mem::transmute::<NonNull<c_void>, Real>(found.address)($($argument),*) };
                if found.is_stand_in { $next() } else { $body }
            }

            #[cfg(target_arch = "x86_64")]
            $crate::host::interposed::export!($name, wrapper, "movq xmm0, [rsp]", "jmp {wrapper}");
            #[cfg(target_arch = "aarch64")]
            $crate::host::interposed::export!($name, wrapper, "fmov d0, x30", "b {wrapper}");
        }
    };
}

/// Under the hidden version that the build script explains.
macro_rules! export {
    ($name:ident, $wrapper:ident, $($instruction:literal),*) => {
        std::arch::global_asm!(
            concat!(".globl private_", stringify!($name)),
            concat!(".type private_", stringify!($name), ", %function"),
            concat!("private_", stringify!($name), ":"),
            $($instruction,)*
            concat!(".symver private_", stringify!($name), ", ", stringify!($name), "@HALOSCOPE"),
            wrapper = sym $wrapper,
        );
    };
}

pub(crate) use {export, interpose};
