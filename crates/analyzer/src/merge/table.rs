//! The one place where numbers meet polars: a row for each key and rank, grouped by key.

use std::collections::BTreeMap;

use polars::prelude::*;

/// Keys are plain numbers, because grouping by one integer column is polars' fastest path.
pub(super) struct RankTable<const N: usize> {
    names: [&'static str; N],
    keys: Vec<u64>,
    ranks: Vec<u32>,
    columns: [Vec<f64>; N],
}

impl<const N: usize> RankTable<N> {
    pub(super) fn new(names: [&'static str; N]) -> Self {
        Self { names, keys: Vec::new(), ranks: Vec::new(), columns: names.map(|_| Vec::new()) }
    }

    pub(super) fn push(&mut self, key: usize, rank: u32, values: [f64; N]) {
        self.keys.push(key as u64);
        self.ranks.push(rank);
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
    }

    /// Each key's reductions over its ranks. They may use the table's columns and `rank`.
    pub(super) fn merge<const M: usize>(
        self,
        reductions: [Expr; M],
    ) -> PolarsResult<BTreeMap<usize, [f64; M]>> {
        if self.keys.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut columns = vec![
            UInt64Chunked::from_vec("key".into(), self.keys).into_column(),
            UInt32Chunked::from_vec("rank".into(), self.ranks).into_column(),
        ];
        let values = self.names.into_iter().zip(self.columns);
        columns.extend(
            values
                .map(|(name, values)| Float64Chunked::from_vec(name.into(), values).into_column()),
        );
        let named = reductions
            .into_iter()
            .enumerate()
            .map(|(place, reduction)| reduction.alias(place.to_string()));
        let merged = DataFrame::new_infer_height(columns)?
            .lazy()
            .group_by([col("key")])
            .agg(Vec::from_iter(named))
            .collect()?;

        let mut rows = vec![[0.0; M]; merged.height()];
        for place in 0..M {
            let column = merged.column(&place.to_string())?.cast(&DataType::Float64)?;
            for (row, value) in rows.iter_mut().zip(column.f64()?.iter()) {
                row[place] = value.unwrap_or(f64::NAN);
            }
        }
        let keys = merged.column("key")?.u64()?.iter().flatten();
        Ok(keys.map(|key| key as usize).zip(rows).collect())
    }
}

/// `column` on the rank where `by` is largest.
pub(super) fn where_largest(column: &str, by: &str) -> Expr {
    col(column).get(col(by).arg_max(), false)
}
