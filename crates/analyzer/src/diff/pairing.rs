//! Which run of the second folder answers to which of the first.

use crate::analysis::RunAnalysis;
use crate::model::{Run, Subject};

/// From the closest likeness to the loosest. The configuration may be the very thing that changed.
const LIKENESSES: [fn(&Run, &Run) -> bool; 5] = [
    |a, b| a.series() == b.series() && a.threads() == b.threads(),
    |a, b| a.series() == b.series(),
    has_same_name,
    |a, b| checksum(a) == checksum(b),
    |_, _| true,
];

fn checksum(run: &Run) -> Option<&str> {
    run.configuration().map(|configuration| configuration.matrix.checksum.as_str())
}

fn has_same_name(a: &Run, b: &Run) -> bool {
    match (&a.subject, &b.subject) {
        (Subject::Study(a), Subject::Study(b)) => {
            (&a.matrix.name, &a.format, &a.device) == (&b.matrix.name, &b.format, &b.device)
        }
        (Subject::Psblas { configuration: a, .. }, Subject::Psblas { configuration: b, .. }) => {
            a == b
        }
        (Subject::ScoreP(a), Subject::ScoreP(b)) => a.file_name() == b.file_name(),
        _ => false,
    }
}

/// Takes out of both lists the pairs that are alone in being alike.
pub(super) fn take_pairs<'a>(
    [before, after]: &mut [Vec<&'a RunAnalysis>; 2],
) -> Vec<[&'a RunAnalysis; 2]> {
    let kind = |run: &Run| (run.ranks, run.emulated, run.study.is_some());
    let mut pairs = Vec::new();
    for likeness in LIKENESSES {
        let alike = |a: &RunAnalysis, b: &RunAnalysis| {
            kind(&a.measured) == kind(&b.measured) && likeness(&a.measured, &b.measured)
        };
        for old in before.clone() {
            let partners = Vec::from_iter(after.iter().copied().filter(|new| alike(old, new)));
            if let [new] = partners[..]
                && before.iter().filter(|other| alike(other, new)).count() == 1
            {
                before.retain(|run| !std::ptr::eq(*run, old));
                after.retain(|run| !std::ptr::eq(*run, new));
                pairs.push([old, new]);
            }
        }
    }
    pairs
}
