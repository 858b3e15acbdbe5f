//! A rank's part of x or y, kept where the products run.

use super::cuda::{DeviceArray, Gpu};
use crate::{Error, Result};

/// A rank's part of a vector, in the memory of the device that multiplies it.
/// [`Operator::vector`](crate::Operator::vector) makes one.
pub struct Vector(pub(super) Place);

pub(super) enum Place {
    Host(Vec<f64>),
    Gpu(DeviceArray<f64>),
}

impl Vector {
    /// The number of entries on this rank.
    pub fn len(&self) -> usize {
        match &self.0 {
            Place::Host(values) => values.len(),
            Place::Gpu(array) => array.len(),
        }
    }

    /// Whether this rank has no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the entries, after the products so far.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn write(&mut self, values: &[f64]) -> Result<()> {
        match &mut self.0 {
            Place::Host(own) => own.copy_from_slice(values),
            Place::Gpu(array) => array.write(values)?,
        }
        Ok(())
    }

    /// The entries, after the products so far.
    pub fn to_vec(&self) -> Result<Vec<f64>> {
        match &self.0 {
            Place::Host(values) => Ok(values.clone()),
            Place::Gpu(array) => array.to_vec(),
        }
    }

    pub(super) fn on(&self, gpu: &Gpu) -> Result<&DeviceArray<f64>> {
        match &self.0 {
            Place::Gpu(array) if array.is_on(gpu) => Ok(array),
            _ => Err(misplaced()),
        }
    }
}

pub(super) fn misplaced() -> Error {
    Error::input("the vector belongs to another device than the operator")
}
