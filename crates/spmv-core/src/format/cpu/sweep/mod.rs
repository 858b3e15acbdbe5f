//! Triangular solves and SOR on a rank's block.
//!
//! Every row still gets the newest x of the rows before it, so the results are those of the plain
//! loops up to rounding, and iteration counts hold. Once x holds an infinity or a NaN, it may
//! spread to rows that the plain loops would have spared.

mod diagonals;
mod levels;
mod nodes;
mod pass;
mod split;
#[cfg(test)]
mod tests;

use std::ptr;

use super::isa::{Isa, Kernel};
use super::simd::Simd;
use crate::error::{Error, Result};
use crate::format::buffer::Buffer;
use crate::format::hack::pieces;
use diagonals::DiagonalSweeps;
use levels::LevelSweeps;
use nodes::{NodeSweeps, find_nodes};
use pass::Pass;
pub use split::Split;

/// What a block's sweeps can make use of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Structure {
    /// Neighbouring rows have their entries at the same offsets, as in a stencil.
    Diagonals,
    /// Neighbouring rows have the same columns, as the unknowns of a node do.
    Nodes,
    /// Neither.
    Irregular,
}

impl Structure {
    /// From a sample of the rows.
    pub fn of(split: &Split) -> Self {
        const SAMPLES: usize = 32;
        const SAMPLE_ROWS: usize = 120;
        let stride = (split.rows() / SAMPLE_ROWS / SAMPLES).max(1);
        let (mut rows, mut nodes) = (0, 0);
        for sample in pieces(0..split.rows(), SAMPLE_ROWS).step_by(stride) {
            rows += sample.len();
            nodes += find_nodes(split, sample).count();
        }
        if 3 * nodes <= 2 * rows && NodeSweeps::can_index(split) {
            Self::Nodes
        } else if DiagonalSweeps::seem_to_suit(split) {
            Self::Diagonals
        } else {
            Self::Irregular
        }
    }
}

/// One call of SOR.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Sor {
    /// The relaxation factor, which is 1 for Gauss-Seidel and for the block method.
    pub omega: f64,
    /// Whether an iteration has a forward sweep.
    pub forward: bool,
    /// Whether it then has a backward one.
    pub backward: bool,
    /// The first guess is 0, and what x holds is ignored.
    pub starts_from_zero: bool,
    /// At least one.
    pub iterations: usize,
}

enum Layout {
    Diagonals(DiagonalSweeps),
    Nodes(NodeSweeps),
    Levels(LevelSweeps),
}

/// A block, or its LU factors, stored for fast sweeps. They run on the calling thread.
pub struct Sweeps {
    layout: Layout,
    isa: Isa,
    rows: usize,
    entries: usize,
    /// Of the diagonal. The block method has none.
    reciprocals: Buffer<f64>,
}

impl Sweeps {
    /// For triangular solves, or for pointwise SOR.
    pub fn new(split: &Split) -> Result<Self> {
        Self::with_structure(split, Structure::of(split), Isa::best())
    }

    fn with_structure(split: &Split, structure: Structure, isa: Isa) -> Result<Self> {
        expect_well_formed(split)?;
        let layout = match structure {
            Structure::Diagonals => DiagonalSweeps::new(split).map(Layout::Diagonals),
            Structure::Nodes => Some(Layout::Nodes(NodeSweeps::new(split))),
            Structure::Irregular => None,
        };
        let layout = layout.unwrap_or_else(|| Layout::Levels(LevelSweeps::new(split)));
        Self::filled(split, layout, split.rows(), isa)
    }

    /// For block Gauss-Seidel, which solves exactly with the diagonal block of each node.
    pub fn by_blocks(split: &Split, node_heights: &[usize]) -> Result<Self> {
        expect_well_formed(split)?;
        let layout = Layout::Nodes(NodeSweeps::with_inverses(split, node_heights)?);
        Self::filled(split, layout, 0, Isa::best())
    }

    fn filled(split: &Split, layout: Layout, reciprocals: usize, isa: Isa) -> Result<Self> {
        let (rows, entries, reciprocals) =
            (split.rows(), split.values.len(), Buffer::zeroed(reciprocals));
        let mut sweeps = Self { layout, isa, rows, entries, reciprocals };
        sweeps.update(split)?;
        Ok(sweeps)
    }

    /// Takes new values for the same pattern. After an error, sweeps are wrong until a call succeeds.
    pub fn update(&mut self, split: &Split) -> Result<()> {
        let mut is_regular = true;
        match &mut self.layout {
            Layout::Diagonals(layout) => layout.fill(split),
            Layout::Levels(layout) => layout.fill(split),
            Layout::Nodes(layout) if layout.is_block_method() => {
                is_regular = layout.invert_blocks(split)
            }
            Layout::Nodes(_) => {}
        }
        for (row, reciprocal) in self.reciprocals.iter_mut().enumerate() {
            let stored = split.diagonal(row);
            *reciprocal = if split.is_factored { stored } else { stored.recip() };
            is_regular &= reciprocal.is_finite();
        }
        if is_regular { Ok(()) } else { Err(Error::unsupported("it has a zero pivot")) }
    }

    /// Solves `LUx = b`. Without `b`, x holds it at first. `values` are the factors' own.
    pub fn solve(&self, values: &[f64], b: Option<&[f64]>, x: &mut [f64]) {
        let mut pass = self.pass(values, b, x);
        // SAFETY: `pass` has checked the lengths.
        unsafe {
            self.run(false, Pass { reciprocals: ptr::null(), ..pass });
            pass.rhs = pass.x;
            self.run(true, pass);
        }
    }

    /// Improves x as a solution of `Ax = b`. `values` are A's own.
    pub fn relax(&self, values: &[f64], sor: Sor, b: &[f64], x: &mut [f64]) {
        let Sor { omega, forward, backward, starts_from_zero, mut iterations } = sor;
        assert!(omega == 1.0 || self.reciprocals.len() == self.rows, "the block method has no ω");
        let from_zero = Pass { weight: omega, ..self.pass(values, Some(b), x) };
        let general = Pass { takes_both: true, keep: 1.0 - omega, ..from_zero };
        // SAFETY: `pass` has checked the lengths.
        unsafe {
            if starts_from_zero {
                self.run(!forward, from_zero);
                if forward && backward {
                    // The forward sweep left x = ω(b − Lx)/d, which the backward one would compute again.
                    self.run(true, Pass { rhs: ptr::null(), keep: 2.0 - omega, ..from_zero });
                }
                iterations -= 1;
            }
            for _ in 0..iterations {
                if forward {
                    self.run(false, general);
                }
                if backward {
                    self.run(true, general);
                }
            }
        }
    }

    fn pass(&self, values: &[f64], b: Option<&[f64]>, x: &mut [f64]) -> Pass {
        let has_values = !self.reads_values_in_place() || values.len() == self.entries;
        assert!(
            has_values && x.len() == self.rows && b.is_none_or(|b| b.len() == self.rows),
            "an array does not fit"
        );
        let x = x.as_mut_ptr();
        Pass {
            takes_both: false,
            keep: 0.0,
            weight: 1.0,
            reciprocals: self.reciprocals.as_ptr(),
            rhs: b.map_or(x, <[f64]>::as_ptr),
            x,
            values: values.as_ptr(),
        }
    }

    /// # Safety
    ///
    /// The pass's arrays have the block's lengths.
    unsafe fn run(&self, is_backward: bool, pass: Pass) {
        // SAFETY: that is all that a sweep needs.
        unsafe {
            match is_backward {
                false => self.isa.run(Sweep::<false>(&self.layout, pass)),
                true => self.isa.run(Sweep::<true>(&self.layout, pass)),
            }
        }
    }

    /// If not, sweeps ignore the values that they are given.
    pub fn reads_values_in_place(&self) -> bool {
        matches!(self.layout, Layout::Nodes(_))
    }

    /// The memory that this takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.reciprocals)
            + match &self.layout {
                Layout::Diagonals(layout) => layout.bytes(),
                Layout::Nodes(layout) => layout.bytes(),
                Layout::Levels(layout) => layout.bytes(),
            }
    }

    /// The layout in a few words.
    pub fn describe(&self) -> String {
        let layout = match &self.layout {
            Layout::Diagonals(_) => "two triangles of diagonals",
            Layout::Nodes(_) => "an index of its dense blocks, with the values left in place",
            Layout::Levels(_) => "slices of independent rows",
        };
        format!("{layout}; {} kernels", self.isa.name())
    }
}

fn expect_well_formed(split: &Split) -> Result<()> {
    match split.is_well_formed() {
        true => Ok(()),
        false => Err(Error::unsupported("its columns are out of order")),
    }
}

/// The pass's arrays have the layout's lengths.
struct Sweep<'a, const BACKWARD: bool>(&'a Layout, Pass);

impl<const BACKWARD: bool> Kernel for Sweep<'_, BACKWARD> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        // SAFETY: the arrays have the layout's lengths.
        unsafe {
            match self.0 {
                Layout::Diagonals(layout) => layout.sweep::<S, BACKWARD>(self.1),
                Layout::Nodes(layout) => layout.sweep::<S, BACKWARD>(self.1),
                Layout::Levels(layout) => layout.sweep::<S, BACKWARD>(self.1),
            }
        }
    }
}
