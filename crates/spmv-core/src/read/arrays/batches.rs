//! Checks decoded entries, and collects them.

use crate::error::{Error, Result};
use crate::matrix::entries::{Batch, Entry};
use crate::read::shape::Shape;
use crate::resources::reserve;

/// Few enough that most batches hold the rows of only one rank.
const BATCH_ENTRIES: usize = 1 << 14;

pub(in crate::read) struct Batches<'a> {
    shape: Shape,
    full: Vec<Batch>,
    open: Vec<Entry>,
    /// Told now and then how many entries there are.
    tick: &'a dyn Fn(u64),
}

impl<'a> Batches<'a> {
    pub(in crate::read) fn new(shape: Shape, tick: &'a dyn Fn(u64)) -> Self {
        Self { shape, full: Vec::new(), open: Vec::new(), tick }
    }

    #[inline]
    pub(in crate::read) fn push(&mut self, row: i64, column: i64, value: f64) -> Result<()> {
        let entry = self.shape.entry(row as u64, column as u64, value);
        let Some(entry) = entry.filter(|_| value.is_finite()) else {
            return Err(self.refusal(row, column, value));
        };
        if self.open.len() == self.open.capacity() {
            self.start_batch()?;
        }
        self.open.push(entry);
        Ok(())
    }

    pub(in crate::read) fn finish(mut self) -> Vec<Batch> {
        self.full.push(Batch::new(self.open));
        self.full
    }

    #[cold]
    fn start_batch(&mut self) -> Result<()> {
        if !self.open.is_empty() {
            self.full.push(Batch::new(std::mem::take(&mut self.open)));
            (self.tick)((self.full.len() * BATCH_ENTRIES) as u64);
        }
        reserve(&mut self.open, BATCH_ENTRIES)
    }

    #[cold]
    fn refusal(&self, row: i64, column: i64, value: f64) -> Error {
        let Shape { rows, cols, .. } = self.shape;
        let cause = match value.is_finite() {
            true => format!("is out of range in a {rows} x {cols} matrix"),
            false => format!("is {value}, which is not a finite double"),
        };
        Error::input(format!("entry ({row}, {column}), counting from 0, {cause}"))
    }
}
