//! What follows from all the runs of a folder together.

use std::collections::HashMap;

use paired_stats::ratio;
use polars::prelude::{PolarsResult, col};

use super::formats::FormatVerdicts;
use super::verdicts::Verdicts;
use crate::group_by::GroupBy;
use crate::model::Run;

/// Whose answer leads the page, by its place in the report.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Headline {
    Run(usize),
    Formats(usize),
}

/// The result that users care about most: a study at the most ranks. One whose times are distorted
/// leads only if no other has anything to say.
pub(crate) fn headline<'a>(
    runs: impl Iterator<Item = (&'a Run, &'a Verdicts)>,
    formats: impl Iterator<Item = &'a FormatVerdicts>,
) -> Option<Headline> {
    // A timed study comes before formats, and formats before a program.
    let runs = runs.enumerate().map(|(place, (run, verdicts))| {
        let is_timed = verdicts.chosen().is_some();
        let has_regions = run.study.is_none() && !run.profiled(|it| &it.regions).is_empty();
        let kind = if is_timed { 2 } else { 0 };
        let size = (run.ranks, verdicts.recommended().is_some(), run.complete);
        let weight = (is_timed || has_regions, verdicts.distortion().is_none(), kind, size);
        (weight, Headline::Run(place))
    });
    let formats = formats.enumerate().map(|(place, verdicts)| {
        let size = Default::default();
        let weight = (verdicts.fastest().is_some(), verdicts.distortion().is_none(), 1, size);
        (weight, Headline::Formats(place))
    });
    let first_of_heaviest =
        runs.chain(formats).min_by_key(|&(weight, _)| std::cmp::Reverse(weight));
    first_of_heaviest.map(|(_, headline)| headline)
}

/// For each run, how much longer its product takes than that of the fastest configuration of the
/// same matrix, as a share. Distorted runs take no part, nor does a matrix that was run one way.
pub(crate) fn against_fastest<'a>(
    runs: impl Iterator<Item = (&'a Run, &'a Verdicts)>,
) -> PolarsResult<Vec<Option<f64>>> {
    let timed = |(run, verdicts): (&'a Run, &Verdicts)| {
        let product_s = verdicts.chosen()?.product_s.filter(|_| verdicts.distortion().is_none())?;
        Some((&run.configuration()?.matrix, product_s))
    };
    let runs = Vec::from_iter(runs.map(timed));
    let mut table = GroupBy::new(["product"]);
    runs.iter().flatten().for_each(|&(matrix, product_s)| table.push(matrix, [product_s]));
    let matrices: HashMap<_, _> =
        table.reduce([col("product").min(), col("product").count()])?.into_iter().collect();
    let against = |(matrix, product_s)| {
        let [fastest_s, configurations] = matrices[matrix];
        Some(ratio(product_s, fastest_s).filter(|_| configurations > 1.0)? - 1.0)
    };
    Ok(runs.into_iter().map(|run| run.and_then(against)).collect())
}
