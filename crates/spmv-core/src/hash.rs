//! Random numbers that depend only on a position, so that any rank can make any of them.
//!
//! Stored checksums and generated matrices rest on these values: they must never change.

/// Mixes two numbers into 64 random-looking bits, with SplitMix64's constants.
#[inline]
pub(crate) fn hash_pair(a: u64, b: u64) -> u64 {
    let mut bits = a.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32) ^ b;
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A cheaper mix, for two numbers that already look random.
#[inline]
pub(crate) fn fold_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// Uniform in (0, 1).
#[inline]
pub(crate) fn uniform(a: u64, b: u64) -> f64 {
    ((hash_pair(a, b) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
