//! What a replay means for the program that was recorded.

use super::cells::{named, notes, verdict};
use crate::analysis::RunAnalysis;
use crate::display::{percent, seconds};
use crate::render::page::{Block, Table};
use crate::wording::rewrite_notes;

pub(super) fn savings(run: &RunAnalysis) -> Option<Table> {
    let replay = run.verdicts.replay()?;
    Table::of(format!("What the program would save, against {}", replay.current), &replay.rewrites)
        .cells("backend", |rewrite| named(run, &rewrite.name))
        .numbers("each time", seconds, |rewrite| rewrite.break_even.gain_s)
        .numbers("extra set-up", seconds, |rewrite| rewrite.break_even.extra_setup_s)
        .cells("pays off", |rewrite| verdict(&rewrite.break_even))
        .numbers("in all", seconds, |rewrite| rewrite.saving_s)
        .numbers("of the run", percent, |rewrite| rewrite.saving_share)
        .numbers("at most", percent, |rewrite| rewrite.most_share)
        .finish(&format!(
            "A negative saving is a loss. An exchange that cost nothing would save {} of the run, \
             and no saving in all is counted beyond that. At most is from the upper end of the \
             confidence interval or, where there is none, that whole share. In the other tables, a \
             product is one repetition of the exchange.",
            percent(replay.transfer_share)
        ))
}

pub(super) fn rewriting(run: &RunAnalysis) -> Option<Block> {
    notes("Rewriting it", false, rewrite_notes(&run.measured, run.verdicts.replay()?))
}
