//! The four or five lines that open a Harwell-Boeing or Rutherford-Boeing file.

use std::io::BufRead;

use super::fortran::{LineFormat, statements};
use crate::error::Error;
use crate::read::errors::{COMPLEX, at_line, quoted};
use crate::read::lines::{Lines, words};
use crate::read::number::whole;
use crate::read::shape::{Shape, Symmetry};

/// How the second line of a Rutherford-Boeing file without a matrix starts.
const SUPPLEMENTS: [&[u8]; 13] = [
    b"ord", b"rhs", b"sln", b"est", b"evl", b"svl", b"evc", b"svc", b"sbv", b"sbm", b"sbp", b"ipt",
    b"geo",
];

pub(in crate::read) struct HbHeader {
    pub(in crate::read) shape: Shape,
    pub(super) pointers: LineFormat,
    pub(super) indices: LineFormat,
    /// `None` for a pattern.
    pub(super) values: Option<LineFormat>,
}

/// Whether a file that starts so is of this family, even if it holds what we refuse.
pub(in crate::read) fn is_harwell_boeing(head: &[u8]) -> bool {
    let mut lines = Lines::new(head);
    let is_supplement = |line: &[u8]| {
        SUPPLEMENTS.iter().any(|start| line.to_ascii_lowercase().starts_with(start))
            && words(line).rev().take(2).all(|word| whole(word).is_some())
    };
    let second = lines.advance("").and_then(|()| lines.advance(""));
    second.is_ok() && is_supplement(&lines.text) || find_type(&mut Lines::new(head)).is_ok()
}

impl HbHeader {
    /// Leaves `lines` before the column pointers.
    pub(in crate::read) fn parse(lines: &mut Lines<impl BufRead>) -> Result<Self, Error> {
        let Opening { line_counts, kind, sizes } = find_type(lines)?;
        let (has_values, shape) = describe(kind, &sizes).map_err(|cause| lines.fault(cause))?;

        lines.advance("the Fortran formats")?;
        let format = |place: usize, section: &str| {
            let statement = statements(&lines.text).get(place).copied();
            let missing =
                || format!("no Fortran format for the {section} in {}", quoted(&lines.text));
            statement.ok_or_else(missing).and_then(LineFormat::parse).map_err(|c| lines.fault(c))
        };
        let header = Self {
            shape,
            pointers: format(0, "column pointers")?,
            indices: format(1, "row indices")?,
            values: has_values.then(|| format(2, "values")).transpose()?,
        };
        if line_counts.get(4).is_some_and(|&right_hand_sides| right_hand_sides > 0) {
            lines.advance("the line that describes the right-hand sides")?;
        }
        Ok(header)
    }
}

/// The two lines after the title.
struct Opening {
    line_counts: Vec<u64>,
    /// In upper case, such as `RUA`.
    kind: [u8; 3],
    sizes: Vec<u64>,
}

/// Moves to the line with the type.
fn find_type(lines: &mut Lines<impl BufRead>) -> Result<Opening, Error> {
    let numbers = |text: &[u8]| words(text).map_while(whole).collect::<Vec<_>>();
    let mut line_counts = Vec::new();
    // The title may be blank, and then does not count as a line.
    for _ in 0..3 {
        lines.advance("the type of the matrix")?;
        if let Some((kind, rest)) = lines.text.trim_ascii_start().split_first_chunk::<3>()
            && kind.iter().all(u8::is_ascii_alphabetic)
            && line_counts.len() >= 3
            && numbers(rest).len() >= 3
        {
            let kind = kind.map(|letter| letter.to_ascii_uppercase());
            return Ok(Opening { line_counts, kind, sizes: numbers(rest) });
        }
        line_counts = numbers(&lines.text);
    }
    let cause = "this Rutherford-Boeing file holds supplementary data, such as right-hand sides, \
                 and no matrix";
    Err(at_line(2, cause))
}

/// Whether the file has values, and the shape.
fn describe(kind: [u8; 3], sizes: &[u64]) -> Result<(bool, Shape), String> {
    let unknown = || format!("the matrix type {} is unknown", quoted(&kind));
    let has_values = match kind[0] {
        b'R' | b'I' => true,
        b'P' | b'Q' => false,
        b'C' => return Err(COMPLEX.into()),
        _ => return Err(unknown()),
    };
    let symmetry = match kind[1] {
        b'U' | b'R' => Symmetry::General,
        b'S' | b'H' => Symmetry::Symmetric,
        b'Z' => Symmetry::Skew,
        _ => return Err(unknown()),
    };
    match kind[2] {
        b'A' => {
            let shape =
                Shape { rows: sizes[0], cols: sizes[1], stored: sizes[2], symmetry, base: [1; 2] };
            Ok((has_values, shape.checked()?))
        }
        b'E' => Err("elemental matrices are not supported, only assembled ones".into()),
        _ => Err(unknown()),
    }
}
