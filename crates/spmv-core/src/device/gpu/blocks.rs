//! A rank's two blocks in device memory, and new values for them.

use std::time::Instant;

use crate::csr::Csr;
use crate::cuda::queue;
use crate::device::interface::Storage;
use crate::error::Result;
use crate::format::buffer::Buffer;
use crate::format::gpu::{self, AdaptiveCsr, GpuFormat, GpuLayout, Kernels};
use crate::format::sources::{NUMBERING_BYTES, check_numbering, numbered, sources, value_of};
use crate::matrix::Matrix;
use crate::resources::Resources;

pub(super) struct GpuBlocks {
    pub(super) owned: Box<dyn GpuLayout>,
    pub(super) ghost: Option<AdaptiveCsr>,
    format: GpuFormat,
    /// For each array of the owned block, from the first new values on.
    sources: Option<Vec<Buffer<u32>>>,
}

impl GpuBlocks {
    /// Collective, but its errors are this rank's own.
    pub(super) fn new(
        matrix: &Matrix,
        kernels: &Kernels,
        format: GpuFormat,
        stages: &[Vec<u32>],
    ) -> Result<(Self, Storage)> {
        let (block, host, began) = (&matrix.block, Resources::of(&matrix.comm), Instant::now());
        let (owned, description) = gpu::convert(kernels, &block.owned, format, host)?;
        // On the device, ghosts lie stage after stage, so that each stage is one copy.
        let mut place_of = vec![0; block.ghost_columns.len()];
        for (place, &ghost) in stages.iter().flatten().enumerate() {
            place_of[ghost as usize] = place as u32;
        }
        let columns: Vec<_> =
            block.ghost.columns.iter().map(|&ghost| place_of[ghost as usize]).collect();
        let ghost = (!columns.is_empty())
            .then(|| AdaptiveCsr::for_rows(kernels, &block.ghost, &columns, &block.ghost_rows))
            .transpose()?;
        let bytes = owned.bytes() + ghost.as_ref().map_or(0, AdaptiveCsr::bytes);
        let storage = Storage { bytes, description, conversion: began.elapsed() };
        Ok((Self { owned, ghost, format, sources: None }, storage))
    }

    /// Collective. The values are put in order on the host, which spares the device's memory.
    pub(super) fn update_values(&mut self, matrix: &Matrix, kernels: &Kernels) -> Result<()> {
        let (comm, block) = (&matrix.comm, &matrix.block);
        if self.sources.is_none() {
            let found = self.find_sources(&block.owned, kernels, Resources::of(comm));
            self.sources = Some(comm.agree(found)?);
        }
        let context = &kernels.context;
        let mut upload = || {
            let sources = self.sources.iter().flatten();
            for (array, sources) in self.owned.values_mut().into_iter().zip(sources) {
                let value = |&entry| value_of(&block.owned.values, entry);
                array.write(&Vec::from_iter(sources.iter().map(value)))?;
            }
            let mut arrays = self.ghost.iter_mut().flat_map(AdaptiveCsr::values_mut);
            arrays.try_for_each(|array| array.write(&block.ghost.values))
        };
        let _entered = comm.agree(context.enter())?;
        comm.agree(queue!(context, context.compute(), "copy"::"values_h2d" as "copy", upload()))
    }

    fn find_sources(
        &self,
        csr: &Csr,
        kernels: &Kernels,
        host: Resources,
    ) -> Result<Vec<Buffer<u32>>> {
        check_numbering(csr)?;
        host.admit_conversion(self.format.name(), NUMBERING_BYTES * csr.entries() as f64)?;
        let _entered = kernels.context.enter()?;
        // No format of the GPU depends on the values, so this is laid out as the block is.
        let (mut twin, _) = gpu::convert(kernels, &numbered(csr), self.format, host)?;
        twin.values_mut().into_iter().map(|array| Ok(sources(&array.to_vec()?))).collect()
    }
}
