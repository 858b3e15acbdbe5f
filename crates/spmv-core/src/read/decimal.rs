//! Takes plainly written numbers off the front of a text, eight digits at a time.
//!
//! Most of a read is spent here. Each function gives `None` for what it does not handle, the last
//! few bytes of a text included, and the caller turns to `number`.

/// Digits that always fit a `u64`.
const MAX_DIGITS: usize = 19;

#[inline(always)]
pub(super) fn take_whole(text: &mut &[u8]) -> Option<u64> {
    let mut whole = 0;
    (1..=MAX_DIGITS).contains(&append_digits(text, &mut whole)?).then_some(whole)
}

/// A finite real such as `-12.5`, `.5E-3` or `5d0`, correctly rounded.
#[inline(always)]
pub(super) fn take_real(text: &mut &[u8]) -> Option<f64> {
    let start = *text;
    let negative = take_sign(text)?;
    let (mut mantissa, mut decimals) = (0, 0);
    let integer_digits = append_few_digits(text, &mut mantissa);
    if let [b'.', rest @ ..] = *text {
        *text = rest;
        decimals = append_digits(text, &mut mantissa)?;
    }
    let mut exponent = 0;
    if let [b'e' | b'E' | b'd' | b'D', rest @ ..] = *text {
        *text = rest;
        let (negative, mut size) = (take_sign(text)?, 0);
        (1..=4).contains(&append_few_digits(text, &mut size)).then_some(())?;
        exponent = if negative { -(size as i64) } else { size as i64 };
    }
    if (1..=MAX_DIGITS).contains(&(integer_digits + decimals))
        && let Some(bits) = nearest(mantissa, exponent - decimals as i64)
    {
        return Some(f64::from_bits(bits | u64::from(negative) << 63));
    }
    by_the_library(&start[..start.len() - text.len()])
}

#[cold]
fn by_the_library(word: &[u8]) -> Option<f64> {
    str::from_utf8(word).ok()?.parse().ok().filter(|real: &f64| real.is_finite())
}

/// Whether it is a minus. Signs fall at random, so this does not branch on them.
#[inline(always)]
fn take_sign(text: &mut &[u8]) -> Option<bool> {
    let first = *text.first()?;
    *text = &text[usize::from((first == b'-') | (first == b'+'))..];
    Some(first == b'-')
}

/// Writes a run of digits after those of `number`, which may wrap, and counts them.
#[inline(always)]
fn append_digits(text: &mut &[u8], number: &mut u64) -> Option<usize> {
    let before = text.len();
    let mut full = append_word(text, number)?;
    // Two words at a turn, because lengths about 16 are common and a branch there mispredicts.
    while full {
        append_word(text, number)?;
        full = append_word(text, number)?;
    }
    Some(before - text.len())
}

/// Appends up to eight digits, and says whether there were eight.
#[inline(always)]
fn append_word(text: &mut &[u8], number: &mut u64) -> Option<bool> {
    const EACH_BYTE: u64 = u64::MAX / 0xff;
    const TENS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
    let bytes = u64::from_le_bytes(*text.first_chunk()?) ^ (0x30 * EACH_BYTE);
    let above_nine = (bytes | bytes.wrapping_add(0x76 * EACH_BYTE)) & (0x80 * EACH_BYTE);
    let count = above_nine.trailing_zeros() as usize / 8;
    let padded = bytes << (32 - 4 * count) << (32 - 4 * count);
    *number = number.wrapping_mul(TENS[count]).wrapping_add(eight_digits(padded));
    *text = &text[count..];
    Some(count == 8)
}

/// The same, and quicker for a digit or two.
#[inline(always)]
fn append_few_digits(text: &mut &[u8], number: &mut u64) -> usize {
    let before = text.len();
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        *number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        *text = rest;
    }
    before - text.len()
}

/// Joins digits, the first in the lowest byte, into pairs, then fours, then one number.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// With a power of ten within this, any mantissa gives a normal double.
const MAX_POWER: usize = 280;

/// For each power of ten from `-MAX_POWER`, its first 64 bits and the binary place of the first.
static POWERS: [(u64, i64); 2 * MAX_POWER + 1] = {
    const fn normal(bits: u128, place: i64) -> (u128, i64) {
        (bits << bits.leading_zeros(), place - bits.leading_zeros() as i64)
    }
    let mut powers = [(0, 0); 2 * MAX_POWER + 1];
    let (mut up, mut down, mut step) = ((1 << 127, 0), (1 << 127, 0), 0);
    while step <= MAX_POWER {
        powers[MAX_POWER + step] = ((up.0 >> 64) as u64, up.1);
        powers[MAX_POWER - step] = ((down.0 >> 64) as u64, down.1);
        (up, down) = (normal(up.0 / 16 * 10, up.1 + 4), normal(down.0 / 10, down.1));
        step += 1;
    }
    powers
};

/// The bits of the double nearest to `mantissa · 10^power`, after Eisel and Lemire.
#[inline(always)]
fn nearest(mantissa: u64, power: i64) -> Option<u64> {
    if mantissa == 0 {
        return Some(0);
    }
    let (ten_bits, ten_place) = *POWERS.get((power + MAX_POWER as i64) as usize)?;
    let zeros = mantissa.leading_zeros();
    let product = ((u128::from(mantissa << zeros) * u128::from(ten_bits)) >> 64) as u64;
    let spare_bits = 10 + (product >> 63);
    let (spare, half) = (product & ((1 << spare_bits) - 1), 1u64 << (spare_bits - 1));
    // Truncation left the product short by under 3, which matters only just below a tie.
    if half.wrapping_sub(spare) < 3 {
        return None;
    }
    let rounded = (product >> spare_bits) + u64::from(spare > half);
    let place = ten_place + 53 - i64::from(zeros) + spare_bits as i64;
    // The leading bit of `rounded`, and any carry out of it, add to the exponent.
    Some((((place + 1022) as u64) << 52) + rounded)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::hash_pair;

    #[track_caller]
    fn assert_like_the_library(word: &str) {
        let padded = format!("{word}\n        ");
        let ours = take_real(&mut padded.as_bytes()).map(f64::to_bits);
        assert_eq!(ours, by_the_library(word.as_bytes()).map(f64::to_bits), "{word}");
    }

    #[test]
    fn reals_round_as_the_library_does() {
        for case in 0..100_000 {
            let random = |draw| hash_pair(case, draw);
            let digits = (random(0) >> (random(1) % 64)).to_string();
            let (integer, fraction) = digits.split_at(random(2) as usize % (digits.len() + 1));
            assert_like_the_library(&format!("-{integer}.{fraction}e{}", random(3) as i64 % 330));
            // Ties between two doubles, and their neighbours.
            let tie = (random(4) >> 11 << 1 | 1 << 53 | 1) << (random(5) % 10);
            assert_like_the_library(&format!("{}.0", (tie + case % 3 - 1)));
            assert_like_the_library(&(tie + case % 3 - 1).to_string());
        }
        for word in ["-0", "1", "+.5", "5.", ".", "-", "e5", "1e", "1e+", "0.99999999999999999"] {
            assert_like_the_library(word);
        }
    }

    #[test]
    fn whole_numbers_of_any_length_stop_at_their_end() {
        for length in 0..22 {
            let digits = &"9876543210987654321098"[..length];
            let padded = format!("{digits}:\u{fa}       ");
            let mut text = padded.as_bytes();
            assert_eq!(take_whole(&mut text), digits.parse().ok());
            assert_eq!(text[0], b':');
        }
    }
}
