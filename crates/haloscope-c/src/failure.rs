//! The codes and messages of calls that fail.

use std::any::Any;
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};

use mpi::topology::SimpleCommunicator;
use spmv_core::ErrorKind;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

const SUCCESS: c_int = 0;

/// As numbered in `haloscope.h`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Code(u8);

impl Code {
    pub(crate) const ARGUMENT: Self = Self(1);
    pub(crate) const OPTIONS: Self = Self(2);
    const UNSUPPORTED: Self = Self(3);
    const DEVICE: Self = Self(4);
    pub(crate) const MPI: Self = Self(5);
    pub(crate) const INTERNAL: Self = Self(6);

    pub(crate) fn because(self, message: impl Into<String>) -> Failure {
        Failure { code: self, message: message.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) message: String,
}

impl From<spmv_core::Error> for Failure {
    fn from(error: spmv_core::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Input => Code::ARGUMENT,
            ErrorKind::Unsupported => Code::UNSUPPORTED,
            ErrorKind::Device => Code::DEVICE,
            ErrorKind::Mpi => Code::MPI,
            _ => Code::INTERNAL,
        };
        code.because(error.to_string())
    }
}

/// Turns any rank's failure into every rank's. Collective.
pub(crate) fn agree<T>(ranks: &SimpleCommunicator, own: Result<T>) -> Result<T> {
    let encoded = own.as_ref().err().map(|failure| (failure.code.0, failure.message.clone()));
    match spmv_core::first_failure(ranks, encoded) {
        Some((code, message)) => Err(Code(code).because(message)),
        None => own,
    }
}

thread_local! {
    static LAST_MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function, and returns its code. No panic leaves it.
pub(crate) fn status_of(function: &str, body: impl FnOnce() -> Result<()>) -> c_int {
    spmv_core::never_exit_on_panic();
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let Err(Failure { code, message }) = outcome.unwrap_or_else(|it| Err(panicked(&*it))) else {
        return SUCCESS;
    };
    let message = CString::new(format!("{function}: {message}")).unwrap_or_default();
    // In an exit handler the thread's storage may be gone.
    _ = LAST_MESSAGE.try_with(|last| last.replace(message));
    code.0.into()
}

fn panicked(payload: &(dyn Any + Send)) -> Failure {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no cause is known");
    Code::INTERNAL.because(format!("a fault in Haloscope itself: {text}"))
}

/// Valid until this thread's next failure.
pub(crate) fn last_message() -> *const c_char {
    LAST_MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::thread;

    use super::*;

    fn message() -> String {
        // SAFETY: it is copied before the next failure.
        unsafe { CStr::from_ptr(last_message()) }.to_string_lossy().into_owned()
    }

    #[test]
    fn a_panic_becomes_a_code_and_a_message_of_its_thread_alone() {
        assert_eq!(status_of("f", || panic!("{} went wrong", "this".to_owned())), 6);
        assert_eq!(status_of("g", || Ok(())), 0);
        assert_eq!(message(), "f: a fault in Haloscope itself: this went wrong");
        assert_eq!(thread::spawn(message).join().unwrap(), "");
    }
}
