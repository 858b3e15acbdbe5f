//! The formats that users can ask for.

use crate::choice::choice;

choice! {
    /// How a matrix is stored for a product on the CPU.
    ///
    /// ```
    /// use spmv_core::CpuFormat;
    ///
    /// assert_eq!("hll".parse(), Ok(CpuFormat::Hll));
    /// assert_eq!(CpuFormat::default().to_string(), "AUTO");
    /// ```
    pub enum CpuFormat {
        /// Inspects the matrix and gives each stretch of rows the layout that suits it.
        #[default]
        Auto = "AUTO",
        /// A row, a column and a value for each entry.
        Coo = "COO",
        /// CsrRows sparse rows.
        Csr = "CSR",
        /// Every row padded to the longest.
        Ell = "ELL",
        /// Hacks of 32 rows, each padded to its own longest row.
        Hll = "HLL",
        /// Hacks of 32 rows, each stored as its diagonals.
        Hdia = "HDIA",
    }
}
