//! Sets of CPUs or ranks, written as Linux writes them: `0-3,8`.

/// More than any host has CPUs, so that a mistyped range cannot fill the memory.
const LARGEST: usize = 65_535;

/// The numbers in the order written.
pub(crate) fn parse(text: &str) -> Result<Vec<usize>, String> {
    let mut numbers = Vec::new();
    for range in text.split(',').map(str::trim).filter(|range| !range.is_empty()) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last @ ..=LARGEST)) if first <= last => numbers.extend(first..=last),
            _ => return Err(format!("'{range}' is no number or rising range up to {LARGEST}")),
        }
    }
    Ok(numbers)
}

pub(crate) fn format(numbers: &[usize]) -> String {
    let mut numbers = numbers.to_vec();
    numbers.sort_unstable();
    let ranges = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    ranges.collect::<Vec<_>>().join(",")
}

/// `rank 3`, or `ranks 0-2,5`.
pub(crate) fn ranks(ranks: &[usize]) -> String {
    format!("rank{} {}", if ranks.len() == 1 { "" } else { "s" }, format(ranks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_go_both_ways() {
        assert_eq!(parse("8, 0-2\n"), Ok(vec![8, 0, 1, 2]));
        assert_eq!(format(&[8, 0, 1, 2]), "0-2,8");
        for wrong in ["3-1", "-1", "a", "0-99999999999"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
