//! An unstructured tetrahedral mesh, of which any node's neighbours can be found alone.
//!
//! The points of an N³ grid get random priorities. Each cube, and each of its faces, is cut by the
//! diagonals from its corner of least priority, which gives tetrahedra that fit together. A node
//! then has 6 to 26 neighbours, 14 on average. Nodes are numbered in a shuffled order within
//! windows, so that columns are near but on no diagonals, as after reverse Cuthill-McKee.

use crate::hash::hash_pair;

const PRIORITY_SEED: u64 = 1 << 61;
const ORDER_SEED: u64 = 1 << 60;
const WINDOW: u64 = 256;

/// A step on the grid, with 0 for back, 1 for none and 2 for on.
type Offset = [usize; 3];

#[derive(Clone, Copy)]
pub(super) struct Mesh {
    side: u64,
}

impl Mesh {
    pub(super) fn new(side: u64) -> Self {
        Self { side }
    }

    /// The count of [`neighbours`](Self::neighbours).
    pub(super) fn degree(self, node: u64) -> u64 {
        self.joined(self.shuffled(node)).count() as u64
    }

    /// Ascending, and with the node itself.
    pub(super) fn neighbours(self, node: u64) -> impl Iterator<Item = u64> {
        let mut nodes =
            Vec::from_iter(self.joined(self.shuffled(node)).map(|it| self.shuffled(it)));
        nodes.sort_unstable();
        nodes.into_iter()
    }

    /// A node's grid point, and a grid point's node: three Feistel rounds that are their own inverse.
    fn shuffled(self, number: u64) -> u64 {
        let window = number / WINDOW;
        if window == self.side.pow(3) / WINDOW {
            return number;
        }
        let [outer, inner] = [0, 1].map(|round| hash_pair(window, ORDER_SEED + round));
        let mix = |table: u64, nibble: u64| table >> (4 * nibble) & 15;
        let (mut high, mut low) = (number >> 4 & 15, number & 15);
        high ^= mix(outer, low);
        low ^= mix(inner, high);
        high ^= mix(outer, low);
        window * WINDOW + 16 * high + low
    }

    /// The grid point itself, and those that share an edge with it.
    fn joined(self, point: u64) -> impl Iterator<Item = u64> {
        let (n, index) = (self.side, |[x, y, z]: Offset| x + 3 * y + 9 * z);
        let offset = |index: usize| -> Offset { [index % 3, index / 3 % 3, index / 9] };
        let centre = [point % n, point / n % n, point / n / n];
        let around: [Option<u64>; 27] = std::array::from_fn(|at| {
            let [x, y, z] =
                [0, 1, 2].map(|axis| (centre[axis] + offset(at)[axis] as u64).wrapping_sub(1));
            (x < n && y < n && z < n).then(|| x + n * (y + n * z))
        });
        let priority = around.map(|point| point.map_or(0, |it| hash_pair(it, PRIORITY_SEED)));
        // The two ends span an edge, a face or a cube, whose least corner must be one of them.
        let is_edge = move |&at: &usize| {
            let [x, y, z] = offset(at);
            let least_end = priority[at].min(priority[index([1; 3])]);
            let corners = [[x, 1, 1], [1, y, 1], [1, 1, z], [x, y, 1], [x, 1, z], [1, y, z]];
            corners.into_iter().all(|corner| priority[index(corner)] >= least_end)
        };
        (0..27).filter(is_edge).filter_map(move |at| around[at])
    }
}
