use std::collections::BTreeSet;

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
fn the_mesh_is_tetrahedral_and_on_no_diagonals() {
    for n in [1, 2, 7, 12_usize] {
        let rows = all_rows(&format!("mesh:{n}"));
        // The grid's own edges, and one more for each face and for each cube.
        let edges = 3 * n * n * (n - 1) + 3 * n * (n - 1).pow(2) + (n - 1).pow(3);
        assert_eq!(rows.concat().len(), n.pow(3) + 2 * edges);
        assert_eq!(all_rows(&format!("mesh3:{n}")).concat().len(), 9 * rows.concat().len());
    }
    let rows = all_rows("mesh:12");
    let offsets = (0..).zip(&rows).flat_map(|(i, row)| row.iter().map(move |it| it.0 as i64 - i));
    assert!(BTreeSet::from_iter(offsets).len() > 500);
    assert!(BTreeSet::from_iter(rows.iter().map(Vec::len)).len() > 15);
    assert_eq!([is_symmetric(&all_rows("mesh3:7")), is_symmetric(&rows)], [true, false]);
}

#[test]
fn rmat_edges_fall_in_the_quadrants_by_graph500s_odds() {
    const N: u64 = 1 << 15;
    let mut quadrants = [0.0_f64; 4];
    for (i, row) in (0..).zip(all_rows("rmat:32768")) {
        row.iter().for_each(|it| quadrants[(2 * (2 * i / N) + 2 * it.0 / N) as usize] += 1.0);
    }
    let edges: f64 = quadrants.iter().sum();
    assert!((13.0..16.0).contains(&(edges / N as f64)), "{edges}");
    // Repeated edges, which count once, are mostly in the first.
    for (found, odds) in quadrants.into_iter().zip([0.57, 0.19, 0.19, 0.05]) {
        assert!((found / edges - odds).abs() < 0.03, "{quadrants:?}");
    }
    assert_eq!(all_rows("rmat:1").concat().len(), 1);
    assert!(all_rows("rmat:1000")[0].len() > 200);
}

#[test]
fn rails_are_eight_dense_rows_among_short_ones() {
    let lengths = Vec::from_iter(all_rows("rails:16000").iter().map(Vec::len));
    let (dense, short): (Vec<usize>, Vec<_>) = lengths.into_iter().partition(|&length| length > 8);
    assert!(
        dense.len() == 8 && dense.iter().all(|length| (900..1100).contains(length)),
        "{dense:?}"
    );
    assert_eq!(short.iter().sum::<usize>() / short.len(), 5);
    assert_eq!(all_rows("rails:1").concat().len(), 1);
}

#[test]
fn wrong_names_and_sizes_are_refused() {
    for text in ["stencil7", "stencil9:4", "fem3:0", "fem3:-1", "fem3:3000000", "powerlaw:1e3"] {
        assert!(text.parse::<Generator>().unwrap_err().to_string().contains(text));
    }
}
