//! The formats that users can ask for.

use crate::choice::choice;

choice! {
    /// How a matrix is stored for a product on a GPU.
    pub enum GpuFormat {
        /// Unpadded slices with few or no column indices, or `CSRG` where rows are too uneven.
        #[default]
        Auto = "AUTO",
        /// CsrRows sparse rows, shared evenly among warps.
        Csrg = "CSRG",
        /// Every row padded to the longest.
        Elg = "ELG",
        /// Hacks of 32 rows, each padded to its own longest row.
        Hlg = "HLG",
        /// `ELG` for the usual row length, and `CSRG` for the rest.
        Hybg = "HYBG",
        /// Hacks of 32 rows, each stored as its diagonals.
        Hdiag = "HDIAG",
        /// A baseline: cuSPARSE's `CUSPARSE_SPMV_CSR_ALG1`.
        CusparseCsr1 = "CUSPARSE_CSR_ALG1",
        /// A baseline: cuSPARSE's `CUSPARSE_SPMV_CSR_ALG2`.
        CusparseCsr2 = "CUSPARSE_CSR_ALG2",
        /// A baseline: cuSPARSE's sliced ELL, with slices of 32 rows.
        CusparseSell = "CUSPARSE_SELL",
    }
}

impl GpuFormat {
    /// Whether the product is cuSPARSE's, which must then be installed.
    pub fn is_cusparse(self) -> bool {
        matches!(self, Self::CusparseCsr1 | Self::CusparseCsr2 | Self::CusparseSell)
    }
}
