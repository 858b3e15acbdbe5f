//! Tells what a file is from its first bytes.

use super::amgx_binary::AMGX_MAGIC;
use super::arrays::NumberType;
use super::errors::{at_line, quoted};
use super::harwell_boeing::is_harwell_boeing;
use super::hypre::is_hypre;
use super::lines::BYTE_ORDER_MARK;
use super::npz::ZIP_MAGIC;
use super::{petsc, unread};
use crate::error::{Error, Result};

/// Starts a binary matrix. Its odd bytes show at once if the file was ever treated as text.
pub(super) const MAGIC: [u8; 8] = *b"\x89HALO\r\n\x1a";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileFormat {
    Market,
    HarwellBoeing,
    Binary,
    /// With the type of its integers.
    Petsc(NumberType),
    Hypre,
    Npz,
    AmgxBinary,
}

impl FileFormat {
    pub(super) fn of(head: &[u8]) -> Result<Self> {
        let marks =
            [(&MAGIC[..], Self::Binary), (ZIP_MAGIC, Self::Npz), (AMGX_MAGIC, Self::AmgxBinary)];
        let marked = marks.into_iter().find(|(mark, _)| head.starts_with(mark)).map(|it| it.1);
        if let Some(format) = marked.or(petsc::integer_type(head).map(Self::Petsc)) {
            return Ok(format);
        }
        let text = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii();
        // A title is free text, so it may start like anything below.
        if is_harwell_boeing(head) && !text.starts_with(b"%%") {
            return Ok(Self::HarwellBoeing);
        }
        let this_is = |what| Err(at_line(1, format_args!("this is {what}")));
        if let Some(what) = unread::by_start(text) {
            return this_is(what);
        }
        if text.starts_with(b"%") {
            // Comments alone make no Matrix Market file, and MATLAB's users put them above triplets.
            let has_banner =
                text.windows(12).any(|word| word.eq_ignore_ascii_case(b"matrixmarket"));
            return match unread::by_content(text).filter(|_| !has_banner) {
                Some(what) => {
                    Err(at_line(1, format_args!("with no %%MatrixMarket banner, this is {what}")))
                }
                None => Ok(Self::Market),
            };
        }
        if is_hypre(head) {
            return Ok(Self::Hypre);
        }
        if let Some(what) = unread::by_content(text) {
            return this_is(what);
        }
        match text.split(|&byte| byte == b'\n').next() {
            Some([]) | None => Err(Error::input("the file is empty")),
            Some(line) => Err(at_line(
                1,
                format_args!(
                    "{} starts neither a %%MatrixMarket banner nor any other header that we read",
                    quoted(line)
                ),
            )),
        }
    }
}
