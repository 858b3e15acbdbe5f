//! Profiles as a data frame, which polars merges over launches and ranks.
//!
//! A row is one profile's time in one item: a call path, a region, a call site or a function. Items
//! are numbers, as in a categorical column, since there are millions of rows.

use std::collections::BTreeMap;

use polars::prelude::*;
use profile_format::profile::Profile;

use crate::model::{RankGroup, RankSpread};

/// With more ranks than this, neighbours form groups.
const MAX_GROUPS: u32 = 128;

/// polars needs several times the memory of the rows that it groups, so it gets about this many at once.
const BATCH_ROWS: usize = 200_000;

pub(super) struct RankFrame {
    /// In how many launches each rank left a profile.
    launches: BTreeMap<u32, u32>,
    batch_items: usize,
    /// Each has all the rows of `batch_items` consecutive items.
    batches: Vec<Rows>,
}

#[derive(Default)]
struct Rows {
    items: Vec<u32>,
    ranks: Vec<u32>,
    inclusive_s: Vec<f64>,
    exclusive_s: Vec<f64>,
}

impl RankFrame {
    /// A rank of `profiles` that has no row for an item spent no time in it.
    pub(super) fn new<'a>(profiles: impl IntoIterator<Item = &'a Profile>) -> Self {
        let (mut launches, mut count) = (BTreeMap::new(), 0);
        for profile in profiles {
            *launches.entry(profile.origin.rank).or_default() += 1;
            count += 1;
        }
        Self { launches, batch_items: BATCH_ROWS.div_ceil(count.max(1)), batches: Vec::new() }
    }

    /// A profile gives each item once. Its times count as a part of the rank's mean launch.
    pub(super) fn add(&mut self, rank: u32, rows: impl IntoIterator<Item = (usize, [f64; 2])>) {
        let launches = f64::from(self.launches[&rank]);
        for (item, [inclusive_s, exclusive_s]) in rows {
            let batch = item / self.batch_items;
            if batch >= self.batches.len() {
                self.batches.resize_with(batch + 1, Rows::default);
            }
            let rows = &mut self.batches[batch];
            rows.items.push(item as u32);
            rows.ranks.push(rank);
            rows.inclusive_s.push(inclusive_s / launches);
            rows.exclusive_s.push(exclusive_s / launches);
        }
    }

    /// Each of so many items over all ranks.
    pub(super) fn over_all_ranks(self, items: usize) -> PolarsResult<Vec<RankGroup>> {
        Ok(self.merge(items, u32::MAX)?.into_iter().flatten().collect())
    }

    /// Each of so many items rank by rank, or by groups of neighbours where there are many.
    pub(super) fn by_rank(self, items: usize) -> PolarsResult<Vec<Vec<RankGroup>>> {
        let size = self.launches.last_key_value().map_or(1, |(last, _)| last / MAX_GROUPS + 1);
        self.merge(items, size)
    }

    fn merge(self, items: usize, size: u32) -> PolarsResult<Vec<Vec<RankGroup>>> {
        let ranks = Vec::from_iter(self.launches.keys().copied());
        let groups = Vec::from_iter(ranks.chunk_by(|a, b| a / size == b / size));
        let mut merged = vec![Vec::from_iter(groups.iter().map(|members| idle(members))); items];
        let has_repeats = self.launches.values().any(|&launches| launches > 1);
        for rows in self.batches.into_iter().filter(|rows| !rows.items.is_empty()) {
            let table = rows.reduced(size, has_repeats)?;
            Self::copy_spreads(&table, &groups, size, &mut merged)?;
        }
        Ok(merged)
    }

    /// From a reduced table to the places of its items and groups in `merged`.
    fn copy_spreads(
        table: &DataFrame,
        groups: &[&[u32]],
        size: u32,
        merged: &mut [Vec<RankGroup>],
    ) -> PolarsResult<()> {
        let numbers = |name: &str| -> PolarsResult<Vec<f64>> {
            let column = table.column(name)?.cast(&DataType::Float64)?;
            Ok(column.f64()?.iter().map(|value| value.unwrap_or(0.0)).collect())
        };
        let (keys, present) = (table.column("key")?.u64()?, numbers("present")?);
        let of = |time: &str| -> PolarsResult<[Vec<f64>; 4]> {
            let [min, sum, max, rank] =
                ["min", "sum", "max", "rank"].map(|it| numbers(&format!("{time} {it}")));
            Ok([min?, sum?, max?, rank?])
        };
        let (inclusive, exclusive) = (of("inclusive")?, of("exclusive")?);
        for (row, key) in keys.iter().flatten().enumerate() {
            let place = groups.partition_point(|members| members[0] / size < key as u32);
            let members = groups[place].len() as f64;
            let spread = |[min, sum, max, rank]: &[Vec<f64>; 4]| RankSpread {
                min_s: if present[row] < members { 0.0 } else { min[row] },
                mean_s: sum[row] / members,
                max_s: max[row],
                max_rank: rank[row] as u32,
            };
            let group = &mut merged[(key >> 32) as usize][place];
            (group.inclusive, group.exclusive) = (spread(&inclusive), spread(&exclusive));
        }
        Ok(())
    }
}

impl Rows {
    /// One row for each item and group of `size` ranks. `has_repeats` says that some rank has rows
    /// from several launches.
    fn reduced(self, size: u32, has_repeats: bool) -> PolarsResult<DataFrame> {
        let wide = |numbers: Vec<u32>| numbers.into_iter().map(u64::from).collect();
        let mut frame = DataFrame::new_infer_height(vec![
            UInt64Chunked::from_vec("item".into(), wide(self.items)).into_column(),
            UInt64Chunked::from_vec("rank".into(), wide(self.ranks)).into_column(),
            Float64Chunked::from_vec("inclusive".into(), self.inclusive_s).into_column(),
            Float64Chunked::from_vec("exclusive".into(), self.exclusive_s).into_column(),
        ])?
        .lazy();
        // polars groups far faster by one integer than by two.
        let key = |low: Expr| (col("item") * lit(1_u64 << 32) + low).alias("key");
        if has_repeats {
            let sums = [
                col("item").first(),
                col("rank").first(),
                col("inclusive").sum(),
                col("exclusive").sum(),
            ];
            frame = frame.group_by_stable([key(col("rank"))]).agg(sums);
        }
        let mut spreads = vec![len().alias("present")];
        for time in ["inclusive", "exclusive"] {
            spreads.extend([
                col(time).min().alias(format!("{time} min")),
                col(time).sum().alias(format!("{time} sum")),
                col(time).max().alias(format!("{time} max")),
                col("rank").get(col(time).arg_max(), false).alias(format!("{time} rank")),
            ]);
        }
        frame.group_by([key(col("rank") / lit(u64::from(size)))]).agg(spreads).collect()
    }
}

fn idle(members: &[u32]) -> RankGroup {
    let (first, last) = (members[0], members[members.len() - 1]);
    let none = RankSpread { min_s: 0.0, mean_s: 0.0, max_s: 0.0, max_rank: first };
    RankGroup { first, last, inclusive: none, exclusive: none }
}
