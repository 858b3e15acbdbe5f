//! Tells what a file is from its first bytes.

use super::errors::{at_line, quoted};
use super::harwell_boeing::is_harwell_boeing;
use super::lines::BYTE_ORDER_MARK;
use crate::error::{Error, Result};

/// Starts a binary matrix. Its odd bytes show at once if the file was ever treated as text.
pub(super) const MAGIC: [u8; 8] = *b"\x89HALO\r\n\x1a";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileFormat {
    Market,
    HarwellBoeing,
    Binary,
}

/// What users give by mistake: how it starts, and what to tell them.
const MISTAKES: [(&[u8], &str); 8] = [
    (b"<", "an HTML or XML page, not a matrix; the download probably failed"),
    (b"version https://git-lfs", "a Git LFS pointer, not a matrix; run `git lfs pull`"),
    (b"MATLAB", "a MATLAB file; download the Matrix Market or Rutherford-Boeing form"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"BZh", "compressed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
    (b"\x1f\x9d", "compressed with `compress`; unpack it first"),
];

impl FileFormat {
    pub(super) fn of(head: &[u8]) -> Result<Self> {
        if head.starts_with(&MAGIC) {
            return Ok(Self::Binary);
        }
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii();
        // A title is free text, so it may start like anything below.
        if is_harwell_boeing(head) && !text.starts_with(b"%%") {
            return Ok(Self::HarwellBoeing);
        }
        if text.starts_with(b"%") {
            return Ok(Self::Market);
        }
        if let Some((_, what)) = MISTAKES.iter().find(|(start, _)| text.starts_with(start)) {
            return Err(at_line(1, format_args!("this is {what}")));
        }
        match text.split(|&byte| byte == b'\n').next() {
            Some([]) | None => Err(Error::input("the file is empty")),
            Some(line) => Err(at_line(
                1,
                format_args!(
                    "{} starts neither a %%MatrixMarket banner nor a Harwell-Boeing header",
                    quoted(line)
                ),
            )),
        }
    }
}
