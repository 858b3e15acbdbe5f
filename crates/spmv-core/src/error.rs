//! The one error type, simple enough to send to the other ranks.

use std::fmt;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. A collective call returns the same error on every rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or an argument is missing, malformed or too large.
    Input,
    /// The MPI library cannot do this backend, or the matrix does not suit this format.
    /// Another choice may work.
    Unsupported,
    /// CUDA is missing, out of memory, or failed.
    Device,
    /// An MPI call failed.
    Mpi,
}

impl ErrorKind {
    /// Every kind, in the order of its discriminant.
    pub(crate) const ALL: [Self; 4] = [Self::Input, Self::Unsupported, Self::Device, Self::Mpi];
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
