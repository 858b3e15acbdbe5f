//! What follows from all the runs of a folder together.

use super::formats::FormatVerdicts;
use super::ranking::MatrixRanking;
use super::verdicts::Verdicts;
use crate::model::Run;

/// Whose answer leads the page, by its place in the report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Headline {
    Run(usize),
    Formats(usize),
    Ranking(usize),
}

impl Headline {
    /// A run that is one of several configurations gives way to their ranking. That more ranks are
    /// faster is no news, so a mere series of sizes does not.
    pub(crate) fn or_its_ranking(self, rankings: &[MatrixRanking]) -> Self {
        let Self::Run(place) = self else { return self };
        let has_it =
            |it: &MatrixRanking| !it.is_scaling && it.rows.iter().any(|row| row.run == place);
        rankings.iter().position(has_it).map_or(self, Self::Ranking)
    }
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
