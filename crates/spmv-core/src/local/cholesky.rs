//! Solves with a Cholesky factor, by way of the LU factors that it stands for.

use super::estimate::Estimate;
use crate::csr::CsrView;
use crate::error::{Error, Result};
use crate::format::cpu::{Split, Structure, Sweeps};

/// For `A = UᵀDU` in PETSc's arrangement: a row holds the negated entries of U right of its unit
/// diagonal, and then the reciprocal of D.
pub struct CholeskySweeps {
    sweeps: Sweeps,
    /// Those of the LU factors, unless the sweeps have a copy.
    values: Vec<f64>,
}

/// `L = Uᵀ` and `DU`, as [`Split::of_factors`] takes them.
struct Factors {
    starts: Vec<usize>,
    pivots: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Factors {
    fn of(factor: &CsrView) -> Result<Self> {
        let rows = factor.rows();
        let mut starts = vec![0; rows + 1];
        for row in 0..rows {
            let Some((_, columns)) = factor.row(row).0.split_last() else {
                return Err(Error::unsupported("its factor lacks a diagonal entry"));
            };
            for &column in columns {
                starts[column as usize + 1] += 1;
            }
        }
        for row in 0..rows {
            starts[row + 1] += starts[row];
        }
        let entries = starts[rows] + factor.entries();
        let (mut columns, mut values) = (vec![0; entries], vec![0.0; entries]);
        let (mut next_in_lower, mut pivots) = (starts.clone(), Vec::with_capacity(rows + 1));
        for row in 0..rows {
            let (own_columns, own_values) = factor.row(row);
            let last = own_columns.len() - 1;
            let (upper, diagonal) = (entries - factor.starts[row + 1], own_values[last].recip());
            for (place, (&column, &value)) in own_columns[..last].iter().zip(own_values).enumerate()
            {
                let lower = &mut next_in_lower[column as usize];
                (columns[*lower], values[*lower]) = (row as u32, -value);
                *lower += 1;
                (columns[upper + place], values[upper + place]) = (column, -value * diagonal);
            }
            (columns[upper + last], values[upper + last]) = (row as u32, own_values[last]);
            pivots.push(upper + last);
        }
        pivots.push(starts[rows].wrapping_sub(1));
        Ok(Self { starts, pivots, columns, values })
    }

    fn split(&self) -> Result<Split<'_>> {
        Split::of_factors(&self.starts, self.pivots.clone(), &self.columns, &self.values)
    }

    fn into_values_for(self, sweeps: &Sweeps) -> Vec<f64> {
        if sweeps.reads_values_in_place() { self.values } else { Vec::new() }
    }
}

impl CholeskySweeps {
    /// From the factor's first rows, as a block of their own.
    pub fn estimate(factor: &CsrView) -> Estimate {
        const SAMPLE_ROWS: usize = 4096;
        // Making the LU factors, for each set of values.
        const EXPANSION: f64 = 5.0;
        let rows = factor.rows().min(SAMPLE_ROWS);
        let mut corner = crate::csr::Csr::new(rows);
        for row in 0..rows {
            let (columns, values) = factor.row(row);
            let entries = columns.iter().copied().zip(values.iter().copied());
            corner.push_row(entries.filter(|&(column, _)| (column as usize) < rows));
        }
        let structure = Factors::of(&corner.view()).and_then(|it| Ok(Structure::of(&it.split()?)));
        let Estimate { saving, conversion, update } =
            Estimate::of_sweeps(structure.unwrap_or(Structure::Irregular));
        Estimate { saving, conversion: conversion + EXPANSION, update: update + EXPANSION }
    }

    /// Converts the factor.
    pub fn new(factor: &CsrView) -> Result<Self> {
        let factors = Factors::of(factor)?;
        let sweeps = Sweeps::new(&factors.split()?)?;
        Ok(Self { values: factors.into_values_for(&sweeps), sweeps })
    }

    /// Takes new values for the same pattern. After an error, solves are wrong.
    pub fn update(&mut self, factor: &CsrView) -> Result<()> {
        let factors = Factors::of(factor)?;
        self.sweeps.update(&factors.split()?)?;
        self.values = factors.into_values_for(&self.sweeps);
        Ok(())
    }

    /// Solves `Ax = b`. Without `b`, x holds it at first.
    pub fn solve(&self, b: Option<&[f64]>, x: &mut [f64]) {
        self.sweeps.solve(&self.values, b, x);
    }

    /// The memory that this takes.
    pub fn bytes(&self) -> usize {
        self.sweeps.bytes() + size_of_val(&*self.values)
    }

    /// The layout in a few words.
    pub fn describe(&self) -> String {
        self.sweeps.describe()
    }
}
