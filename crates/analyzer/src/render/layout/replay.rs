//! What a replay means for the program that was recorded.

use super::cells::{named, notes, verdict};
use crate::analysis::RunAnalysis;
use crate::display::whole;
use crate::display::{percent, seconds};
use crate::model::RecordedPart;
use crate::render::page::{Block, Table};
use crate::wording::rewrite_notes;

pub(super) fn savings(run: &RunAnalysis) -> Option<Table> {
    let replay = run.verdicts.replay()?;
    Table::of(format!("What the replay gained, against {}", replay.current), &replay.rewrites)
        .cells("backend", |rewrite| named(run, &rewrite.name))
        .numbers("each time", seconds, |rewrite| rewrite.break_even.gain_s)
        .numbers("extra set-up", seconds, |rewrite| rewrite.break_even.extra_setup_s)
        .cells("pays off", |rewrite| verdict(&rewrite.break_even))
        .numbers("in all", seconds, |rewrite| rewrite.saving_s)
        .numbers("of the run", percent, |rewrite| rewrite.saving_share)
        .numbers("at most", percent, |rewrite| rewrite.most_share)
        .finish(&format!(
            "A negative gain is a loss. The program may get less of a gain than the replay did. An exchange that cost nothing would save {} of the run, \
             and no saving in all is counted beyond that. At most is from the upper end of the \
             confidence interval or, where there is none, that whole share. In the other tables, a \
             product is the mean repetition.",
            percent(replay.transfer_share)
        ))
}

pub(super) fn rewriting(run: &RunAnalysis) -> Option<Block> {
    notes("Rewriting it", false, rewrite_notes(&run.measured, run.verdicts.replay()?))
}

/// Nothing for one exchange alone.
pub(super) fn parts(run: &RunAnalysis) -> Option<Table> {
    let (recorded, replay) = (run.measured.replay()?, run.verdicts.replay()?);
    let leading = &replay.best().or(replay.rewrites.first())?.name;
    let gain_s = |part: &RecordedPart| {
        Some(
            part.count as f64
                * (part.replayed_s.get(replay.current)? - part.replayed_s.get(leading)?),
        )
    };
    Table::of("Each exchange's part", recorded.parts.iter().filter(|_| recorded.parts.len() > 1))
        .numbers("no.", whole, |part| f64::from(part.number))
        .text("from", |part| &part.place)
        .numbers("times", whole, |part| part.count as f64)
        .numbers("of the run", percent, |part| part.calls_s / recorded.run_s)
        .with_bars()
        .numbers(&format!("gain with {leading}"), seconds, gain_s)
        .brief(5)
        .finish("A gain here is a difference of medians, over all repetitions and without set-up. The verdict rests on their sum in each round.")
}
