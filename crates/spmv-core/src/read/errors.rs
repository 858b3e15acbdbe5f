//! Words for what is wrong with a file.

use std::fmt::Display;
use std::io;

use crate::error::Error;

pub(super) fn at_line(line: u64, cause: impl Display) -> Error {
    Error::input(format!("line {line}: {cause}"))
}

pub(super) fn unreadable(cause: io::Error) -> Error {
    Error::input(format!("cannot be read: {cause}"))
}

/// The start of some text from a file, made safe for a terminal.
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let text = text.trim_ascii();
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "..." } else { "" })
}
