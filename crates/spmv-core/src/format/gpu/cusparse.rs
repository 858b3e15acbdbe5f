//! cuSPARSE's products, as the baseline for ours.

use std::ffi::{CStr, c_void};
use std::ptr;

use cudarc::cusparse::sys::{self, cusparseSpMVAlg_t, cusparseStatus_t};

use super::{Operands, Stored};
use crate::csr::Csr;
use crate::device::cuda::{Address, DeviceArray, Stream};
use crate::format::{HACK, Sliced};
use crate::{Error, ErrorKind, Gpu, Result};

const DOUBLE: sys::cudaDataType = sys::cudaDataType::CUDA_R_64F;
const INDEX: sys::cusparseIndexType_t = sys::cusparseIndexType_t::CUSPARSE_INDEX_32I;
const FROM_ZERO: sys::cusparseIndexBase_t = sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;
const PLAIN: sys::cusparseOperation_t = sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;

macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match sys::$function($($argument),*) {
            cusparseStatus_t::CUSPARSE_STATUS_SUCCESS => Ok(()),
            status => Err(Error::new(ErrorKind::Device, format!("{} failed: {status:?}", stringify!($function)))),
        }
    };
}

/// Calls one of the three functions that share a product's arguments.
macro_rules! spmv {
    ($function:ident, $this:expr, $alpha:expr, $beta:expr, $last:expr) => {
        call!($function(
            $this.library,
            PLAIN,
            ptr::from_ref::<f64>(&$alpha).cast(),
            $this.matrix,
            $this.x,
            ptr::from_ref::<f64>(&$beta).cast(),
            $this.y,
            DOUBLE,
            $this.algorithm,
            $last,
        ))
    };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Algorithm {
    Csr1,
    Csr2,
    Sell,
}

pub(super) struct Cusparse {
    library: sys::cusparseHandle_t,
    matrix: sys::cusparseSpMatDescr_t,
    x: sys::cusparseDnVecDescr_t,
    y: sys::cusparseDnVecDescr_t,
    algorithm: cusparseSpMVAlg_t,
    starts: DeviceArray<i32>,
    columns: DeviceArray<u32>,
    values: DeviceArray<f64>,
    workspace: DeviceArray<u8>,
}

fn pointer(address: Address) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

fn has(function: &CStr) -> bool {
    // SAFETY: loads NVIDIA's library, and only looks the function up.
    unsafe { sys::is_culib_present() && sys::culib().get::<extern "C" fn()>(function).is_ok() }
}

fn upload(
    gpu: &Gpu,
    starts: &[usize],
    columns: &[u32],
    values: &[f64],
) -> Result<(DeviceArray<i32>, DeviceArray<u32>, DeviceArray<f64>)> {
    if values.is_empty() || i32::try_from(values.len()).is_err() {
        return Err(Error::unsupported(
            "the cuSPARSE baseline needs from 1 to 2³¹ − 1 entries a rank",
        ));
    }
    let starts: Vec<_> = starts.iter().map(|&start| start as i32).collect();
    Ok((
        DeviceArray::new(gpu, &starts)?,
        DeviceArray::new(gpu, columns)?,
        DeviceArray::new(gpu, values)?,
    ))
}

/// Our HLL is cuSPARSE's sliced ELL, but for the column −1 with which that marks padding.
fn sliced_ell(csr: &Csr) -> Result<Sliced> {
    Sliced::check(csr, HACK, "CUSPARSE_SELL", "CSRG")?;
    let mut sliced = Sliced::new(csr, 0..csr.rows(), HACK);
    for (slice, lengths) in sliced.starts.windows(2).zip(sliced.lengths.chunks(HACK)) {
        for (place, column) in sliced.columns[slice[0]..slice[1]].iter_mut().enumerate() {
            if place / HACK >= lengths[place % HACK] as usize {
                *column = u32::MAX;
            }
        }
    }
    Ok(sliced)
}

impl Cusparse {
    pub(super) fn new(gpu: &Gpu, csr: &Csr, algorithm: Algorithm) -> Result<Self> {
        if !has(c"cusparseCreateSlicedEll") {
            return Err(Error::unsupported("cuSPARSE 12.1 or later is not on the library path"));
        }
        if gpu.is_emulated() {
            return Err(Error::unsupported("cuSPARSE cannot run on an emulated GPU"));
        }
        let (starts, columns, values) = match algorithm {
            Algorithm::Csr1 | Algorithm::Csr2 => {
                upload(gpu, &csr.starts, &csr.columns, &csr.values)?
            }
            Algorithm::Sell => {
                let sliced = sliced_ell(csr)?;
                upload(gpu, &sliced.starts, &sliced.columns, &sliced.values)?
            }
        };
        let mut this = Self {
            library: ptr::null_mut(),
            matrix: ptr::null_mut(),
            x: ptr::null_mut(),
            y: ptr::null_mut(),
            algorithm: match algorithm {
                Algorithm::Csr1 => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG1,
                Algorithm::Csr2 => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2,
                Algorithm::Sell => cusparseSpMVAlg_t::CUSPARSE_SPMV_SELL_ALG1,
            },
            starts,
            columns,
            values,
            workspace: DeviceArray::uninit(gpu, 0)?,
        };
        this.describe_matrix(csr, algorithm)?;
        this.prepare(gpu, csr, algorithm)?;
        Ok(this)
    }

    fn describe_matrix(&mut self, csr: &Csr, algorithm: Algorithm) -> Result<()> {
        let [rows, cols, entries, slots] =
            [csr.rows(), csr.cols, csr.entries(), self.values.len()].map(|count| count as i64);
        let [starts, columns, values] =
            [self.starts.address(), self.columns.address(), self.values.address()].map(pointer);
        let matrix = &mut self.matrix;
        // SAFETY: the arrays have those lengths, and outlive the descriptor.
        unsafe {
            if algorithm == Algorithm::Sell {
                let height = HACK as i64;
                call!(cusparseCreateSlicedEll(
                    matrix, rows, cols, entries, slots, height, starts, columns, values, INDEX,
                    INDEX, FROM_ZERO, DOUBLE
                ))
            } else {
                call!(cusparseCreateCsr(
                    matrix, rows, cols, entries, starts, columns, values, INDEX, INDEX, FROM_ZERO,
                    DOUBLE
                ))
            }
        }
    }

    /// Gives cuSPARSE its workspace and, where it has one, its preprocessing step.
    fn prepare(&mut self, gpu: &Gpu, csr: &Csr, algorithm: Algorithm) -> Result<()> {
        let x = DeviceArray::<f64>::uninit(gpu, csr.cols)?;
        let y = DeviceArray::<f64>::uninit(gpu, csr.rows())?;
        let mut bytes = 0;
        // SAFETY: the stand-in vectors wait for the device before they go; each product names its own.
        unsafe {
            call!(cusparseCreate(&mut self.library))?;
            call!(cusparseSetStream(self.library, gpu.compute().handle().cast()))?;
            call!(cusparseCreateDnVec(&mut self.x, x.len() as i64, pointer(x.address()), DOUBLE))?;
            call!(cusparseCreateDnVec(&mut self.y, y.len() as i64, pointer(y.address()), DOUBLE))?;
            spmv!(cusparseSpMV_bufferSize, self, 1.0, 0.0, &mut bytes)?;
            self.workspace = DeviceArray::uninit(gpu, bytes)?;
            if algorithm != Algorithm::Sell && has(c"cusparseSpMV_preprocess") {
                spmv!(cusparseSpMV_preprocess, self, 1.0, 0.0, pointer(self.workspace.address()))?;
            }
        }
        Ok(())
    }
}

impl Stored for Cusparse {
    /// Runs on the compute stream, which is the only one that products are given.
    unsafe fn multiply(&self, _: &Stream, operands: Operands) -> Result<()> {
        let Operands { alpha, x, beta, y } = operands;
        // SAFETY: the caller's.
        unsafe {
            call!(cusparseDnVecSetValues(self.x, pointer(x)))?;
            call!(cusparseDnVecSetValues(self.y, pointer(y)))?;
            spmv!(cusparseSpMV, self, alpha, beta, pointer(self.workspace.address()))
        }
    }

    fn bytes(&self) -> usize {
        self.starts.bytes() + self.columns.bytes() + self.values.bytes()
    }
}

impl Drop for Cusparse {
    fn drop(&mut self) {
        // SAFETY: each handle is ours, unless it was never made.
        unsafe {
            for vector in [self.x, self.y].into_iter().filter(|vector| !vector.is_null()) {
                sys::cusparseDestroyDnVec(vector);
            }
            if !self.matrix.is_null() {
                sys::cusparseDestroySpMat(self.matrix);
            }
            if !self.library.is_null() {
                sys::cusparseDestroy(self.library);
            }
        }
    }
}
