//! One pass over the rows, which is all that a triangular solve or SOR is made of.

/// Row after row, with the newest x:
///
/// `x[i] = keep * x[i] + weight * (rhs[i] - Σ a[i][j] * x[j]) / a[i][i]`
///
/// The sum runs over the rows that the pass has already done: the lower triangle going forward, and
/// the upper one going backward.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    /// The sum also takes the other triangle, with the old x.
    pub(super) takes_both: bool,
    /// If 0, the old `x[i]` is not read.
    pub(super) keep: f64,
    pub(super) weight: f64,
    /// The reciprocals of the diagonal. Null for a unit diagonal.
    pub(super) reciprocals: *const f64,
    /// Null for zeros. It may be x itself.
    pub(super) rhs: *const f64,
    pub(super) x: *mut f64,
    /// The owner's array, for the layouts that have no copy.
    pub(super) values: *const f64,
}

impl Pass {
    /// # Safety
    ///
    /// Each vector that is not null has the row.
    #[inline(always)]
    pub(super) unsafe fn rhs_of(&self, row: usize) -> f64 {
        // SAFETY: the vector has the row.
        if self.rhs.is_null() { 0.0 } else { unsafe { *self.rhs.add(row) } }
    }

    /// What the row's residual is multiplied by.
    ///
    /// # Safety
    ///
    /// As for [`Self::rhs_of`].
    #[inline(always)]
    pub(super) unsafe fn scale_of(&self, row: usize) -> f64 {
        if self.reciprocals.is_null() {
            1.0
        } else {
            // SAFETY: the vector has the row.
            self.weight * unsafe { *self.reciprocals.add(row) }
        }
    }

    /// What stays of the row's old x.
    ///
    /// # Safety
    ///
    /// As for [`Self::rhs_of`].
    #[inline(always)]
    pub(super) unsafe fn kept_of(&self, row: usize) -> f64 {
        // SAFETY: the vector has the row.
        if self.keep == 0.0 { 0.0 } else { self.keep * unsafe { *self.x.add(row) } }
    }
}
