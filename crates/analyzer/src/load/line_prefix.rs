//! Takes off what a launcher puts in front of each line, such as `0: `, `[1,0]<stdout>:` or a time.
//!
//! There is no list of launchers. Whatever stands before a label that the program is known to print
//! at the start of a line is the prefix, and other lines have the same one but for its numbers.

/// A prefix without its digits and blanks.
#[derive(Clone)]
struct Prefix(String);

fn varies(character: char) -> bool {
    character.is_ascii_digit() || character.is_whitespace()
}

impl Prefix {
    /// The prefix of `line`, if it has the `label`. The line `before` it shows that the words in
    /// front of the label are a launcher's, where no rank or time in them does.
    fn of(line: &str, before: &str, label: &str) -> Option<Self> {
        let (prefix, rest) = line.split_at(line.to_ascii_lowercase().find(label)?);
        let found = Self(prefix.replace(varies, ""));
        let is_prefix =
            prefix.contains(|c: char| c.is_ascii_digit()) || found.strip(before).is_some();
        (is_prefix && rest[label.len()..].trim_start().starts_with(':')).then_some(found)
    }

    fn strip<'a>(&self, line: &'a str) -> Option<&'a str> {
        let rest = line.trim_start_matches(varies);
        self.0
            .chars()
            .try_fold(rest, |rest, c| Some(rest.strip_prefix(c)?.trim_start_matches(varies)))
    }
}

/// The lines of `text` without their prefixes. `label` is in lower case, and a colon follows it.
/// A text that never has it has no lines.
pub(super) fn stripped<'a>(text: &'a str, label: &str) -> impl Iterator<Item = &'a str> {
    let pairs = text.lines().zip([""].into_iter().chain(text.lines())).enumerate();
    let known =
        pairs.filter_map(|(at, (line, before))| Some((at, Prefix::of(line, before, label)?)));
    let known = Vec::from_iter(known);
    let lines = text.lines().take(if known.is_empty() { 0 } else { usize::MAX });
    // One file may hold several launches, so each line takes a prefix from close by.
    lines.enumerate().map(move |(at, line)| {
        let next = known.partition_point(|&(labelled, _)| labelled < at);
        let near = &known[next.saturating_sub(1)..known.len().min(next + 1)];
        let rests = near.iter().filter_map(|(_, prefix)| prefix.strip(line));
        rests.min_by_key(|rest| rest.len()).unwrap_or(line)
    })
}
