//! Fortran format statements, as far as matrix files use them: where each field of a line lies.

use std::ops::Range;

use crate::read::errors::quoted;
use crate::read::number::Implied;

/// Far above the 80 columns that the format allows. They bound the work on a damaged statement.
const MAX_STEPS: usize = 4096;
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub(super) columns: Range<usize>,
    pub(super) implied: Implied,
}

/// The fields of a section's first line and of the later ones. Neither list is empty.
#[derive(Debug, PartialEq)]
pub(super) struct LineFormat {
    pub(super) first: Vec<Field>,
    /// Fortran starts later lines from the statement's last outermost group.
    pub(super) later: Vec<Field>,
}

#[derive(Clone, Copy)]
enum Step {
    Skip(usize),
    Scale(i32),
    Read { width: usize, decimals: i32 },
}

impl LineFormat {
    /// Reads a statement with its outer brackets, such as `(1P,4D20.12)`.
    pub(super) fn parse(statement: &[u8]) -> Result<Self, String> {
        let mut text = statement.to_ascii_uppercase();
        text.retain(|byte| !byte.is_ascii_whitespace());
        let format = text.strip_prefix(b"(").and_then(|mut rest| group(&mut rest, 0));
        let format = format.map(|(steps, restart)| {
            let mut scale = 0;
            Self { first: fields(&steps, &mut scale), later: fields(&steps[restart..], &mut scale) }
        });
        format
            .filter(|format| !format.later.is_empty())
            .ok_or_else(|| format!("the Fortran format {} is not understood", quoted(statement)))
    }
}

/// The bracketed statements of a line, in order.
pub(super) fn statements(line: &[u8]) -> Vec<&[u8]> {
    let (mut found, mut depth, mut start) = (Vec::new(), 0usize, 0);
    for (at, byte) in line.iter().enumerate() {
        match (byte, depth) {
            (b'(', 0) => (start, depth) = (at, 1),
            (b'(', _) => depth += 1,
            (b')', 1) => {
                found.push(&line[start..=at]);
                depth = 0;
            }
            (b')', 2..) => depth -= 1,
            _ => {}
        }
    }
    found
}

fn fields(steps: &[Step], scale: &mut i32) -> Vec<Field> {
    let (mut fields, mut at) = (Vec::new(), 0);
    for &step in steps {
        match step {
            Step::Skip(width) => at += width,
            Step::Scale(power) => *scale = power,
            Step::Read { width, decimals } => {
                let implied = Implied { decimals, scale: *scale };
                fields.push(Field { columns: at..at + width, implied });
                at += width;
            }
        }
    }
    fields
}

/// Takes the rest of a group off `text`. Gives its steps, and where its last inner group starts.
fn group(text: &mut &[u8], depth: usize) -> Option<(Vec<Step>, usize)> {
    let (mut steps, mut restart) = (Vec::new(), 0);
    loop {
        let sign = if take(text, b"-") { -1 } else { 1 };
        let count = digits(text);
        let item = match *text.split_off_first()? {
            b')' => return Some((steps, restart)),
            b',' => continue,
            b'P' => {
                steps.push(Step::Scale(sign * count? as i32));
                continue;
            }
            b'X' => vec![Step::Skip(1)],
            b'(' if depth < MAX_DEPTH => {
                restart = steps.len();
                group(text, depth + 1)?.0
            }
            letter @ (b'I' | b'F' | b'E' | b'D' | b'G') => vec![descriptor(letter, text)?],
            _ => return None,
        };
        let count = count.unwrap_or(1);
        if steps.len() + count * item.len() > MAX_STEPS {
            return None;
        }
        steps.extend(item.repeat(count));
    }
}

/// What follows the letter in `I8`, `F7.1` or `ES25.16E3`.
fn descriptor(letter: u8, text: &mut &[u8]) -> Option<Step> {
    if letter == b'E' {
        take(text, b"SN");
    }
    let width = digits(text).filter(|&width| width > 0)?;
    let decimals = if take(text, b".") { digits(text)? } else { 0 };
    if take(text, b"E") {
        digits(text)?;
    }
    Some(Step::Read { width, decimals: if letter == b'I' { 0 } else { decimals as i32 } })
}

fn take(text: &mut &[u8], any_of: &[u8]) -> bool {
    text.first().is_some_and(|byte| any_of.contains(byte)) && text.split_off_first().is_some()
}

fn digits(text: &mut &[u8]) -> Option<usize> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let number: u16 = str::from_utf8(&text[..length]).ok()?.parse().ok()?;
    *text = &text[length..];
    Some(number.into())
}
