use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::auto::{Choice, Thresholds};
use super::block::Tuning;
use super::isa::Isa;
use super::layout::Operands;
use super::progress::Progress;
use super::samples::{around, assert_multiplies, awkward, hash, matrix, mesh, scalar_mesh, skewed};
use super::*;
use crate::csr::Csr;
use crate::error::ErrorKind;
use crate::pool::ThreadPool;

/// Makes small matrices take the paths of large ones.
const EAGER: Thresholds = Thresholds { window: 64, least_uncached: 0, cached_columns: 100 };

fn pool(threads: usize) -> ThreadPool {
    ThreadPool::new(threads, &[]).unwrap()
}

fn auto(csr: &Csr) -> CpuMatrix {
    CpuMatrix::new(&csr.view(), CpuFormat::Auto, &pool(1))
}

fn scattered(rows: usize, cols: usize) -> Csr {
    matrix(rows, cols, |row| (0..1 + hash(row, 0) % 9).map(move |k| hash(row, k + 1) % cols))
}

fn assert_every_format_multiplies(name: &str, csr: &Csr, pool: &ThreadPool) {
    for isa in Isa::available() {
        for &format in CpuFormat::ALL {
            let tuning = Tuning { isa, least_work: 1, auto: EAGER };
            let matrix = CpuMatrix::tuned(&csr.view(), format, pool, tuning);
            let name = format!("{name}, {} threads, {}", pool.threads(), matrix.describe());
            assert_multiplies(&name, csr, |a, x, b, y| matrix.multiply(pool, (a, x, b), y, &|| ()));
        }
    }
}

/// A sample can mislead, so each of AUTO's layouts must be right for any rows at all.
fn assert_every_layout_multiplies(name: &str, csr: &Csr, cut: usize) {
    use Choice::*;
    for choice in [Diagonals, Bcsr, Sell, Tiles] {
        let halves = [0..cut, cut..csr.rows()].into_iter().filter(|rows| !rows.is_empty());
        let segments: Vec<_> = halves.map(|rows| choice.build(&csr.view(), rows, EAGER)).collect();
        for isa in Isa::available() {
            let name = format!("{name} as {choice:?}, cut at {cut}, {}", isa.name());
            assert_multiplies(&name, csr, |alpha, x, beta, y| {
                // Backwards, so that a write outside a segment is not overwritten.
                for segment in segments.iter().rev() {
                    segment.multiply(
                        isa,
                        Operands { alpha, x, beta, progress: &Progress::new(&|| ()) },
                        &mut y[segment.rows.clone()],
                    );
                }
            });
        }
    }
}

#[test]
fn every_format_multiplies_every_awkward_shape() {
    for pool in [1, 2, 5].map(pool) {
        for (name, csr) in awkward() {
            assert_every_format_multiplies(name, &csr, &pool);
        }
    }
}

#[test]
fn both_products_in_place_multiply_every_awkward_shape() {
    for (name, csr) in awkward() {
        for isa in Isa::available() {
            let matrix = InPlaceMatrix::for_isa(&csr.view(), isa);
            for (is_transposed, expected) in [(false, &csr), (true, &csr.transposed(drop))] {
                assert_multiplies(name, expected, |a, x, b, y| {
                    matrix.multiply(&csr.values, is_transposed, (a, x, b), y, &|| ())
                });
            }
        }
    }
}

#[test]
fn every_format_takes_new_values_symmetric_or_not() {
    let tuning = Tuning { least_work: 1, auto: EAGER, ..Tuning::default() };
    for pool in [1, 3].map(pool) {
        for (name, csr) in awkward() {
            let scaled = |by: f64| Csr {
                values: csr.values.iter().map(|value| by * value).collect(),
                ..csr.clone()
            };
            for &format in CpuFormat::ALL {
                let mut matrix = CpuMatrix::tuned(&csr.view(), format, &pool, tuning);
                let (bytes, is_halved) = (matrix.bytes(), matrix.describe().contains("half"));
                let mut refilled = Vec::new();
                for new in [scaled(0.5), scaled(-1.0), skewed(csr.clone()), scaled(0.25)] {
                    refilled.push(matrix.refill(&new.view(), &pool));
                    if refilled.last() == Some(&false) {
                        matrix = CpuMatrix::tuned(&new.view(), format, &pool, tuning);
                    }
                    assert_multiplies(name, &new, |a, x, b, y| {
                        matrix.multiply(&pool, (a, x, b), y, &|| ())
                    });
                    assert!(refilled.len() > 2 || matrix.bytes() == bytes, "{name} as {format}");
                }
                assert_eq!([refilled[0], refilled[1], refilled[3]], [true; 3]);
                assert!(refilled[2] || is_halved, "{name} as {format} was converted needlessly");
            }
        }
    }
}

#[test]
fn every_layout_of_auto_multiplies_every_awkward_shape() {
    for (name, csr) in awkward() {
        for cut in [0, csr.rows() / 2] {
            assert_every_layout_multiplies(name, &csr, cut);
        }
    }
}

/// Bands, blocks and noise in any mix: symmetric, or so but for one value or one entry.
fn mixed_structure() -> impl Strategy<Value = Csr> {
    let bands = prop::collection::vec(0..40usize, 0..4);
    let shape = (1..130usize, prop::option::weighted(0.3, 1..130usize), 1..8usize);
    (shape, bands, 2..200usize, 0..4, any::<prop::sample::Index>()).prop_map(
        |((rows, cols, unknowns), bands, rarity, flaw, place)| {
            let cols = cols.unwrap_or(rows);
            let linked = |a: usize, b: usize| {
                bands.contains(&a.abs_diff(b)) || hash(a.min(b), a.max(b)).is_multiple_of(rarity)
            };
            let missing = (flaw == 0).then(|| (place.index(rows), hash(rarity, 0) % cols));
            let has =
                &|row, col| linked(row / unknowns, col / unknowns) ^ (missing == Some((row, col)));
            let mut csr = matrix(rows, cols, |row| (0..cols).filter(move |&col| has(row, col)));
            if flaw == 1 && csr.entries() > 0 {
                *place.get_mut(&mut csr.values) = 0.25;
            }
            csr
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_structure_is_multiplied_right(csr in mixed_structure(), cut in 0..130usize, threads in 1..4usize) {
        assert_every_layout_multiplies("mixed", &csr, cut % csr.rows());
        assert_every_format_multiplies("mixed", &csr, &pool(threads));
    }
}

#[test]
fn an_infinite_entry_stays_in_its_row() {
    let mut csr = skewed(mesh(30, |_| 3));
    let entry = csr.starts[41];
    csr.values[entry] = f64::INFINITY;
    assert_every_layout_multiplies("infinite entry", &csr, 0);
    assert_every_format_multiplies("infinite entry", &csr, &pool(1));
}

#[test]
fn auto_recognises_each_kind_of_structure() {
    let stencil = |rows| matrix(rows, rows, |row| around(row, &[0, 1, 30, 900]));
    let cases = [
        (skewed(stencil(9000)), "diagonals", 8.5),
        (stencil(310_000), "half-stored diagonals", 5.0),
        (skewed(mesh(900, |_| 3)), "dense blocks", 9.0),
        (mesh(900, |node| 3 + 3 * (node % 2)), "half-stored dense blocks", 5.0),
        (scattered(5000, 60_000), "sorted slices with 16-bit columns", 12.0),
        (scattered(5000, 130_000), "sorted slices", 14.5),
        (skewed(scalar_mesh(3000, 700)), "sorted slices with 16-bit columns", 12.0),
        // Here a row's columns are further apart than 16 bits can count.
        (skewed(scalar_mesh(100_000, 40_000)), "sorted slices with 16-bit columns", 13.0),
        (scalar_mesh(160_000, 700), "half-stored sorted slices", 7.0),
        (scattered(70_000, 1_000_000), "cache tiles", 12.1),
    ];
    for (csr, layout, most_bytes_an_entry) in cases {
        let matrix = auto(&csr);
        assert!(matrix.describe().starts_with(&format!("{layout} (")), "{}", matrix.describe());
        let bytes_an_entry = matrix.bytes() as f64 / csr.entries() as f64;
        assert!(bytes_an_entry < most_bytes_an_entry, "{layout}: {bytes_an_entry}");
        assert_multiplies(layout, &csr, |a, x, b, y| {
            matrix.multiply(&pool(1), (a, x, b), y, &|| ())
        });
    }
}

#[test]
fn every_kernel_polls_as_it_goes_and_only_on_the_calling_thread() {
    let stencil = matrix(40_000, 40_000, |row| around(row, &[0, 1, 2, 30, 900]));
    let caller = std::thread::current().id();
    let irregular = [mesh(8000, |_| 3), scalar_mesh(14_000, 300), scattered(70_000, 600_000)];
    for csr in [skewed(stencil.clone()), stencil].into_iter().chain(irregular) {
        let (x, mut y) = (vec![1.0; csr.cols], vec![0.0; csr.rows()]);
        for &format in
            CpuFormat::ALL.iter().filter(|&&it| csr.cols < 100_000 || it != CpuFormat::Hdia)
        {
            for (pool, auto) in
                [(pool(1), EAGER), (pool(2), Thresholds { cached_columns: 1 << 30, ..EAGER })]
            {
                let matrix = CpuMatrix::tuned(
                    &csr.view(),
                    format,
                    &pool,
                    Tuning { auto, ..Tuning::default() },
                );
                let polls = std::cell::Cell::new(0);
                matrix.multiply(&pool, (1.0, &x, 0.0), &mut y, &|| {
                    assert_eq!(std::thread::current().id(), caller);
                    polls.set(polls.get() + 1);
                });
                let calls_at = [80_000, 190_000, 350_000];
                let least = calls_at.partition_point(|&at| at < csr.entries() / pool.threads());
                assert!(polls.get() >= least.max(1), "{}: {polls:?}", matrix.describe());
            }
        }
    }
}

#[test]
fn auto_changes_layout_where_the_matrix_does() {
    let csr = matrix(8192, 8192, |row| match row {
        ..4096 => vec![row, row + 1, row + 2],
        _ => vec![hash(row, 0) % 8192],
    });
    let matrix = auto(&csr);
    assert!(matrix.describe().contains("75.0% of the entries in diagonals"));
    assert!(matrix.describe().contains("25.0% of the entries in sorted slices"));
}

#[test]
fn a_step_reaches_exactly_65536_columns_from_its_base() {
    for (distance, is_narrow) in [(65_535, true), (65_536, false)] {
        let csr = matrix(2, 100_000, |row| [512 + row * distance]);
        let matrix = auto(&csr);
        assert_eq!(matrix.describe().contains("16-bit"), is_narrow, "{}", matrix.describe());
        assert_multiplies("far ends", &csr, |a, x, b, y| {
            matrix.multiply(&pool(1), (a, x, b), y, &|| ())
        });
    }
}

#[test]
fn an_entry_out_of_reach_waits_for_a_later_step() {
    // In one short row, and within one step of a long one.
    let csr = matrix(400, 120_000, |row| match row {
        77 => vec![5, 9, 110_000],
        200 => (0..100).map(|k| 3 * k + k / 52 * 100_000).collect(),
        _ => (0..3).map(|k| hash(row, k) % 3000).collect(),
    });
    assert!(auto(&csr).describe().contains("sorted slices with 16-bit"));
    assert_every_layout_multiplies("outliers", &csr, 0);
}

#[test]
fn threaded_half_storage_repeats_bit_for_bit() {
    let (csr, pool) = (mesh(1000, |_| 3), pool(3));
    let matrix = CpuMatrix::new(&csr.view(), CpuFormat::Auto, &pool);
    assert!(matrix.bytes() < 6 * csr.entries(), "{}", matrix.describe());
    let x: Vec<f64> = (0..csr.cols).map(|col| (col as f64).sin()).collect();
    let product = || {
        let mut y = vec![0.0; csr.rows()];
        matrix.multiply(&pool, (0.3, &x, 0.0), &mut y, &|| ());
        y
    };
    let expected = product();
    assert!((0..10).all(|_| product() == expected));
}

#[test]
fn exploding_padding_is_refused_with_its_size_and_a_better_format() {
    const N: usize = 2_000_000;
    let mut arrow = Csr::new(N);
    arrow.push_row((0..N as u32).map(|column| (column, 1.0)));
    (1..1024).for_each(|row| arrow.push_row([(row, 1.0)]));
    for (format, size) in
        [(CpuFormat::Ell, "24.58 GB"), (CpuFormat::Hll, "0.77 GB"), (CpuFormat::Hdia, "0.53 GB")]
    {
        let error = CpuMatrix::bytes_needed(&arrow.view(), format).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        let message = error.to_string();
        assert!(
            [format.name(), size, "use CSR or AUTO"].iter().all(|part| message.contains(part)),
            "{message}"
        );
    }
}

#[test]
fn ghost_entries_are_added_to_their_own_rows_only() {
    let large = [("large", scattered(9000, 500))];
    for (name, csr) in awkward().into_iter().chain(large) {
        for (threads, spacing) in [(1, 1), (3, 7)] {
            let pool = pool(threads);
            let rows: Vec<u32> = (0..csr.rows() as u32).map(|row| 40 + spacing * row).collect();
            let ghost = CpuMatrix::new(&csr.spread(&rows).view(), CpuFormat::Auto, &pool);
            assert_multiplies(name, &csr, |alpha, ghosts, beta, y| {
                let mut all = vec![7.0; 50 + spacing as usize * csr.rows()];
                for (&row, y) in rows.iter().zip(&*y) {
                    all[row as usize] = if beta == 0.0 { 0.0 } else { beta * y };
                }
                ghost.multiply(&pool, (alpha, ghosts, 1.0), &mut all, &|| ());
                for (&row, y) in rows.iter().zip(y) {
                    *y = std::mem::replace(&mut all[row as usize], 7.0);
                }
                assert!(all.iter().all(|&other| other == 7.0), "{name}");
            });
        }
    }
}

#[test]
fn names_parse_in_any_case_and_a_wrong_one_lists_them() {
    for &format in CpuFormat::ALL {
        assert_eq!(format.name().to_lowercase().parse(), Ok(format));
    }
    let error = "HYB".parse::<CpuFormat>().unwrap_err().to_string();
    assert!(error.contains("'HYB'") && error.contains("AUTO, COO, CSR, ELL, HLL, HDIA"));
}
