//! A refusal names the line and the cause, however the file is split.

use super::{BANNER, assert_refused, gzip};

#[test]
fn a_bad_body() {
    let cases = [
        ("1 1 1\n\n0 2 1\n9 9 9", "line 5: index 0"),
        ("1 1 1\n2 4 1", "line 4: entry (2, 4) is out of range"),
        ("1 1 1\n18446744073709551617 1 1", "line 4: the index \"18446744073709551617\""),
        ("1 1 1\n-1 1 1", "line 4: the index \"-1\""),
        ("1 1 1\n2 2.5", "line 4: expected a row, a column and one value"),
        ("1 1 1 0\n2 2 1 0", "line 3: expected a row, a column and one value"),
        ("1 1 1,5\n2 2 1", "line 3: the value \"1,5\" has a comma"),
        ("1 1 1.5x\n2 2 1", "line 3: the value \"1.5x\" is not a number"),
        ("1 1 1e\n2 2 1", "line 3: the value \"1e\" is not a number"),
        ("1 1 1\n2 2 NaN", "line 4: the value \"NaN\" is not a finite"),
        ("1 1 1\n2 2 1D999", "line 4: the value \"1D999\" is not a finite"),
        ("1 1 1\n", "line 3: truncated: the file ends after 1 of 2 entries"),
        ("1 1 1\n2 2 1\n% note\n3 3 1\n3 1 1", "line 6: too many entries: the file has 4"),
    ];
    for (body, expected) in cases {
        let text = format!("{BANNER}3 3 2\n{body}");
        assert_refused(&text, expected);
        assert_refused(gzip(&text), expected);
    }
}

#[test]
fn a_bad_banner_or_size() {
    let cases = [
        ("matrix coordinate complex general\n1 1 0", "line 1: complex"),
        ("vector coordinate real general\n1 0", "line 1: the object is \"vector\""),
        ("matrix coordinate real\n1 1 0", "line 1: the banner needs four words"),
        ("matrix array pattern general\n1 1", "line 1: an array cannot be a pattern"),
        ("matrix coordinate real general\n% note", "line 2: truncated"),
        ("matrix coordinate real general\n2 -2 0", "line 2: the size line"),
        (
            "matrix coordinate real symmetric\n2 3 0",
            "line 2: a symmetric or skew matrix must be square",
        ),
        (
            "matrix coordinate real skew-symmetric\n2 2 1\n2 2 1",
            "line 3: entry (2, 2) is on the diagonal",
        ),
        ("matrix coordinate real general\n4294967296 1 0", "line 2: 4294967296 x 1 is too large"),
        ("matrix array real general\n4294967295 4294967295\n1", "line 3: truncated"),
        ("matrix array real general\n2 2\n1 2\n3 4", "line 3: expected an array to have one value"),
    ];
    for (rest, expected) in cases {
        assert_refused(format!("%%MatrixMarket {rest}"), expected);
    }
}

#[test]
fn a_bad_harwell_boeing_file() {
    let good = "Title\n3 1 1 1\nRUA 2 2 2 0\n(3I2) (2I2) (2F4.1)\n 1 3 3\n 1 2\n 3.0-1.0\n";
    let cases = [
        ("RUA", "CUA", "line 3: complex"),
        ("RUA", "RSE", "line 3: elemental"),
        ("RUA", "XUA", "line 3: the matrix type \"XUA\""),
        (
            "3 1 1 1\nRUA 2 2 2 0",
            "rhsrs A r 5 2 3",
            "line 2: this Rutherford-Boeing file holds supplementary",
        ),
        (" (2F4.1)", "", "line 4: no Fortran format for the values"),
        ("(2F4.1)", "(2X)", "line 4: the Fortran format \"(2X)\""),
        ("(2F4.1)", "(999(999(F4.1)))", "line 4: the Fortran format"),
        (" 1 3 3", " 0 2 2", "line 5: among the column pointers, index 0"),
        (" 1 3 3", " 1 3 2", "line 5: among the column pointers, 2 follows 3"),
        (" 1 3 3", " 1 2 2", "line 5: too few entries"),
        (" 1 3 3", " 1 3 4", "line 5: too many entries"),
        (" 1 2\n", " 1 3\n", "line 6: among the row indices, entry (3, 1) is out of range"),
        ("-1.0", "", "line 7: among the values, too few numbers"),
        (" 3.0-1.0\n", "", "line 6: truncated"),
    ];
    for (from, to, expected) in cases {
        assert_refused(good.replace(from, to), expected);
    }
}

#[test]
fn what_is_no_matrix() {
    assert_refused("", "empty");
    assert_refused("\n<!DOCTYPE html>\n<html>", "HTML");
    assert_refused(gzip("<html>"), "HTML");
    assert_refused("BZh9", "bzip2");
    assert_refused("% note\n2 2 1\n1 1 1", "no %%MatrixMarket banner, this is a list of triplets");
    assert_refused("% note\n2 2 x", "line 2: no %%MatrixMarket banner");
    assert_refused("\x1b[2J 2 2 1", "line 1: \"\\u{1b}[2J 2 2 1\" starts neither");
    assert_refused(
        format!("{BANNER}{}", "%".repeat(1 << 21)),
        "line 2: cannot be read: a line is longer",
    );
}
