//! cuSPARSE's products, as the baseline for ours.

use std::ffi::c_void;
use std::ptr;

use cudarc::cusparse::sys::{self, cusparseSpMVAlg_t};

use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands};
use crate::csr::Csr;
use crate::cuda::cusparse::{CUSPARSE, Cusparse, PREPROCESSING};
use crate::cuda::{Address, DeviceArray, Stream};
use crate::error::{Error, Result};
use crate::format::ell::SlicedEll;
use crate::format::hack::HACK;

const DOUBLE: sys::cudaDataType = sys::cudaDataType::CUDA_R_64F;
const INDEX: sys::cusparseIndexType_t = sys::cusparseIndexType_t::CUSPARSE_INDEX_32I;
const FROM_ZERO: sys::cusparseIndexBase_t = sys::cusparseIndexBase_t::CUSPARSE_INDEX_BASE_ZERO;
const PLAIN: sys::cusparseOperation_t = sys::cusparseOperation_t::CUSPARSE_OPERATION_NON_TRANSPOSE;

macro_rules! call {
    ($api:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match ($api.$function)($($argument),*) {
            0 => Ok(()),
            status => Err(Error::device(format!("{} failed with status {status}", stringify!($function)))),
        }
    };
}

/// Calls one of the three functions that share a product's arguments.
macro_rules! spmv {
    ($api:expr, $function:ident, $this:expr, $alpha:expr, $beta:expr, $last:expr) => {
        call!(
            $api,
            $function(
                $this.handle,
                PLAIN,
                ptr::from_ref::<f64>(&$alpha).cast(),
                $this.matrix,
                $this.x,
                ptr::from_ref::<f64>(&$beta).cast(),
                $this.y,
                DOUBLE,
                $this.algorithm,
                $last,
            )
        )
    };
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Baseline {
    Csr1,
    Csr2,
    Sell,
}

pub(super) struct CusparseMatrix {
    api: &'static Cusparse,
    handle: sys::cusparseHandle_t,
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

fn upload(
    kernels: &Kernels,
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
        DeviceArray::new(&kernels.context, &starts)?,
        DeviceArray::new(&kernels.context, columns)?,
        DeviceArray::new(&kernels.context, values)?,
    ))
}

/// Our HLL is cuSPARSE's sliced ELL, but for the column −1 with which that marks padding.
fn sliced_ell(csr: &Csr) -> Result<SlicedEll> {
    SlicedEll::check(&csr.view(), HACK, "CUSPARSE_SELL", "CSRG")?;
    let mut sliced = SlicedEll::of(&csr.view(), HACK);
    for (slice, lengths) in sliced.starts.windows(2).zip(sliced.lengths.chunks(HACK)) {
        for (place, column) in sliced.columns[slice[0]..slice[1]].iter_mut().enumerate() {
            if place / HACK >= lengths[place % HACK] as usize {
                *column = u32::MAX;
            }
        }
    }
    Ok(sliced)
}

impl CusparseMatrix {
    pub(super) fn new(kernels: &Kernels, csr: &Csr, algorithm: Baseline) -> Result<Self> {
        let missing = || Error::unsupported("cuSPARSE 12.1 or later is not on the library path");
        let api = CUSPARSE.as_ref().ok_or_else(missing)?;
        if kernels.context.identity().is_emulated() {
            return Err(Error::unsupported("cuSPARSE cannot run on an emulated GPU"));
        }
        let (starts, columns, values) = match algorithm {
            Baseline::Csr1 | Baseline::Csr2 => {
                upload(kernels, &csr.starts, &csr.columns, &csr.values)?
            }
            Baseline::Sell => {
                let sliced = sliced_ell(csr)?;
                upload(kernels, &sliced.starts, &sliced.columns, &sliced.values)?
            }
        };
        let mut this = Self {
            api,
            handle: ptr::null_mut(),
            matrix: ptr::null_mut(),
            x: ptr::null_mut(),
            y: ptr::null_mut(),
            algorithm: match algorithm {
                Baseline::Csr1 => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG1,
                Baseline::Csr2 => cusparseSpMVAlg_t::CUSPARSE_SPMV_CSR_ALG2,
                Baseline::Sell => cusparseSpMVAlg_t::CUSPARSE_SPMV_SELL_ALG1,
            },
            starts,
            columns,
            values,
            workspace: DeviceArray::uninit(&kernels.context, 0)?,
        };
        this.describe_matrix(csr, algorithm)?;
        this.prepare(kernels, csr, algorithm)?;
        Ok(this)
    }

    fn describe_matrix(&mut self, csr: &Csr, algorithm: Baseline) -> Result<()> {
        let [rows, cols, entries, slots] =
            [csr.rows(), csr.cols, csr.entries(), self.values.len()].map(|count| count as i64);
        let [starts, columns, values] =
            [self.starts.address(), self.columns.address(), self.values.address()].map(pointer);
        let matrix = &mut self.matrix;
        // SAFETY: the arrays have those lengths, and outlive the descriptor.
        unsafe {
            if algorithm == Baseline::Sell {
                let height = HACK as i64;
                call!(
                    self.api,
                    cusparseCreateSlicedEll(
                        matrix, rows, cols, entries, slots, height, starts, columns, values, INDEX,
                        INDEX, FROM_ZERO, DOUBLE
                    )
                )
            } else {
                call!(
                    self.api,
                    cusparseCreateCsr(
                        matrix, rows, cols, entries, starts, columns, values, INDEX, INDEX,
                        FROM_ZERO, DOUBLE
                    )
                )
            }
        }
    }

    /// Gives cuSPARSE its workspace and, where it has one, its preprocessing step.
    fn prepare(&mut self, kernels: &Kernels, csr: &Csr, algorithm: Baseline) -> Result<()> {
        let x = DeviceArray::<f64>::uninit(&kernels.context, csr.cols)?;
        let y = DeviceArray::<f64>::uninit(&kernels.context, csr.rows())?;
        let mut bytes = 0;
        // SAFETY: the stand-in vectors wait for the device before they go; each product names its own.
        unsafe {
            call!(self.api, cusparseCreate(&mut self.handle)).map_err(|error| {
                Error::unsupported(error.cause()).with_remedy(
                    "load a CUDA module that is no newer than the driver's major version",
                )
            })?;
            call!(
                self.api,
                cusparseSetStream(self.handle, kernels.context.compute().handle().cast())
            )?;
            call!(
                self.api,
                cusparseCreateDnVec(&mut self.x, x.len() as i64, pointer(x.address()), DOUBLE)
            )?;
            call!(
                self.api,
                cusparseCreateDnVec(&mut self.y, y.len() as i64, pointer(y.address()), DOUBLE)
            )?;
            spmv!(self.api, cusparseSpMV_bufferSize, self, 1.0, 0.0, &mut bytes)?;
            self.workspace = DeviceArray::uninit(&kernels.context, bytes)?;
            if algorithm != Baseline::Sell
                && let Some(later) = &*PREPROCESSING
            {
                spmv!(
                    later,
                    cusparseSpMV_preprocess,
                    self,
                    1.0,
                    0.0,
                    pointer(self.workspace.address())
                )?;
            }
        }
        Ok(())
    }
}

impl GpuLayout for CusparseMatrix {
    /// Runs on the compute stream, which is the only one that products are given.
    unsafe fn multiply(&self, _: &Stream, operands: GpuOperands) -> Result<()> {
        let GpuOperands { alpha, x, beta, y } = operands;
        // SAFETY: the caller's.
        unsafe {
            call!(self.api, cusparseDnVecSetValues(self.x, pointer(x)))?;
            call!(self.api, cusparseDnVecSetValues(self.y, pointer(y)))?;
            spmv!(self.api, cusparseSpMV, self, alpha, beta, pointer(self.workspace.address()))
        }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        self.starts.bytes() + self.columns.bytes() + self.values.bytes()
    }
}

impl Drop for CusparseMatrix {
    fn drop(&mut self) {
        // SAFETY: each handle is ours, unless it was never made.
        unsafe {
            for vector in [self.x, self.y].into_iter().filter(|vector| !vector.is_null()) {
                (self.api.cusparseDestroyDnVec)(vector);
            }
            if !self.matrix.is_null() {
                (self.api.cusparseDestroySpMat)(self.matrix);
            }
            if !self.handle.is_null() {
                (self.api.cusparseDestroy)(self.handle);
            }
        }
    }
}
