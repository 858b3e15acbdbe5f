//! The banner and the size line.

use std::io::BufRead;

use crate::error::Error;
use crate::read::errors::quoted;
use crate::read::lines::{Lines, words};
use crate::read::number;
use crate::read::shape::{Shape, Symmetry};

/// What a line of the body holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Body {
    /// Row, column and value.
    Coordinate,
    /// Row and column.
    Pattern,
    /// A value, in order of columns.
    Array,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::read) struct MarketHeader {
    pub(in crate::read) shape: Shape,
    pub(super) body: Body,
    /// The lines and the bytes before the body.
    pub(super) lines: u64,
    pub(super) bytes: u64,
}

impl MarketHeader {
    pub(in crate::read) fn parse(reader: impl BufRead) -> Result<Self, Error> {
        let mut lines = Lines::new(reader);
        let mut kind = None;
        loop {
            lines.advance("the size line")?;
            let line = lines.text.trim_ascii().to_ascii_lowercase();
            let marks = line.iter().take_while(|&&byte| byte == b'%').count();
            if marks == 0 {
                break;
            }
            if let Some(rest) = line[marks..].trim_ascii().strip_prefix(b"matrixmarket")
                && kind.is_none()
            {
                kind = Some(banner(rest).map_err(|cause| lines.fault(cause))?);
            }
        }
        let (body, symmetry) =
            kind.ok_or_else(|| lines.fault("no %%MatrixMarket banner comes before the data"))?;
        let shape = size(&lines.text, body, symmetry).map_err(|cause| lines.fault(cause))?;
        Ok(Self { shape, body, lines: lines.number, bytes: lines.offset })
    }
}

/// The words of a line before any comment.
pub(super) fn data_words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    words(line).take_while(|word| !word.starts_with(b"%"))
}

/// Reads what follows `%%matrixmarket`, in lower case.
fn banner(rest: &[u8]) -> Result<(Body, Symmetry), String> {
    let [object, layout, field, symmetry, ..] = words(rest).collect::<Vec<_>>()[..] else {
        return Err(format!(
            "the banner needs four words, like \"matrix coordinate real general\", but has {}",
            quoted(rest)
        ));
    };
    let unknown = |word, known| format!("the banner has {} in place of {known}", quoted(word));
    if object != b"matrix" {
        return Err(format!("the object is {}, not a matrix", quoted(object)));
    }
    let has_values = match field {
        b"real" | b"double" | b"integer" | b"unsigned-integer" => true,
        b"pattern" => false,
        b"complex" => return Err("complex values are not supported, only real ones".into()),
        _ => return Err(unknown(field, "real, integer or pattern")),
    };
    let body = match (layout, has_values) {
        (b"coordinate", true) => Body::Coordinate,
        (b"coordinate", false) => Body::Pattern,
        (b"array", true) => Body::Array,
        (b"array", false) => return Err("an array cannot be a pattern".into()),
        _ => return Err(unknown(layout, "coordinate or array")),
    };
    let symmetry = match symmetry {
        b"general" => Symmetry::General,
        b"symmetric" | b"hermitian" => Symmetry::Symmetric,
        b"skew-symmetric" => Symmetry::Skew,
        _ => return Err(unknown(symmetry, "general, symmetric or skew-symmetric")),
    };
    Ok((body, symmetry))
}

fn size(line: &[u8], body: Body, symmetry: Symmetry) -> Result<Shape, String> {
    let counts: Option<Vec<u64>> = data_words(line).map(number::count).collect();
    let wrong = |expected| {
        format!("the size line must give {expected}, each 0 to 2^64 - 1, but is {}", quoted(line))
    };
    match (body, counts.as_deref()) {
        (Body::Array, Some(&[rows, cols])) => {
            let shape = Shape { rows, cols, stored: 0, symmetry }.checked()?;
            let stored = match symmetry {
                Symmetry::General => rows * cols,
                Symmetry::Symmetric => rows * (rows + 1) / 2,
                Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
            };
            Ok(Shape { stored, ..shape })
        }
        (Body::Array, _) => Err(wrong("an array's rows and columns")),
        (_, Some(&[rows, cols, stored])) => Shape { rows, cols, stored, symmetry }.checked(),
        _ => Err(wrong("rows, columns and entries")),
    }
}
