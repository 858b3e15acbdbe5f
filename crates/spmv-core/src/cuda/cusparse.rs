//! cuSPARSE's functions, for the baseline.

use std::ffi::c_void;
use std::sync::LazyLock;

use cudarc::cusparse::sys::{
    self, cudaDataType as DataType, cudaStream_t, cusparseConstDnVecDescr_t as ConstVector,
    cusparseConstSpMatDescr_t as ConstMatrix, cusparseDnVecDescr_t as DenseVector,
    cusparseHandle_t as Handle, cusparseIndexBase_t as IndexBase, cusparseIndexType_t as IndexType,
    cusparseOperation_t as Operation, cusparseSpMVAlg_t as Algorithm,
    cusparseSpMatDescr_t as SparseMatrix,
};

use super::library::{functions, toolkit_paths};

/// Its name in both CUDA 12 and CUDA 13.
const FILE: &str = "libcusparse.so.12";

functions! {
    /// All of these are in CUDA 12.1 and later.
    pub(crate) struct Cusparse like sys {
        cusparseCreate(*mut Handle);
        cusparseDestroy(Handle);
        cusparseSetStream(Handle, cudaStream_t);
        cusparseCreateCsr(
            *mut SparseMatrix, i64, i64, i64, *mut c_void, *mut c_void, *mut c_void, IndexType,
            IndexType, IndexBase, DataType,
        );
        cusparseCreateSlicedEll(
            *mut SparseMatrix, i64, i64, i64, i64, i64, *mut c_void, *mut c_void, *mut c_void,
            IndexType, IndexType, IndexBase, DataType,
        );
        cusparseDestroySpMat(ConstMatrix);
        cusparseCreateDnVec(*mut DenseVector, i64, *mut c_void, DataType);
        cusparseDnVecSetValues(DenseVector, *mut c_void);
        cusparseDestroyDnVec(ConstVector);
        cusparseSpMV_bufferSize(
            Handle, Operation, *const c_void, ConstMatrix, ConstVector, *const c_void, DenseVector,
            DataType, Algorithm, *mut usize,
        );
        cusparseSpMV(
            Handle, Operation, *const c_void, ConstMatrix, ConstVector, *const c_void, DenseVector,
            DataType, Algorithm, *mut c_void,
        );
    }
}

functions! {
    /// What only later releases have.
    pub(crate) struct Preprocessing like sys {
        cusparseSpMV_preprocess(
            Handle, Operation, *const c_void, ConstMatrix, ConstVector, *const c_void, DenseVector,
            DataType, Algorithm, *mut c_void,
        );
    }
}

pub(crate) static CUSPARSE: LazyLock<Option<Cusparse>> =
    LazyLock::new(|| toolkit_paths(FILE).iter().find_map(|file| Cusparse::load(file).ok()));

pub(crate) static PREPROCESSING: LazyLock<Option<Preprocessing>> =
    LazyLock::new(|| toolkit_paths(FILE).iter().find_map(|file| Preprocessing::load(file).ok()));
