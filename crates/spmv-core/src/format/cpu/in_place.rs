//! Both products with a matrix of dense blocks, straight from its owner's values.

use super::block_index::BlockIndex;
use super::dense_block::{TALLEST, with_height};
use super::isa::{Isa, Kernel};
use super::layout::Operands;
use super::progress::Progress;
use super::simd::{Lanes, Simd};
use crate::csr::CsrView;

pub(crate) struct InPlaceMatrix {
    index: BlockIndex,
    isa: Isa,
    rows: usize,
    cols: usize,
    entries: usize,
}

impl InPlaceMatrix {
    pub(crate) fn can_index(csr: &CsrView) -> bool {
        BlockIndex::can_index(csr.cols, csr.entries())
    }

    pub(crate) fn new(csr: &CsrView) -> Self {
        Self::for_isa(csr, Isa::best())
    }

    pub(super) fn for_isa(csr: &CsrView, isa: Isa) -> Self {
        assert!(Self::can_index(csr));
        let mut index = BlockIndex::default();
        for node in csr.alike_rows(0..csr.rows(), TALLEST) {
            index.add_node(csr.row(node.start).0, csr.starts[node].iter().copied());
        }
        Self { index, isa, rows: csr.rows(), cols: csr.cols, entries: csr.entries() }
    }

    /// `y = αAx + βy`, or the same with the transpose of A.
    pub(crate) fn multiply(
        &self,
        values: &[f64],
        is_transposed: bool,
        (alpha, x, beta): (f64, &[f64], f64),
        y: &mut [f64],
        poll: &dyn Fn(),
    ) {
        let shape = if is_transposed { (x.len(), y.len()) } else { (y.len(), x.len()) };
        assert!(
            shape == (self.rows, self.cols) && values.len() == self.entries,
            "an array does not fit"
        );
        let operands = Operands { alpha, x, beta, progress: &Progress::new(poll) };
        // SAFETY: the lengths were just checked.
        unsafe { self.isa.run(Product { index: &self.index, values, is_transposed, operands, y }) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.index.bytes()
    }

    pub(crate) fn describe(&self) -> String {
        format!(
            "an index of its dense blocks, with the values left in place; {} kernels",
            self.isa.name()
        )
    }
}

/// The arrays have the lengths of the matrix that was indexed.
struct Product<'a> {
    index: &'a BlockIndex,
    values: &'a [f64],
    is_transposed: bool,
    operands: Operands<'a>,
    y: &'a mut [f64],
}

impl Kernel for Product<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self) {
        let Self { index, values, is_transposed, operands, y } = self;
        if is_transposed {
            operands.scale(y);
        }
        let (x, y) = (operands.x.as_ptr(), y.as_mut_ptr());
        let mut top = 0;
        for &node in &index.nodes {
            // SAFETY: the node is at `top`, and its rows and columns lie within the vectors.
            unsafe {
                with_height!(node.height, H => {
                    let rows = index.rows::<H, false>(node, top, values.as_ptr());
                    let mut lanes = [S::X4::splat(0.0); H];
                    if is_transposed {
                        for (row, own) in lanes.iter_mut().enumerate() {
                            *own = Lanes::splat(operands.alpha * *x.add(top + row));
                        }
                        rows.add_images(&lanes, y);
                    } else {
                        rows.add_terms::<_, false>(&mut lanes, x);
                        for (row, sums) in lanes.into_iter().enumerate() {
                            operands.finish(sums.sum(), &mut *y.add(top + row));
                        }
                    }
                    operands.progress.advance(H * rows.entries);
                })
            }
            top += node.height as usize;
        }
    }
}
