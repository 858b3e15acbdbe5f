//! Draws verdicts, findings and warnings from the [`model`](crate::model). All of them are typed,
//! and [`wording`](crate::wording) turns them into sentences.

mod backends;
mod choice;
mod efficiency;
mod findings;
mod formats;
mod overview;
mod placement;
mod program;
mod solve;
mod verdicts;
mod waiting;
mod warning;
mod warnings;

pub(crate) use backends::{Backend, relative_difference};
pub(crate) use choice::{Choice, Keep, Lead, Leaning, OpenSaving, Switch};
pub(crate) use efficiency::{Bandwidth, Efficiency, SlowRank};
pub(crate) use findings::{Finding, Remedy};
pub(crate) use formats::{Format, FormatVerdicts};
pub(crate) use overview::{Headline, against_fastest, headline};
pub(crate) use program::ProgramSummary;
pub(crate) use solve::{Saver, Solve};
pub(crate) use verdicts::{Answer, Verdicts};
pub(crate) use waiting::WaitingFinding;
pub(crate) use warning::{Distortion, Warning};
