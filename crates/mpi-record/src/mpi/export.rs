//! The names that this library exports in MPI's place, and MPI's own functions behind them.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

use crate::host::{loader, message};
use crate::mpi::function::Function;
use crate::mpi::library::abi::Arg;

/// Any code but zero is an error to a caller. This is `MPI_ERR_OTHER` in Open MPI.
const REFUSED: c_int = 16;

/// One spelling of a function, such as `PMPI_Send_c` or `mpi_send_f08_`.
#[derive(Debug)]
pub(crate) struct Symbol {
    pub(crate) function: &'static Function,
    /// Whether its counts are `MPI_Count` and not `int`.
    pub(crate) is_large: bool,
    /// Whether it is a `PMPI_` name, by which another tool passes a call on.
    pub(crate) is_shifted: bool,
    name: &'static CStr,
    substitute: Option<&'static CStr>,
    next: AtomicPtr<c_void>,
    next_substitute: AtomicPtr<c_void>,
}

impl Symbol {
    pub(crate) const fn new(
        function: &'static Function,
        name: &'static CStr,
        substitute: Option<&'static CStr>,
        is_large: bool,
    ) -> Self {
        Self {
            function,
            is_large,
            is_shifted: name.to_bytes()[0] == b'P',
            name,
            substitute,
            next: AtomicPtr::new(ptr::null_mut()),
            next_substitute: AtomicPtr::new(ptr::null_mut()),
        }
    }

    /// The function that the program would have called without this library.
    #[inline(always)]
    pub(crate) fn next<const N: usize>(&self, counts: [Arg; N]) -> Option<NonNull<c_void>> {
        NonNull::new(self.next.load(Acquire))
            .or_else(|| self.find(!self.is_large || counts.iter().all(|count| count.fits_int())))
    }

    /// A program that asks the loader whether MPI has a function is told yes, since we have it.
    /// The substitute serves it then: the extension's name, or the form with `int` counts.
    #[cold]
    fn find(&self, may_substitute: bool) -> Option<NonNull<c_void>> {
        let look_up = |name, cache: &AtomicPtr<c_void>| {
            loader::find_next(name).inspect(|found| cache.store(found.as_ptr(), Release))
        };
        let substitute = match NonNull::new(self.next_substitute.load(Acquire)) {
            Some(substitute) => substitute,
            None => match look_up(self.name, &self.next) {
                Some(next) => return Some(next),
                None => look_up(self.substitute?, &self.next_substitute)?,
            },
        };
        may_substitute.then_some(substitute)
    }

    #[cold]
    pub(crate) fn refuse(&self) -> c_int {
        static HAS_SAID: AtomicBool = AtomicBool::new(false);
        if !HAS_SAID.swap(true, Relaxed) {
            message::print(format_args!(
                "the program called {}, which its MPI library does not have, and is given an error.",
                self.name.to_string_lossy()
            ));
        }
        REFUSED
    }
}
