//! Calls into a peer's library, which is loaded at run time.

use std::ffi::c_void;

pub(crate) type Handle = *mut c_void;

/// Computes its second argument from its first.
pub(crate) type Work<'a> = Box<dyn FnMut(&[f64], &mut [f64]) + 'a>;

/// Calls a function, each argument with its C type. It is an error unless that returns 0.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr => $kind:ty),*)) => {{
        let function = $library.get::<unsafe extern "C" fn($($kind),*) -> i32>(stringify!($function));
        match function.expect(stringify!($function))($($argument),*) {
            0 => Ok(()),
            status => Err(format!("{} returned {status}", stringify!($function))),
        }
    }};
}

pub(crate) use call;
