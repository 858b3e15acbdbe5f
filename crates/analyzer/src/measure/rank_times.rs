//! Orders the ranks by their own work. The first is the slowest rank of every table and finding.

use std::collections::{BTreeMap, BTreeSet};

use polars::prelude::{Expr, PolarsResult, col};
use profile_format::Origin;

use crate::group_by::GroupBy;
use crate::model::RankTime;

/// A rank's own work in one round or one launch.
pub(super) struct Observation<'a> {
    pub(super) origin: &'a Origin,
    pub(super) work_s: f64,
    pub(super) total_s: f64,
}

/// For the rounds of a study, whose other times are medians too.
pub(super) fn medians<'a>(
    observations: impl Iterator<Item = Observation<'a>>,
) -> PolarsResult<Vec<RankTime>> {
    slowest_first(observations, Expr::median)
}

/// For the launches of a program, whose other times are means too.
pub(super) fn means<'a>(
    observations: impl Iterator<Item = Observation<'a>>,
) -> PolarsResult<Vec<RankTime>> {
    slowest_first(observations, Expr::mean)
}

fn slowest_first<'a>(
    observations: impl Iterator<Item = Observation<'a>>,
    reduce: fn(Expr) -> Expr,
) -> PolarsResult<Vec<RankTime>> {
    let mut table = GroupBy::new(["work", "total"]);
    let mut hosts: BTreeMap<u32, BTreeSet<&str>> = BTreeMap::new();
    for Observation { origin, work_s, total_s } in observations {
        table.push(origin.rank, [work_s, total_s]);
        hosts.entry(origin.rank).or_default().insert(&origin.host);
    }
    let time = |(rank, [work_s, total_s]): (u32, [f64; 2])| {
        let hosts = hosts[&rank].iter().map(|&host| host.to_owned()).collect();
        RankTime { rank, hosts, work_s, total_s }
    };
    let rows = table.reduce([reduce(col("work")), reduce(col("total"))])?;
    let mut times = Vec::from_iter(rows.into_iter().map(time));
    times.sort_by(|a, b| b.work_s.total_cmp(&a.work_s));
    Ok(times)
}
