//! The one error type, simple enough to send to the other ranks.

use std::fmt;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong. A collective call returns the same error on every rank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// Boxed, so that a result on an exchange's path fits in a register.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    cause: String,
    remedy: Option<String>,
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
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), remedy: None }))
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub(crate) fn device(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    pub(crate) fn with_remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message without its [remedy](Self::remedy).
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What would mend a fault in the node's set-up, where that is known. The message ends with it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause())?;
        self.remedy().map_or(Ok(()), |remedy| write!(f, "; {remedy}"))
    }
}

impl std::error::Error for Error {}
