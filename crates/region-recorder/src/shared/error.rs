//! Why a recording could not start or be saved.

use std::io;
use std::path::PathBuf;

use profile_format::{Plain, filter};

/// Why a recording could not start or be saved. The message is one line and names the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A variable's value makes no sense.
    #[error("{name}={value:?} makes no sense: expected {expected}")]
    #[non_exhaustive]
    Variable {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What it could be.
        expected: &'static str,
    },
    /// The filter is missing or invalid.
    #[error("the filter {} ({variable}): {cause}", Plain(path.display()))]
    #[non_exhaustive]
    Filter {
        /// The variable that names it.
        variable: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong.
        cause: filter::Error,
    },
    /// The rank is not below the number of ranks.
    #[error("a launch of {ranks} ranks has no rank {rank}")]
    #[non_exhaustive]
    Rank {
        /// The rank.
        rank: u32,
        /// The number of ranks.
        ranks: u32,
    },
    /// Results cannot be written.
    #[error("cannot write results to {}: {cause}", Plain(path.display()))]
    #[non_exhaustive]
    Results {
        /// The folder.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The thread that saves results could not be started.
    #[error("cannot start the thread that saves the recording: {0}")]
    Thread(io::Error),
    /// This process has made a recording already.
    #[error("a process can make only one recording")]
    SecondRecording,
    /// The program has a global subscriber already.
    #[error("the program has a tracing subscriber already: add tracing_regions::layer() to it")]
    SecondSubscriber,
    /// The recorder of a preloaded library, which records for this program, has refused.
    #[error("{0}")]
    Host(String),
}
