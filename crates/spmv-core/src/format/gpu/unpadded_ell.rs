//! What `AUTO` stores a regular matrix as: sliced ELL without padding, and with as few index bytes as
//! each slice allows. unpadded_ell.cu describes the layout.

use std::collections::HashMap;
use std::ops::Range;

use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands, WARP};
use super::tuning::GpuTuning;
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Kernel, Stream};
use crate::error::Result;
use crate::format::hack::pieces;
use crate::format::hdia::{Diagonal, DiagonalFinder};

#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
enum Indexing {
    Diagonal,
    Narrow,
    Wide,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct EllSlice {
    first_value: u64,
    first_index: u64,
    first_step: u32,
    steps: u32,
    indexing: Indexing,
    leaders: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(C)]
struct Step {
    mask: u32,
    base: u32,
}

/// The layout on the host.
#[derive(Default)]
pub(super) struct UnpaddedEll {
    slices: Vec<EllSlice>,
    steps: Vec<Step>,
    indices: Vec<u16>,
    values: Vec<f64>,
    /// Slices of a grid repeat their steps, which then stay in the cache.
    known_steps: HashMap<Vec<Step>, u32>,
}

fn lanes(mask: u32) -> impl Iterator<Item = usize> {
    (0..WARP).filter(move |lane| mask >> lane & 1 == 1)
}

fn mask_of(rows: Range<usize>, chosen: impl Fn(usize) -> bool) -> u32 {
    rows.enumerate().fold(0, |mask, (lane, row)| mask | u32::from(chosen(row)) << lane)
}

impl UnpaddedEll {
    pub(super) fn new(csr: &Csr, tuning: &GpuTuning) -> Self {
        let mut this = Self { values: Vec::with_capacity(csr.entries()), ..Self::default() };
        let mut finder = DiagonalFinder::default();
        for rows in pieces(0..csr.rows(), WARP) {
            let longest = rows.clone().map(|row| csr.row_len(row)).max().unwrap_or(0);
            let diagonals = finder.find(&csr.view(), rows.clone());
            if 100 * diagonals.len() <= tuning.most_diagonals_percent * longest {
                this.push_diagonals(csr, rows, diagonals);
            } else {
                this.push_indexed(csr, rows, longest);
            }
        }
        this
    }

    fn push_diagonals(&mut self, csr: &Csr, rows: Range<usize>, diagonals: &[Diagonal]) {
        let step = |diagonal: &Diagonal| Step { mask: diagonal.mask, base: diagonal.offset as u32 };
        self.push_slice(csr, rows, diagonals.iter().map(step).collect(), Indexing::Diagonal, 0);
    }

    /// Step k holds the k-th entry of each row that has one.
    fn push_indexed(&mut self, csr: &Csr, rows: Range<usize>, longest: usize) {
        let first = rows.start;
        let leaders =
            mask_of(rows.clone(), |row| row == first || csr.row(row).0 != csr.row(row - 1).0);
        let masks: Vec<_> =
            (0..longest).map(|k| mask_of(rows.clone(), |row| csr.row_len(row) > k)).collect();
        let columns =
            |k: usize| lanes(masks[k] & leaders).map(move |lane| csr.row(first + lane).0[k]);
        let bases: Vec<_> = (0..longest).map(|k| columns(k).min().unwrap_or(0)).collect();
        let offsets: Vec<u32> = bases
            .iter()
            .enumerate()
            .flat_map(|(k, &base)| columns(k).map(move |column| column - base))
            .collect();

        let narrow = offsets.iter().all(|&offset| offset <= u16::MAX.into());
        let steps = masks.iter().zip(&bases).map(|(&mask, &base)| Step { mask, base }).collect();
        // Wide indices must be aligned.
        self.indices.resize(self.indices.len().next_multiple_of(2), 0);
        if narrow {
            self.push_slice(csr, rows, steps, Indexing::Narrow, leaders);
            self.indices.extend(offsets.iter().map(|&offset| offset as u16));
        } else {
            self.push_slice(csr, rows, steps, Indexing::Wide, leaders);
            self.indices.extend_from_slice(bytemuck::cast_slice(&offsets));
        }
    }

    fn push_slice(
        &mut self,
        csr: &Csr,
        rows: Range<usize>,
        steps: Vec<Step>,
        indexing: Indexing,
        leaders: u32,
    ) {
        let first_value = self.values.len() as u64;
        // Either way, the steps take each row's entries in order.
        let mut next = csr.starts[rows].to_vec();
        for lane in steps.iter().flat_map(|step| lanes(step.mask)) {
            self.values.push(csr.values[next[lane]]);
            next[lane] += 1;
        }
        let count = steps.len() as u32;
        let first_step = *self.known_steps.entry(steps).or_insert_with_key(|steps| {
            self.steps.extend(steps);
            self.steps.len() as u32 - count
        });
        let first_index = self.indices.len() as u64;
        self.slices.push(EllSlice {
            first_value,
            first_index,
            first_step,
            steps: count,
            indexing,
            leaders,
        });
    }

    pub(super) fn describe(&self) -> String {
        let share = |indexing| {
            let slices = self.slices.iter().filter(|slice| slice.indexing == indexing);
            100.0 * slices.count() as f64 / self.slices.len().max(1) as f64
        };
        format!(
            "unpadded slices of 32 rows, {:.0}% as diagonals, {:.0}% with 16-bit and {:.0}% with 32-bit columns",
            share(Indexing::Diagonal),
            share(Indexing::Narrow),
            share(Indexing::Wide),
        )
    }

    pub(super) fn upload(&self, kernels: &Kernels, rows: usize) -> Result<UnpaddedEllOnGpu> {
        Ok(UnpaddedEllOnGpu {
            kernel: kernels.get(c"unpadded_ell_product")?,
            rows,
            slices: DeviceArray::new(&kernels.context, &self.slices)?,
            steps: DeviceArray::new(&kernels.context, &self.steps)?,
            indices: DeviceArray::new(&kernels.context, &self.indices)?,
            values: DeviceArray::new(&kernels.context, &self.values)?,
        })
    }
}

pub(super) struct UnpaddedEllOnGpu {
    kernel: Kernel,
    rows: usize,
    slices: DeviceArray<EllSlice>,
    steps: DeviceArray<Step>,
    indices: DeviceArray<u16>,
    values: DeviceArray<f64>,
}

impl GpuLayout for UnpaddedEllOnGpu {
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()> {
        let [alpha, x, beta, y] = operands.arguments();
        let arguments = [
            self.rows as u64,
            self.slices.address(),
            self.steps.address(),
            self.indices.address(),
            self.values.address(),
            alpha,
            x,
            beta,
            y,
        ];
        // SAFETY: the arguments follow unpadded_ell.cu; x and y are the caller's.
        unsafe { stream.launch(self.kernel, self.rows, arguments) }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        self.slices.bytes() + self.steps.bytes() + self.indices.bytes() + self.values.bytes()
    }
}
