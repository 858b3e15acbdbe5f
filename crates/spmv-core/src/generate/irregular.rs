//! The columns, ascending, of any one row of the matrices whose rows differ widely in length.

use crate::hash::{hash_pair, uniform};

/// Past every column, so that these draws are independent of the values.
const LENGTH_SEED: u64 = 1 << 62;
const COLUMN_SEED: u64 = 1 << 63;

pub(super) fn powerlaw_length(row: u64, size: u64) -> u64 {
    // Pareto with exponent 8/5, by square roots: they round alike on every machine.
    let root = uniform(row, LENGTH_SEED).sqrt();
    ((6.25 / (root * root.sqrt().sqrt())) as u64).min(size)
}

/// One random column from each of as many equal runs as the row has entries.
pub(super) fn powerlaw_columns(row: u64, size: u64) -> impl Iterator<Item = u64> {
    let runs = powerlaw_length(row, size);
    let (width, wider) = (size / runs, size % runs);
    (0..runs).map(move |run| {
        run * width
            + run.min(wider)
            + hash_pair(row, COLUMN_SEED + run) % (width + u64::from(run < wider))
    })
}

/// R-MAT places an edge by choosing a quadrant for each bit of its row and column. So a row's bits
/// give its share of the edges, and the odds of each bit of their columns. Repeated edges count
/// once, and those past `size` are left out.
pub(super) fn rmat_columns(row: u64, size: u64) -> Vec<u64> {
    const EDGES_A_ROW: f64 = 16.0;
    /// Graph500's probabilities, by the row's bit and then the column's.
    const QUADRANTS: [[f64; 2]; 2] = [[0.57, 0.19], [0.19, 0.05]];
    const HALVES: [f64; 2] = [QUADRANTS[0][0] + QUADRANTS[0][1], QUADRANTS[1][0] + QUADRANTS[1][1]];
    /// Of 256 values of a byte, those that set the column's bit.
    const RIGHT: [u8; 2] = [
        (256.0 * QUADRANTS[0][1] / HALVES[0]).round() as u8,
        (256.0 * QUADRANTS[1][1] / HALVES[1]).round() as u8,
    ];

    let bits = u64::from(size.next_power_of_two().ilog2());
    let row_bit = |bit: u64| (row >> bit & 1) as usize;
    let expected =
        (0..bits).fold(EDGES_A_ROW * size as f64, |edges, bit| edges * HALVES[row_bit(bit)]);
    let column = |edge: u64| {
        let draws =
            (0..8).flat_map(|word| hash_pair(row, COLUMN_SEED + 8 * edge + word).to_le_bytes());
        (0..bits)
            .zip(draws)
            .fold(0, |column, (bit, draw)| column | u64::from(draw < RIGHT[row_bit(bit)]) << bit)
    };
    ascending((0..(expected + uniform(row, LENGTH_SEED)) as u64).map(column), size)
}

/// Each node of a circuit is wired to a few near it, and half of the nodes to one of eight rails.
pub(super) fn rails_columns(row: u64, size: u64) -> Vec<u64> {
    const RAILS: u64 = 8;
    const REACH: u64 = 512;

    let spacing = size.div_ceil(RAILS);
    let rail_of =
        |node| Some(hash_pair(node, COLUMN_SEED) % (2 * RAILS) * spacing).filter(|&it| it < size);
    let wires = 1..=2 + hash_pair(row, LENGTH_SEED) % 5;
    let near = wires
        .map(|wire| (row + hash_pair(row, COLUMN_SEED + wire) % (2 * REACH)).wrapping_sub(REACH));
    let candidates = if row.is_multiple_of(spacing) { 0..size } else { 0..0 };
    let attached = candidates.filter(|&node| rail_of(node) == Some(row));
    ascending(near.chain([row]).chain(rail_of(row)).chain(attached), size)
}

/// The distinct columns below `size`.
fn ascending(columns: impl Iterator<Item = u64>, size: u64) -> Vec<u64> {
    let mut columns = Vec::from_iter(columns.filter(|&column| column < size));
    columns.sort_unstable();
    columns.dedup();
    columns
}
