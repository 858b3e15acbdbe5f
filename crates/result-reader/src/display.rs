//! How numbers and names are displayed: rounding, units, plurals and lists.

use std::borrow::Cow;

use paired_stats::Interval;
use profile_format::Plain;

/// What stands for anything that was not measured.
pub const NOT_MEASURED: &str = "n/a";

/// `value` to three significant digits, or as a whole number if it has more.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        99.95.. => whole(value),
        9.995.. => format!("{value:.1}"),
        0.9995.. => format!("{value:.2}"),
        _ => format!("{value:.3}"),
    }
}

/// `value` rounded, with its thousands set apart.
pub fn whole(value: f64) -> String {
    // An empty sum is -0, and adding 0 drops that sign.
    let mut text = format!("{:.0}", value.round_ties_even() + 0.0);
    let sign = usize::from(text.starts_with('-'));
    for place in (sign + 1..=text.len().saturating_sub(3)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

/// A rank is a name, so its digits stay together.
pub fn rank(rank: f64) -> String {
    format!("{rank:.0}")
}

/// The unit that suits a time, and its length in seconds.
pub fn time_unit(seconds: f64) -> (&'static str, f64) {
    match seconds.abs() {
        0.0 | 0.9995.. => ("s", 1.0),
        0.9995e-3.. => ("ms", 1e-3),
        0.9995e-6.. => ("µs", 1e-6),
        _ => ("ns", 1e-9),
    }
}

pub fn seconds(seconds: f64) -> String {
    let (unit, length) = time_unit(seconds);
    format!("{} {unit}", figure(seconds / length))
}

/// "1.20 to 1.35 ms".
pub fn time_interval(Interval { low, high }: Interval) -> String {
    let (unit, length) = time_unit(low.abs().max(high.abs()));
    let (from, to) = (low / length, high / length);
    if from != 0.0 && from.abs() < 0.1 {
        format!("{} to {}", seconds(low), seconds(high))
    } else if figure(from) == figure(to) {
        format!("{from:.2} to {to:.2} {unit}")
    } else {
        format!("{} to {} {unit}", figure(from), figure(to))
    }
}

pub fn bytes(bytes: f64) -> String {
    let units = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
    match units.into_iter().find(|&(_, size)| bytes >= 0.9995 * size) {
        Some((unit, size)) => format!("{} {unit}", figure(bytes / size)),
        None => format!("{} B", whole(bytes)),
    }
}

/// A share of one, in per cent.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        value if value.abs() < 0.05 => "0.0%".to_owned(),
        value if value.abs() < 99.95 => format!("{value:.1}%"),
        value => format!("{}%", whole(value)),
    }
}

/// A relative change, in per cent with its sign.
pub fn change(share: f64) -> String {
    format!("{}{}", if share >= 0.0005 { "+" } else { "" }, percent(share))
}

/// "1 rank", "6,144 ranks", "2 launches".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", whole(number as f64))
}

/// "a, b and c", or the first few of a long list.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 8;
    let mut items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    if items.len() > SHOWN {
        let rest = items.split_off(SHOWN - 1);
        items.push(format!("{} more", whole(rest.len() as f64)));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Ascending numbers as "0-3", "8" and so on.
pub fn ranges(numbers: &[u32]) -> Vec<String> {
    let runs = numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b));
    runs.map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    })
    .collect()
}

/// Ascending ranks as "rank 3" or "ranks 0-3 and 8".
pub fn named_ranks(ranks: &[u32]) -> String {
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, list(ranges(ranks)))
}

/// `text` on one line, with nothing that a terminal or an XML parser would act on.
pub fn printable(text: &str) -> String {
    let replace = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => '\u{fffd}',
        _ => c,
    };
    Plain(String::from_iter(text.chars().map(replace))).to_string()
}

/// `text`, cut to at most `length` characters.
pub fn shortened(text: &str, length: usize) -> Cow<'_, str> {
    match text.chars().nth(length) {
        None => text.into(),
        Some(_) => text.chars().take(length - 1).chain(['…']).collect::<String>().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!(seconds(999.96e-6), "1.00 ms");
        assert_eq!(seconds(-4.26e-5), "-42.6 µs");
        assert_eq!(bytes(999_700.0), "1.00 MB");
        assert_eq!(whole(-123_456.4), "-123,456");
        assert_eq!(whole(999.6), "1,000");
    }

    #[test]
    fn zero_has_no_sign() {
        assert_eq!(bytes(-0.0), "0 B");
        assert_eq!(whole(-0.4), "0");
        assert_eq!(seconds(-0.0), "0 s");
    }

    #[test]
    fn ranks_are_named_in_ranges() {
        assert_eq!(named_ranks(&[3]), "rank 3");
        assert_eq!(named_ranks(&[0, 1, 2, 5, 7, 8]), "ranks 0-2, 5 and 7-8");
        assert!(named_ranks(&Vec::from_iter((0..40).step_by(2))).ends_with("12 and 13 more"));
    }
}
