//! All our kernels, compiled for one device with one tuning.

use std::ffi::CStr;
use std::rc::Rc;

use super::tuning::GpuTuning;
use crate::cuda::{Context, Kernel, Module};
use crate::error::Result;

const SOURCES: &str = concat!(
    include_str!("common.cu"),
    include_str!("adaptive_csr.cu"),
    include_str!("ell.cu"),
    include_str!("hdia.cu"),
    include_str!("pack.cu"),
    include_str!("unpadded_ell.cu"),
    include_str!("vector.cu"),
);

fn source(tuning: &GpuTuning) -> String {
    let GpuTuning { block_threads, batch, .. } = tuning;
    format!("constexpr unsigned BLOCK_THREADS = {block_threads}, BATCH = {batch};\n{SOURCES}")
}

/// Must outlive the layouts that were made with it.
pub(crate) struct Kernels {
    module: Rc<Module>,
    pub(super) tuning: GpuTuning,
    pub(crate) context: Context,
}

impl Kernels {
    pub(crate) fn compile(context: Context, tuning: GpuTuning) -> Result<Self> {
        let module = Module::compile(&context, &source(&tuning), tuning.block_threads)?;
        Ok(Self { module: Rc::new(module), tuning, context })
    }

    /// Compiles anew only if the sources differ.
    #[cfg(feature = "unstable-tuning")]
    pub(crate) fn retuned(&self, tuning: GpuTuning) -> Result<Self> {
        let (module, context) = (Rc::clone(&self.module), self.context.clone());
        match source(&tuning) == source(&self.tuning) {
            true => Ok(Self { module, tuning, context }),
            false => Self::compile(context, tuning),
        }
    }

    /// The same kernels, for another context on the same device.
    pub(crate) fn in_context(&self, context: Context) -> Self {
        Self { module: Rc::clone(&self.module), tuning: self.tuning, context }
    }

    pub(crate) fn get(&self, name: &CStr) -> Result<Kernel> {
        self.module.kernel(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Compiler;

    const DRIVER: (i32, i32) = (13, 0);

    /// The bytes that each kernel spills to local memory and loads back.
    fn spills(compiler: &Compiler, tuning: &GpuTuning, options: &[&CStr]) -> Vec<u32> {
        let options = [&[c"--ptxas-options=-v"], options].concat();
        let compiled = compiler.compile(&source(tuning), &options).unwrap();
        assert!(compiled.cubin.starts_with(b"\x7fELF"));
        // As in "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads".
        let bytes = |part: &str| part.trim().split_once(" bytes spill")?.0.parse::<u32>().ok();
        let reports = compiled.log.lines().filter(|line| line.contains("spill stores"));
        reports.map(|line| line.split(',').filter_map(bytes).sum()).collect()
    }

    #[test]
    fn no_kernel_spills_on_ampere_or_hopper_under_any_tuning() {
        let Ok(hopper) = Compiler::find(DRIVER, 90) else {
            return eprintln!("skipped: libnvrtc is not on the library path; scripts/test adds it");
        };
        let ampere = Compiler::find(DRIVER, 80).unwrap();
        let (usual, none) = (GpuTuning::default(), vec![0; SOURCES.matches("__global__").count()]);
        assert_eq!(spills(&ampere, &usual, &[]), none);
        assert_eq!(spills(&hopper, &usual, &[]), none);
        for (name, tuning) in GpuTuning::alternatives() {
            if source(&tuning) != source(&usual) {
                assert_eq!(spills(&hopper, &tuning, &[]), none, "{name}");
            }
        }
        let starved = spills(&hopper, &GpuTuning { batch: 16, ..usual }, &[c"--maxrregcount=24"]);
        assert!(starved.iter().any(|&bytes| bytes > 0), "a spill would not be seen");
    }
}
