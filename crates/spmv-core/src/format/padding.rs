//! The limit on what padding may cost.

use crate::csr::CsrView;
use crate::error::{Error, Result};

/// The `bytes` that a format needs for `csr`, unless they are both many and mostly padding.
pub(super) fn check_padding(format: &str, bytes: u128, csr: &CsrView, better: &str) -> Result<f64> {
    const ALWAYS_ALLOWED: u128 = 256 << 20;
    const MOST_GROWTH: u128 = 10;
    let plain = 12 * csr.entries() as u128 + 4 * csr.rows() as u128;
    if bytes <= ALWAYS_ALLOWED.max(MOST_GROWTH * plain) {
        return Ok(bytes as f64);
    }
    Err(Error::unsupported(format!(
        "{format} would pad this matrix to {:.2} GB, {} times its size in CSR; use {better}",
        bytes as f64 / 1e9,
        bytes / plain,
    )))
}
