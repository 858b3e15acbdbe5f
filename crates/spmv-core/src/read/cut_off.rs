//! A text file that ends inside its last number, where the count of its entries is still right.

use std::io::Read;

use super::errors::{quoted, unreadable};
use super::source::Source;
use crate::error::{Error, Result};

/// More than two lines take.
const TAIL_BYTES: u64 = 512;
/// Nobody types so many digits, so a program has written the file, with one format for all values.
const PRINTED_DIGITS: usize = 6;

/// Refuses a file without a last line end, if its last value is shorter than the format of the one
/// before allows. A gzipped file has a checksum instead.
pub(super) fn expect_whole_last_value(source: &Source) -> Result<()> {
    if !source.is_plain {
        return Ok(());
    }
    let mut tail = Vec::new();
    let mut reader =
        source.content_from(source.size.saturating_sub(TAIL_BYTES)).map_err(unreadable)?;
    reader.read_to_end(&mut tail).map_err(unreadable)?;
    let tail = String::from_utf8_lossy(&tail);
    let mut values = tail.lines().rev().filter_map(|line| line.split_whitespace().nth(2));
    match (values.next(), values.next()) {
        (Some(last), Some(before)) if tail.ends_with(last) && is_cut(last, before) => {
            Err(Error::input(format!(
                "the file seems cut off inside its last value, {}; if that is whole, add a line end after it",
                quoted(last.as_bytes())
            )))
        }
        _ => Ok(()),
    }
}

/// Only a format with an exponent shows what is missing.
fn is_cut(last: &str, before: &str) -> bool {
    let lengths = |value: &str| {
        let (mantissa, exponent) = value.split_once(['e', 'E', 'd', 'D'])?;
        Some((mantissa.split_once('.')?.1.len(), exponent.len()))
    };
    match lengths(before) {
        Some((digits, exponent)) if digits >= PRINTED_DIGITS => {
            lengths(last).is_none_or(|(_, own)| own < exponent.min(3))
        }
        _ => false,
    }
}
