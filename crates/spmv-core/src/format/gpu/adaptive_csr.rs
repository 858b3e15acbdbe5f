//! CSRG: adaptive CSR, which is cut into tasks of about equal size, however skewed the rows are.

use std::ops::Range;

use super::kernels::Kernels;
use super::layout::{GpuLayout, GpuOperands, WARP};
use super::tuning::GpuTuning;
use crate::csr::Csr;
use crate::cuda::{DeviceArray, Kernel, Stream};
use crate::error::Result;

/// As in adaptive_csr.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct Task {
    first_entry: u64,
    first_row: u32,
    rows: u16,
    entries: u16,
}

/// As in adaptive_csr.cu.
#[derive(Clone, Copy)]
#[repr(C)]
struct LongRow {
    row: u32,
    first_piece: u32,
    pieces: u32,
}

#[derive(Default)]
struct Schedule {
    tasks: Vec<Task>,
    /// Where each row ends within its task.
    row_ends: Vec<u16>,
    long_rows: Vec<LongRow>,
    pieces: usize,
}

impl Schedule {
    fn new(starts: &[usize], tuning: &GpuTuning, place_in_y: impl Fn(usize) -> u32) -> Self {
        // What a warp stages in shared memory.
        let task_entries = tuning.batch * WARP;
        let mut this = Self::default();
        while let rest @ &[first, second, ..] = &starts[this.row_ends.len()..] {
            let row = this.row_ends.len();
            if second - first > tuning.piece_entries {
                this.push_long_row(first..second, tuning.piece_entries, place_in_y(row));
                continue;
            }
            let fitting =
                rest[1..].iter().take(WARP).take_while(|&&end| end - first <= task_entries);
            let ends = &rest[1..=fitting.count().max(1)];
            this.row_ends.extend(ends.iter().map(|end| (end - first) as u16));
            this.tasks.push(Task {
                first_entry: first as u64,
                first_row: row as u32,
                rows: ends.len() as u16,
                entries: (ends[ends.len() - 1] - first) as u16,
            });
        }
        // The slowest tasks go first, so that none is left running alone at the end.
        this.tasks.sort_by_key(|task| usize::from(task.entries) <= task_entries);
        this
    }

    fn push_long_row(&mut self, entries: Range<usize>, piece_entries: usize, row: u32) {
        let (first_piece, end) = (self.pieces, entries.end);
        for first in entries.step_by(piece_entries) {
            let entries = (end - first).min(piece_entries) as u16;
            let first_row = self.pieces as u32;
            self.tasks.push(Task { first_entry: first as u64, first_row, rows: 0, entries });
            self.pieces += 1;
        }
        let pieces = (self.pieces - first_piece) as u32;
        self.long_rows.push(LongRow { row, first_piece: first_piece as u32, pieces });
        self.row_ends.push(0);
    }
}

pub(crate) struct AdaptiveCsr {
    kernels: [Kernel; 2],
    tasks: DeviceArray<Task>,
    row_ends: DeviceArray<u16>,
    columns: DeviceArray<u32>,
    values: DeviceArray<f64>,
    row_map: Option<DeviceArray<u32>>,
    long_rows: DeviceArray<LongRow>,
    partial_sums: DeviceArray<f64>,
}

impl AdaptiveCsr {
    pub(super) fn new(kernels: &Kernels, csr: &Csr) -> Result<Self> {
        Self::upload(kernels, csr, &csr.columns, None)
    }

    /// A block that has only the given `rows` of y, and `columns` in place of its own.
    pub(crate) fn for_rows(
        kernels: &Kernels,
        csr: &Csr,
        columns: &[u32],
        rows: &[u32],
    ) -> Result<Self> {
        Self::upload(kernels, csr, columns, Some(rows))
    }

    fn upload(
        kernels: &Kernels,
        csr: &Csr,
        columns: &[u32],
        row_map: Option<&[u32]>,
    ) -> Result<Self> {
        let schedule = Schedule::new(&csr.starts, &kernels.tuning, |row| {
            row_map.map_or(row as u32, |map| map[row])
        });
        Ok(Self {
            kernels: [
                kernels.get(c"adaptive_csr_product")?,
                kernels.get(c"adaptive_csr_long_rows")?,
            ],
            tasks: DeviceArray::new(&kernels.context, &schedule.tasks)?,
            row_ends: DeviceArray::new(&kernels.context, &schedule.row_ends)?,
            columns: DeviceArray::new(&kernels.context, columns)?,
            values: DeviceArray::new(&kernels.context, &csr.values)?,
            row_map: row_map.map(|map| DeviceArray::new(&kernels.context, map)).transpose()?,
            long_rows: DeviceArray::new(&kernels.context, &schedule.long_rows)?,
            partial_sums: DeviceArray::uninit(&kernels.context, schedule.pieces)?,
        })
    }
}

impl GpuLayout for AdaptiveCsr {
    unsafe fn multiply(&self, stream: &Stream, operands: GpuOperands) -> Result<()> {
        let ([alpha, x, beta, y], sums) = (operands.arguments(), self.partial_sums.address());
        let (tasks, long_rows) = (self.tasks.len(), self.long_rows.len());
        let product = [
            tasks as u64,
            self.tasks.address(),
            self.row_ends.address(),
            self.columns.address(),
            self.values.address(),
            self.row_map.as_ref().map_or(0, DeviceArray::address),
            sums,
            alpha,
            x,
            beta,
            y,
        ];
        let totals = [long_rows as u64, self.long_rows.address(), sums, alpha, beta, y];
        // SAFETY: the arguments follow adaptive_csr.cu; x and y are the caller's.
        unsafe {
            stream.launch(self.kernels[0], tasks * WARP, product)?;
            stream.launch(self.kernels[1], long_rows * WARP, totals)
        }
    }

    fn values_mut(&mut self) -> Vec<&mut DeviceArray<f64>> {
        vec![&mut self.values]
    }

    fn bytes(&self) -> usize {
        let row_map = self.row_map.as_ref().map_or(0, DeviceArray::bytes);
        self.tasks.bytes()
            + self.row_ends.bytes()
            + self.columns.bytes()
            + self.values.bytes()
            + row_map
    }
}
