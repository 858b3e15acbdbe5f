use super::*;

fn all_rows(text: &str) -> Vec<Vec<(u64, f64)>> {
    let generator: Generator = text.parse().unwrap();
    let row = |row| {
        let mut entries = Vec::new();
        generator.fill_row(row, &mut entries);
        assert_eq!(entries.len() as u64, generator.row_length(row));
        assert!(entries.is_sorted_by(|a, b| a.0 < b.0));
        assert!(entries.iter().all(|entry| entry.0 < generator.rows()));
        entries
    };
    (0..generator.rows()).map(row).collect()
}

fn is_symmetric(rows: &[Vec<(u64, f64)>]) -> bool {
    let mirrored = |i, &(j, value): &(u64, f64)| rows[j as usize].contains(&(i, value));
    (0..).zip(rows).all(|(i, row)| row.iter().all(|entry| mirrored(i, entry)))
}

#[test]
fn stencils_have_their_entries() {
    for n in 1..5usize {
        let entries = |kind| all_rows(&format!("{kind}:{n}")).concat().len();
        assert_eq!(entries("stencil7"), 7 * n.pow(3) - 6 * n.pow(2));
        assert_eq!(entries("stencil27"), (3 * n - 2).pow(3));
        assert_eq!(entries("fem3"), 9 * (3 * n - 2).pow(3));
    }
    let symmetric =
        ["fem3:3", "stencil7:3", "stencil27:3"].map(|text| is_symmetric(&all_rows(text)));
    assert_eq!(symmetric, [true, false, false]);
}

#[test]
fn the_laplacian_has_psblas_values() {
    let (off, diagonal) = (-0.2, 6.0 * 0.2);
    let centre = [(4, off), (10, off), (12, off), (13, diagonal), (14, off), (16, off), (22, off)];
    assert_eq!(all_rows("laplacian:3")[13], centre);
}

#[test]
fn powerlaw_rows_are_skewed() {
    let lengths: Vec<usize> = all_rows("powerlaw:50000").iter().map(Vec::len).collect();
    assert!((15..=16).contains(&(lengths.iter().sum::<usize>() / lengths.len())));
    assert!(lengths.iter().any(|&length| length > 2000));
    assert_eq!(all_rows("powerlaw:2").concat().len(), 4);
}

#[test]
fn wrong_names_and_sizes_are_refused() {
    for text in ["stencil7", "stencil9:4", "fem3:0", "fem3:-1", "fem3:3000000", "powerlaw:1e3"] {
        assert!(text.parse::<Generator>().unwrap_err().to_string().contains(text));
    }
}
