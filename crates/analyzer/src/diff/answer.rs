//! What a diff comes to, in words.

use serde::Serialize;

use super::change::{Change, Direction, FEWEST_SAMPLES, LAUNCH_SPREAD};
use super::compare::{FolderDiff, RunDiff};
use crate::analysis::JSON_VERSION;
use crate::display::{change, count, percent, whole};
use crate::model::WHOLE_PROGRAM;

/// The document of `diff --json`.
#[derive(Serialize)]
pub(super) struct Diff {
    version: u32,
    pub(super) answer: String,
    /// What is past the threshold. Empty without one.
    pub(super) regressions: Vec<String>,
    #[serde(flatten)]
    pub(super) comparison: FolderDiff,
}

impl Diff {
    pub(super) fn new(comparison: FolderDiff, threshold: Option<f64>) -> Self {
        let regressions = threshold.map(|it| regressions(&comparison, it)).unwrap_or_default();
        Self { version: JSON_VERSION, answer: answer(&comparison.runs), regressions, comparison }
    }
}

fn guarded(runs: &[RunDiff]) -> impl Iterator<Item = (&RunDiff, &Change)> {
    runs.iter().flat_map(|run| run.changes.iter().filter(|it| it.guarded).map(move |it| (run, it)))
}

fn regressions(comparison: &FolderDiff, threshold: f64) -> Vec<String> {
    let past = guarded(&comparison.runs).filter_map(|(run, row)| match row.change {
        Some(size) if row.is_surely_slower_than(threshold) => {
            Some(format!("{} is at {} in {}", row.name, change(size), run.after))
        }
        _ => (row.verdict == Direction::Gone)
            .then(|| format!("{} has no time in {}", row.name, run.after)),
    });
    past.chain(comparison.only_before.iter().map(|run| format!("{run} is gone"))).collect()
}

fn answer(runs: &[RunDiff]) -> String {
    let tally = |direction| guarded(runs).filter(|(_, row)| row.verdict == direction).count();
    let [slower, faster, gone] = [Direction::Slower, Direction::Faster, Direction::Gone].map(tally);
    let worst = largest(runs, |row| row.verdict == Direction::Slower);
    let best = largest(runs, |row| row.verdict == Direction::Faster);
    let noisy = largest(runs, |row| row.too_noisy);
    let mut text = whole_program(runs).unwrap_or_default();
    text += &match (worst, best, noisy) {
        (Some(worst), ..) => {
            format!(
                "{} got slower and {faster} faster. The worst is {worst}.",
                count(slower, "result")
            )
        }
        (_, Some(best), None) => format!(
            "Nothing got measurably slower, and {} got faster. The best is {best}.",
            count(faster, "result")
        ),
        (_, Some(best), Some(noisy)) => format!(
            "{} got faster. The best is {best}. It is too noisy to tell for {noisy}.",
            count(faster, "result")
        ),
        (.., Some(noisy)) => format!(
            "Too noisy to tell. The largest change is {noisy}. More launches would tell, and it \
             takes at least {FEWEST_SAMPLES} on each side."
        ),
        _ => "No product or program changed measurably.".to_owned(),
    };
    if gone > 0 {
        text += &format!(" {} can no longer be measured.", count(gone, "result"));
    }
    text.extend(changed_visits(runs));
    if runs.iter().any(|run| !run.across_launches) {
        text += &format!(
            " This speaks for these launches only, and counts no change below {}, by which \
             launches can differ anyway.",
            percent(LAUNCH_SPREAD)
        );
    }
    if let Some(distortion) = runs.iter().filter_map(|run| run.distortion).max() {
        text += &format!(" A run was {}, so its times may mislead.", distortion.adjective());
    }
    text
}

/// Where one program is compared, its user asks this first.
fn whole_program(runs: &[RunDiff]) -> Option<String> {
    let [run] = runs else { return None };
    let row = run.changes.iter().find(|row| row.name == WHOLE_PROGRAM)?;
    let direction = match row.verdict {
        Direction::Faster => "less",
        Direction::Slower => "more",
        _ => return None,
    };
    Some(format!("The whole program takes {} {direction} time. ", percent(row.change?.abs())))
}

fn largest(runs: &[RunDiff], is_wanted: fn(&Change) -> bool) -> Option<String> {
    let wanted = guarded(runs).filter(|(_, row)| is_wanted(row));
    let sized = wanted.filter_map(|(run, row)| Some((run, row, row.change?)));
    let (run, row, size) = sized.max_by(|a, b| a.2.abs().total_cmp(&b.2.abs()))?;
    let interval = row.interval.map(|it| format!(" ({} to {})", change(it.low), change(it.high)));
    Some(format!(
        "{}, at {}{} in {}",
        row.name,
        change(size),
        interval.unwrap_or_default(),
        run.after
    ))
}

/// Counts have no noise, so they can tell what times cannot.
fn changed_visits(runs: &[RunDiff]) -> Option<String> {
    let rows = runs.iter().flat_map(|run| &run.changes);
    let counted = rows.filter_map(|row| Some((&row.name, row.visits_before?, row.visits_after?)));
    let mut changed = counted.filter(|(_, before, after)| (before - after).abs() >= 1.0);
    let (name, before, after) = changed.next()?;
    let others = match changed.count() {
        0 => String::new(),
        others => format!(", and those of {} changed too", count(others, "other region")),
    };
    Some(format!(" The visits of {name} went from {} to {}{others}.", whole(before), whole(after)))
}
