//! Writes matrices in each variant of each format, and reads them back under any split.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{BANNER, Values, gzip, read, read_split};
use crate::read::shape::Symmetry;

/// What a file stores, by columns.
#[derive(Clone, Debug)]
struct Stored {
    rows: u32,
    cols: u32,
    symmetry: Symmetry,
    body: Body,
    entries: Vec<(u32, u32, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Body {
    Real,
    Integer,
    Pattern,
    Array,
}

fn stored(bodies: &'static [Body]) -> impl Strategy<Value = Stored> {
    let symmetries = &[Symmetry::General, Symmetry::Symmetric, Symmetry::Skew];
    let cell = (any::<bool>(), prop::num::f64::NORMAL | prop::num::f64::NEGATIVE, -99..99);
    let cells = prop::collection::vec(cell, 64);
    (0..8u32, 0..8u32, prop::sample::select(symmetries), prop::sample::select(bodies), cells)
        .prop_map(|(rows, cols, symmetry, body, cells)| {
            let cols = if symmetry == Symmetry::General { cols } else { rows };
            let first_row = |j| [0, j, j + 1][symmetry as usize];
            let places = (0..cols).flat_map(|j| (first_row(j)..rows).map(move |i| (i, j)));
            let entry = |((i, j), (kept, real, integer)): (_, (bool, f64, i32))| {
                let value = [real, integer.into(), 1.0, real][body as usize];
                (kept || body == Body::Array).then_some((i, j, value))
            };
            Stored {
                rows,
                cols,
                symmetry,
                body,
                entries: places.zip(cells).filter_map(entry).collect(),
            }
        })
}

impl Stored {
    fn whole(&self) -> Values {
        let mut whole = Values::new();
        for &(i, j, value) in &self.entries {
            match self.symmetry {
                Symmetry::General => None,
                Symmetry::Symmetric => whole.insert((j, i), value),
                Symmetry::Skew => whole.insert((j, i), -value),
            };
            whole.insert((i, j), value);
        }
        whole
    }

    fn market(&self, line_end: &str) -> String {
        let kind = ["coordinate real", "Coordinate INTEGER", "coordinate pattern", "array real"];
        let symmetry = ["general", "symmetric", "Skew-Symmetric"][self.symmetry as usize];
        let mut lines =
            vec![format!("%%MatrixMarket matrix {} {symmetry}", kind[self.body as usize])];
        lines.push(match self.body {
            Body::Array => format!("{} {}", self.rows, self.cols),
            _ => format!("{} {} {}", self.rows, self.cols, self.entries.len()),
        });
        lines.extend(self.entries.iter().map(|&(i, j, value)| match self.body {
            Body::Real => format!("{} {} {value:e}", i + 1, j + 1),
            Body::Integer => format!(" {}\t{}  {value}", i + 1, j + 1),
            Body::Pattern => format!("{} {}", i + 1, j + 1),
            Body::Array => format!("{value:E}").replace('E', "D"),
        }));
        lines.join(line_end)
    }

    /// With fields that touch, `per_line` of them to a line.
    fn harwell_boeing(&self, per_line: usize, right_hand_side: bool) -> String {
        let Self { rows, cols, entries, .. } = self;
        let before = |j| entries.iter().filter(|entry| entry.1 < j).count();
        let pointers = (0..=*cols).map(|j| format!("{:2}", before(j) + 1)).collect();
        let indices = entries.iter().map(|entry| format!("{}", entry.0 + 1)).collect();
        let (value_format, values) = match self.body {
            Body::Real => ("D24.16", entries.iter().map(|e| format!("{:24.16E}", e.2)).collect()),
            Body::Integer => ("i3", entries.iter().map(|e| format!("{:3}", e.2)).collect()),
            _ => ("E9.1", Vec::new()),
        };
        let section = |fields: Vec<String>| -> String {
            fields.chunks(per_line).map(|line| line.concat() + "\n").collect()
        };
        let kind = ["R", "i", "P"][self.body as usize].to_owned()
            + ["UA", "sa", "ZA"][self.symmetry as usize];
        let (count, fifth, last) =
            if right_hand_side { ("1", "F  1  0\n", " 1.0\n") } else { ("", "", "") };
        format!(
            "Title\n 0 0 0 0 {count}\n{kind} {rows} {cols} {} 0\n\
             ({per_line}I2) ({per_line}I1) ({per_line}{value_format})\n{fifth}{}{last}",
            entries.len(),
            [pointers, indices, values].map(section).concat()
        )
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_of_matrix_market_gives_the_matrix(
        stored in stored(&[Body::Real, Body::Integer, Body::Pattern, Body::Array]),
        line_end in prop::sample::select(&["\n", "\r\n", " \n\n", "\n% note\n"]),
        (ranks, chunk_bytes, compress) in (1..6usize, 1..90u64, any::<bool>()),
    ) {
        let text = stored.market(line_end);
        let file = if compress { gzip(text) } else { text.into_bytes() };
        prop_assert_eq!(read_split(file, ranks, chunk_bytes), Ok(stored.whole()));
    }

    #[test]
    fn any_split_of_harwell_boeing_gives_the_matrix(
        stored in stored(&[Body::Real, Body::Integer, Body::Pattern]),
        (ranks, per_line, right_hand_side) in (1..6usize, 1..7usize, any::<bool>()),
    ) {
        let file = stored.harwell_boeing(per_line, right_hand_side);
        prop_assert_eq!(read_split(file, ranks, 1), Ok(stored.whole()));
    }
}

#[test]
fn market_numbers_are_read_in_every_spelling() {
    for line in
        ["2 1 +.5", "2 1 5.E-1", "+2 01 5d-1", "2.0 1.0e+00 0.5", "2 1 .5 % half", "2 1 50.-002"]
    {
        assert_eq!(read(format!("{BANNER}2 2 1\n{line}")), Ok([((1, 0), 0.5)].into()), "{line}");
    }
}

#[test]
fn fortran_formats_are_read_as_fortran_would() {
    let cases = [
        ("(2F5.2)", "  125 -2.5", [1.25, -2.5]),
        ("(1P,2E9.2)", "    12.50 2.50E+00", [1.25, 2.5]),
        ("(-1P2F4.1)", " 1.5  25", [15.0, 25.0]),
        ("(2D9.2)", " 1.25D 01-2.50d-01", [12.5, -0.25]),
        ("(2E9.2)", " 0.25-101-0.50+101", [0.25e-101, -0.5e101]),
        ("(2(1X,F3.1))", "91.592.5", [1.5, 2.5]),
        ("(2X,1(F3.1))", "991.5\n2.5 9", [1.5, 2.5]),
        ("( 2 es12.3e3 )", "  1.500E+000 -2.500E+000    SEQ00010", [1.5, -2.5]),
        // SciPy writes fields one column narrower than it declares.
        ("(2E9.1)", "1.5E+00 -2.5E+01", [1.5, -25.0]),
    ];
    for (format, values, [first, second]) in cases {
        let file = format!("\n3 1 1 1\nrua 2 1 2\n(2I2) (2I2) {format}\n 1 3\n 1 2\n{values}\n");
        assert_eq!(read(file), Ok([((0, 0), first), ((1, 0), second)].into()), "{format}");
    }
}
