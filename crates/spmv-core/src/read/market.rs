//! The banner and the size line of a Matrix Market file.

use std::io::BufRead;

use super::amgx_text::AmgxOptions;
use super::errors::{COMPLEX, quoted};
use super::lines::{Lines, data_words, words};
use super::listing::{Body, Listing, Position};
use super::number;
use super::shape::{Shape, Symmetry};
use crate::error::Error;

pub(super) struct MarketHeader {
    pub(super) listing: Listing,
    pub(super) amgx: Option<AmgxOptions>,
}

impl MarketHeader {
    pub(super) fn parse(reader: impl BufRead) -> Result<Self, Error> {
        let mut lines = Lines::new(reader);
        let (mut kind, mut amgx) = (None, None);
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
            AmgxOptions::extend(&mut amgx, &line[marks..]);
        }
        let (body, symmetry) =
            kind.ok_or_else(|| lines.fault("no %%MatrixMarket banner comes before the data"))?;
        let mut shape = size(&lines.text, body, symmetry).map_err(|cause| lines.fault(cause))?;
        if amgx.as_ref().is_some_and(|options| options.counts_from_0) {
            shape.base = [0; 2];
        }
        let has_tail = amgx.as_ref().is_some_and(AmgxOptions::has_tail);
        let listing = Listing { shape, body, start: Position::after(&lines), has_tail };
        Ok(Self { listing, amgx })
    }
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
        b"complex" => return Err(COMPLEX.into()),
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
        b"symmetric" | b"hermitian" | b"spd" => Symmetry::Symmetric,
        b"skew-symmetric" => Symmetry::Skew,
        _ => return Err(unknown(symmetry, "general, symmetric or skew-symmetric")),
    };
    Ok((body, symmetry))
}

fn size(line: &[u8], body: Body, symmetry: Symmetry) -> Result<Shape, String> {
    let counts: Option<Vec<u64>> = data_words(line).map(number::count).collect();
    let base = [1; 2];
    let wrong = |expected| {
        format!("the size line must give {expected}, each 0 to 2^64 - 1, but is {}", quoted(line))
    };
    match (body, counts.as_deref()) {
        (Body::Array, Some(&[rows, cols])) => {
            let shape = Shape { rows, cols, stored: 0, symmetry, base }.checked()?;
            let stored = match symmetry {
                Symmetry::General => rows * cols,
                Symmetry::Symmetric => rows * (rows + 1) / 2,
                Symmetry::Skew => rows * rows.saturating_sub(1) / 2,
            };
            Ok(Shape { stored, ..shape })
        }
        (Body::Array, _) => Err(wrong("an array's rows and columns")),
        (_, Some(&[rows, cols, stored])) => Shape { rows, cols, stored, symmetry, base }.checked(),
        _ => Err(wrong("rows, columns and entries")),
    }
}
