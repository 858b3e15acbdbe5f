//! Words for what is wrong with a file.

use std::fmt::Display;
use std::io;

use crate::error::Error;

pub(super) const COMPLEX: &str = "complex values are not supported, only real ones";
pub(super) const SHORT_HEADER: &str = "truncated: the file ends within its header";

pub(super) fn at_line(line: u64, cause: impl Display) -> Error {
    Error::input(format!("line {line}: {cause}"))
}

pub(super) fn unreadable(cause: io::Error) -> Error {
    Error::input(format!("cannot be read: {cause}"))
}

/// Whether bytes are no text in any encoding that leaves ASCII as it is.
pub(super) fn is_binary(bytes: &[u8]) -> bool {
    // Text may hold a terminal's escapes, and a stray control character.
    let is_odd = |byte: &&u8| byte.is_ascii_control() && !b"\t\n\x0c\r\x1b".contains(byte);
    bytes.contains(&0) || bytes.iter().filter(is_odd).count() > 1
}

/// The error, said of a file.
pub(super) fn in_file(name: impl Display, error: &Error) -> Error {
    Error::new(error.kind(), format!("{name}: {error}"))
}

/// The start of some text from a file, made safe for a terminal.
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let text = text.trim_ascii();
    if is_binary(text) {
        return "(binary data)".to_owned();
    }
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    format!("{shown:?}{}", if text.len() > SHOWN { "..." } else { "" })
}
