//! Why a filter could not be read.

use std::io;

pub(super) const MAX_MIB: u64 = 64;

/// Why a filter could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is far larger than any filter.
    #[error("a filter may be {MAX_MIB} MiB at most")]
    TooLarge,
    /// The text breaks the language's rules.
    #[error("line {line}: {cause}")]
    Syntax {
        /// The line, from 1.
        line: u32,
        /// What is wrong there.
        cause: String,
    },
}
