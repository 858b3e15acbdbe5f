//! The names that this library exports in MPI's place, and MPI's own functions behind them.

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::host::interposed::{Found, Interposed};
use crate::host::message;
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
    pub(crate) is_profiling_name: bool,
    real: Interposed,
    /// What to call where MPI lacks it: the extension's name, or the form with `int` counts.
    substitute: Option<Interposed>,
}

impl Symbol {
    pub(crate) const fn new(
        function: &'static Function,
        name: &'static CStr,
        substitute: Option<&'static CStr>,
        is_large: bool,
    ) -> Self {
        const WITNESS: &CStr = c"PMPI_Init";
        Self {
            function,
            is_large,
            is_profiling_name: name.to_bytes()[0] == b'P',
            real: Interposed::new(name, WITNESS),
            substitute: match substitute {
                Some(name) => Some(Interposed::new(name, WITNESS)),
                None => None,
            },
        }
    }

    /// The function that `caller` would have called without this library. A program that links a
    /// function weakly finds ours even where MPI has none, and is served by the substitute.
    #[inline(always)]
    pub(crate) fn next<const N: usize>(&self, caller: usize, counts: [Arg; N]) -> Option<Found> {
        if let Some(found) = self.real.next(caller) {
            return Some(found);
        }
        if self.is_large && !counts.iter().all(|count| count.fits_int()) {
            return None;
        }
        self.substitute.as_ref()?.next(caller)
    }

    #[cold]
    pub(crate) fn refuse(&self) -> c_int {
        static HAS_SAID: AtomicBool = AtomicBool::new(false);
        if !HAS_SAID.swap(true, Relaxed) {
            message::print(format_args!(
                "the program called {}, which its MPI library does not have, and is given an error.",
                self.real.name.to_string_lossy()
            ));
        }
        REFUSED
    }
}
