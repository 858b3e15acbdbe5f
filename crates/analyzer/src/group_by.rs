//! Small tables that polars reduces by key: rounds, launches and ranks. Profiles, which are far
//! larger, go through `measure::rank_frame`.
//!
//! polars is built unoptimised, so each call has a high fixed cost. Fill one table for a whole run
//! and reduce it once.

use indexmap::IndexSet;
use std::hash::Hash;

use polars::prelude::*;

/// Rows of `N` numbers, each under a key.
pub(crate) struct GroupBy<Key, const N: usize> {
    names: [&'static str; N],
    /// Grouping by one integer column is polars' fastest path, so keys go in as numbers.
    numbering: IndexSet<Key>,
    keys: Vec<u64>,
    columns: [Vec<f64>; N],
}

impl<Key: Copy + Eq + Hash, const N: usize> GroupBy<Key, N> {
    pub(crate) fn new(names: [&'static str; N]) -> Self {
        let columns = names.map(|_| Vec::new());
        Self { names, numbering: IndexSet::new(), keys: Vec::new(), columns }
    }

    pub(crate) fn push(&mut self, key: Key, values: [f64; N]) {
        self.keys.push(self.numbering.insert_full(key).0 as u64);
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
    }

    /// Each key with its `reductions`, in the order that the keys were first pushed.
    pub(crate) fn reduce<const M: usize>(
        self,
        reductions: [Expr; M],
    ) -> PolarsResult<Vec<(Key, [f64; M])>> {
        if self.keys.is_empty() {
            return Ok(Vec::new());
        }
        let keys = UInt64Chunked::from_vec("key".into(), self.keys).into_column();
        let values = self.names.into_iter().zip(self.columns);
        let values = values
            .map(|(name, values)| Float64Chunked::from_vec(name.into(), values).into_column());
        let named = reductions.into_iter().enumerate();
        let named = named.map(|(place, reduction)| reduction.alias(place.to_string()));
        let reduced = DataFrame::new_infer_height([keys].into_iter().chain(values).collect())?
            .lazy()
            .group_by([col("key")])
            .agg(Vec::from_iter(named))
            .collect()?;

        let mut rows = Vec::from_iter(self.numbering.into_iter().map(|key| (key, [0.0; M])));
        let keys = Vec::from_iter(reduced.column("key")?.u64()?.iter().flatten());
        for place in 0..M {
            let column = reduced.column(&place.to_string())?.cast(&DataType::Float64)?;
            for (&key, value) in keys.iter().zip(column.f64()?.iter()) {
                rows[key as usize].1[place] = value.unwrap_or(f64::NAN);
            }
        }
        Ok(rows)
    }
}
