//! Parsers of the flags' values, and the error for wrong usage.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use spmv_core::Backend;

/// Wrong usage that only shows once the flags are taken together. It ends with exit code 2.
pub(crate) fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    clap::Error::raw(ErrorKind::ArgumentConflict, message).into()
}

/// Parses a length of time.
pub(crate) fn seconds(text: &str) -> Result<Duration, String> {
    const RANGE: std::ops::RangeInclusive<f64> = 0.001..=1e8;
    match text.trim().parse() {
        Ok(seconds) if RANGE.contains(&seconds) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!("it is no number of seconds from {} to {}", RANGE.start(), RANGE.end())),
    }
}

/// The backends that `--backends` names, each once, or else all.
pub(crate) fn each_once(named: &[Backend]) -> Vec<Backend> {
    without_repeats(if named.is_empty() { Backend::ALL } else { named }.iter().copied())
}

/// The first mention of each value, in their order.
pub(crate) fn without_repeats<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}

/// Parses one of `all` by its name, so that help and completions list them.
pub(crate) fn one_of<T>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync + std::str::FromStr<Err = spmv_core::Error> + 'static,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|text| text.parse::<T>())
}
