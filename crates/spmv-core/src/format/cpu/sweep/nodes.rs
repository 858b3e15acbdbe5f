//! Sweeps for finite elements, straight from the owner's values. The rows of a node take their
//! blocks outside the diagonal together, by vectors, and then solve with their own small block.

use std::ops::Range;

use super::pass::Pass;
use super::split::{Side, Split};
use crate::error::{Error, Result};
use crate::format::cpu::block_index::{BlockIndex, Node};
use crate::format::cpu::dense_block::{TALLEST, WIDEST, with_height};
use crate::format::cpu::simd::{Lanes, Simd, first};

pub(super) struct NodeSweeps {
    rows: usize,
    /// Each without the nodes' own diagonal blocks, whose values adjoin theirs.
    lower: BlockIndex,
    upper: BlockIndex,
    /// For the block method, the inverse of each node's diagonal block, by columns.
    inverses: Option<Vec<f64>>,
}

/// Whether `row` can join the rows above it from `top` on: its columns are theirs, and the block
/// that they all have on the diagonal is full.
fn joins(split: &Split, top: usize, row: usize) -> bool {
    let (lower, upper) = (split.columns_of(Side::Lower, row), split.columns_of(Side::Upper, row));
    let (lower_above, upper_above) =
        (split.columns_of(Side::Lower, row - 1), split.columns_of(Side::Upper, row - 1));
    row < top + TALLEST
        && lower.split_last() == Some((&(row as u32 - 1), lower_above))
        && upper_above.split_first() == Some((&(row as u32), upper))
}

/// Cuts `rows` into the tallest nodes that they allow.
pub(super) fn find_nodes<'a>(
    split: &'a Split,
    mut rows: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + 'a {
    std::iter::from_fn(move || {
        let top = rows.next()?;
        while !rows.is_empty() && joins(split, top, rows.start) {
            rows.start += 1;
        }
        Some(top..rows.start)
    })
}

impl NodeSweeps {
    pub(super) fn can_index(split: &Split) -> bool {
        BlockIndex::can_index(split.rows(), split.values.len())
    }

    /// For the pointwise method.
    pub(super) fn new(split: &Split) -> Self {
        Self::of_nodes(split, find_nodes(split, 0..split.rows()))
    }

    /// For the block method on nodes of these heights.
    pub(super) fn with_inverses(split: &Split, heights: &[usize]) -> Result<Self> {
        let (mut nodes, mut top) = (Vec::with_capacity(heights.len()), 0);
        for &height in heights {
            let fits = height > 0 && top + height <= split.rows();
            if !fits || !(top + 1..top + height).all(|row| joins(split, top, row)) {
                return Err(Error::unsupported("its nodes are not dense blocks"));
            }
            nodes.push(top..top + height);
            top += height;
        }
        if top != split.rows() || !Self::can_index(split) {
            return Err(Error::unsupported("its nodes cannot be indexed"));
        }
        let inverses = vec![0.0; heights.iter().map(|height| height * height).sum()];
        Ok(Self { inverses: Some(inverses), ..Self::of_nodes(split, nodes.into_iter()) })
    }

    fn of_nodes(split: &Split, nodes: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut lower, mut upper) = (BlockIndex::default(), BlockIndex::default());
        for node in nodes {
            let last = node.end - 1;
            let lower_start = |row| split.span(Side::Lower, row).start;
            let upper_start = |row| split.span(Side::Upper, row).start + (last - row);
            lower
                .add_node(split.columns_of(Side::Lower, node.start), node.clone().map(lower_start));
            upper.add_node(split.columns_of(Side::Upper, last), node.map(upper_start));
        }
        Self { rows: split.rows(), lower, upper, inverses: None }
    }

    pub(super) fn is_block_method(&self) -> bool {
        self.inverses.is_some()
    }

    /// For the block method. False if a diagonal block is singular, or nearly.
    pub(super) fn invert_blocks(&mut self, split: &Split) -> bool {
        let (mut top, mut rest) = (0, self.inverses.as_deref_mut().unwrap_or_default());
        for node in &self.lower.nodes {
            let height = node.height as usize;
            let inverse = rest.split_off_mut(..height * height).expect("the blocks were counted");
            if !with_height!(height, H => invert::<H>(split, top, inverse)) {
                return false;
            }
            top += height;
        }
        true
    }

    pub(super) fn bytes(&self) -> usize {
        self.lower.bytes() + self.upper.bytes() + self.inverses.as_deref().map_or(0, size_of_val)
    }

    /// # Safety
    ///
    /// The pass's arrays are those of the block, and the CPU has the instructions of `S`.
    #[inline(always)]
    pub(super) unsafe fn sweep<S: Simd, const BACKWARD: bool>(&self, pass: Pass) {
        let (done, other) = self.triangles::<BACKWARD>();
        let count = done.nodes.len();
        let mut top = if BACKWARD { self.rows } else { 0 };
        let inverses = self.inverses.as_deref().map(<[f64]>::as_ptr_range);
        let mut inverse = inverses.map(|all| if BACKWARD { all.end } else { all.start });
        let mut step = 0;
        while step < count {
            let index = |step| if BACKWARD { count - 1 - step } else { step };
            let height = done.nodes[index(step)].height;
            // Nodes of one height come in long runs, and a loop for each keeps its state in registers.
            with_height!(height, H => {
                while step < count && done.nodes[index(step)].height == height {
                    let nodes = [&done.nodes[index(step)], &other.nodes[index(step)]];
                    if BACKWARD {
                        top -= H;
                        inverse = inverse.map(|inverse| inverse.wrapping_sub(H * H));
                    }
                    // SAFETY: the nodes and the inverse are those at `top`.
                    unsafe {
                        match inverse {
                            Some(inverse) => self.solve_block::<S, H, BACKWARD>(pass, nodes, top, inverse),
                            None => self.solve_rows::<S, H, BACKWARD>(pass, nodes, top),
                        }
                    }
                    if !BACKWARD {
                        top += H;
                        inverse = inverse.map(|inverse| inverse.wrapping_add(H * H));
                    }
                    step += 1;
                }
            })
        }
    }

    /// The triangle whose rows a sweep has done when it comes to a node, and the other.
    #[inline(always)]
    fn triangles<const BACKWARD: bool>(&self) -> (&BlockIndex, &BlockIndex) {
        if BACKWARD { (&self.upper, &self.lower) } else { (&self.lower, &self.upper) }
    }

    /// The right-hand sides of a node's rows, less their terms outside its diagonal block.
    ///
    /// # Safety
    ///
    /// As for [`Self::sweep`], with the nodes at `top` of the [`Self::triangles`], of height `H`.
    #[inline(always)]
    unsafe fn residuals<S: Simd, const H: usize, const BACKWARD: bool>(
        &self,
        pass: Pass,
        nodes: [&Node; 2],
        top: usize,
    ) -> [f64; H] {
        let (done, other) = self.triangles::<BACKWARD>();
        // SAFETY: the indexes have these nodes, and the vectors have their rows and columns.
        unsafe {
            let mut sums = [S::X4::splat(0.0); H];
            if pass.takes_both {
                let rows = other.rows::<H, BACKWARD>(*nodes[1], top, pass.values);
                rows.add_terms::<_, BACKWARD>(&mut sums, pass.x);
            }
            let rows = done.rows::<H, BACKWARD>(*nodes[0], top, pass.values);
            rows.add_terms::<_, BACKWARD>(&mut sums, pass.x);
            let mut residuals = [0.0; H];
            for row in 0..H {
                residuals[row] = pass.rhs_of(top + row) - sums[row].sum();
            }
            residuals
        }
    }

    /// The block method. The results are stored as vectors, because the next node loads them so,
    /// and a vector load stalls on scalar stores.
    ///
    /// # Safety
    ///
    /// As for [`Self::residuals`], with the node's inverse.
    #[inline(always)]
    unsafe fn solve_block<S: Simd, const H: usize, const BACKWARD: bool>(
        &self,
        pass: Pass,
        nodes: [&Node; 2],
        top: usize,
        inverse: *const f64,
    ) {
        // SAFETY: x has the node's rows, the inverse has `H` columns of `H`, and the masks stay within both.
        unsafe {
            let residuals = self.residuals::<S, H, BACKWARD>(pass, nodes, top);
            for row in (0..H).step_by(WIDEST) {
                let (x, mask) = (pass.x.add(top + row), first(H - row));
                let mut result = S::X4::splat(0.0);
                if pass.keep != 0.0 {
                    result = S::X4::load_masked(x, mask).mul(S::X4::splat(pass.keep));
                }
                for (column, &residual) in residuals.iter().enumerate() {
                    let coefficients = S::X4::load_masked(inverse.add(column * H + row), mask);
                    result = result.add_product(coefficients, S::X4::splat(residual));
                }
                if H - row >= WIDEST { result.store(x) } else { result.store_masked(x, mask) }
            }
        }
    }

    /// The pointwise method.
    ///
    /// # Safety
    ///
    /// As for [`Self::residuals`].
    #[inline(always)]
    unsafe fn solve_rows<S: Simd, const H: usize, const BACKWARD: bool>(
        &self,
        pass: Pass,
        nodes: [&Node; 2],
        top: usize,
    ) {
        // SAFETY: the indexes have these nodes. A row's values in its node's own block lie right
        // after those of the lower index, and right before those of the upper one.
        unsafe {
            let residuals = self.residuals::<S, H, BACKWARD>(pass, nodes, top);
            let [lower, upper] = if BACKWARD { [nodes[1], nodes[0]] } else { nodes };
            let lower = self.lower.rows::<H, BACKWARD>(*lower, top, pass.values);
            let upper = self.upper.rows::<H, BACKWARD>(*upper, top, pass.values);
            let x = pass.x.add(top);
            for turn in 0..H {
                let row = if BACKWARD { H - 1 - turn } else { turn };
                let mut residual = residuals[row];
                for step in 0..H {
                    let column = if BACKWARD { H - 1 - step } else { step };
                    if step < turn || (step > turn && pass.takes_both) {
                        let value = match column < row {
                            true => *lower.own[row].add(lower.entries + column),
                            false => *upper.own[row].sub(H - column),
                        };
                        residual = S::add_product(residual, -value, *x.add(column));
                    }
                }
                *x.add(row) =
                    S::add_product(pass.kept_of(top + row), pass.scale_of(top + row), residual);
            }
        }
    }
}

/// Inverts the diagonal block at `top` by Gauss-Jordan elimination with partial pivoting.
fn invert<const H: usize>(split: &Split, top: usize, inverse: &mut [f64]) -> bool {
    // PETSc's own threshold for a zero pivot.
    const LEAST_PIVOT: f64 = 100.0 * f64::EPSILON;
    let (mut left, mut right) = ([[0.0; H]; H], [[0.0; H]; H]);
    for row in 0..H {
        let start = split.span(Side::Lower, top + row).end - row;
        left[row].copy_from_slice(&split.values[start..start + H]);
        right[row][row] = 1.0;
    }
    for step in 0..H {
        for row in step + 1..H {
            if left[row][step].abs() > left[step][step].abs() {
                left.swap(row, step);
                right.swap(row, step);
            }
        }
        if !(LEAST_PIVOT..f64::INFINITY).contains(&left[step][step].abs()) {
            return false;
        }
        let reciprocal = left[step][step].recip();
        let [pivot_left, pivot_right] =
            [left[step], right[step]].map(|row| row.map(|value| reciprocal * value));
        for row in 0..H {
            let factor = left[row][step];
            for column in 0..H {
                left[row][column] -= factor * pivot_left[column];
                right[row][column] -= factor * pivot_right[column];
            }
        }
        (left[step], right[step]) = (pivot_left, pivot_right);
    }
    for (place, value) in inverse.iter_mut().enumerate() {
        *value = right[place % H][place / H];
    }
    true
}
