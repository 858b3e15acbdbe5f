//! Numbers in every spelling that C, Fortran and people give them.

use super::errors::quoted;

pub(super) fn whole(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok()?.parse().ok()
}

/// A count or an index, also as tools that know only reals write it: `12.0` or `1.2e+01`.
pub(super) fn count(word: &[u8]) -> Option<u64> {
    let exact = |real: &f64| real.fract() == 0.0 && (0.0..9e15).contains(real);
    whole(word)
        .or_else(|| str::from_utf8(word).ok()?.parse().ok().filter(exact).map(|real| real as u64))
}

/// What a Fortran format implies about a real that leaves it out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Implied {
    /// Digits after the decimal point, if there is no point.
    pub(super) decimals: i32,
    /// The power of ten to divide by, if there is no exponent.
    pub(super) scale: i32,
}

/// A finite real. Its exponent may follow `D` or `Q`, or no letter at all if it has a sign.
pub(super) fn real(word: &[u8], implied: Implied) -> Result<f64, String> {
    let as_written = (implied == Implied::default()
        || word.contains(&b'.') && (implied.scale == 0 || word.contains(&b'E')))
    .then(|| str::from_utf8(word).ok()?.parse::<f64>().ok());
    match as_written.flatten().or_else(|| fortran_real(word, implied)) {
        Some(value) if value.is_finite() => Ok(value),
        Some(_) => Err(format!("the value {} is not a finite double", quoted(word))),
        None if word.contains(&b',') => {
            Err(format!("the value {} has a comma; write numbers like 1234.5", quoted(word)))
        }
        None => Err(format!("the value {} is not a number", quoted(word))),
    }
}

fn fortran_real(word: &[u8], implied: Implied) -> Option<f64> {
    let text = str::from_utf8(word).ok()?;
    let sign = usize::from(text.starts_with(['+', '-']));
    let rest = text[sign..].trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mantissa = &text[..text.len() - rest.len()];
    let has_point = mantissa.contains('.');
    let exponent: i32 = match rest.strip_prefix(['E', 'e', 'D', 'd', 'Q', 'q']) {
        Some(exponent) => exponent.trim_start().parse().ok()?,
        None if rest.is_empty() => -implied.scale,
        None if has_point && rest.starts_with(['+', '-']) => rest.parse().ok()?,
        None => return None,
    };
    let exponent = exponent.saturating_sub(if has_point { 0 } else { implied.decimals });
    format!("{mantissa}e{exponent}").parse().ok()
}
