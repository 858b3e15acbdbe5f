//! Our few lines on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use job_env::Launcher;
use profile_format::Plain;

pub(crate) const NAME: &str = "mpi-record";

pub(crate) fn line(text: impl Display) -> String {
    format!("{NAME}: {}\n", Plain(text))
}

/// One write, so that the lines of several ranks do not mix.
pub(crate) fn print(text: impl Display) {
    let _ = io::stderr().write_all(line(text).as_bytes());
}

/// Whether this process speaks for the launch in what holds for all its ranks.
pub(crate) fn is_first_rank() -> bool {
    Launcher::detect().is_none_or(|launcher| launcher.rank().unwrap_or(0) == 0)
}

pub(crate) fn print_for_all(text: impl Display) {
    if is_first_rank() {
        print(text);
    }
}
