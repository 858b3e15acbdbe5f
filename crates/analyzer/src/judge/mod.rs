//! Draws verdicts, findings and warnings from the [`model`](crate::model). All of them are typed,
//! and [`wording`](crate::wording) turns them into sentences.

mod advice;
mod allreduce;
mod backends;
mod choice;
mod efficiency;
mod exchanges;
mod findings;
mod forecast;
mod formats;
mod overview;
mod parts;
mod placement;
mod program;
mod ranking;
mod replay;
mod solve;
mod verdicts;
mod waiting;
mod warning;
mod warnings;

pub(crate) use advice::{Advice, Measure};
pub(crate) use allreduce::AllreduceFinding;
pub(crate) use backends::{Backend, relative_difference};
pub(crate) use choice::{Choice, Keep, Lead, Leaning, OpenSaving, Switch};
pub(crate) use efficiency::{Bandwidth, Efficiency, SlowRank};
pub(crate) use exchanges::ExchangeFinding;
pub(crate) use findings::{Finding, Remedy};
pub(crate) use forecast::{
    BackendForecast, Caveat, Forecast, Forecasts, Gap, PAYING_SPEEDUP, PlannedSize, ScalingLimit,
    forecasts,
};
pub(crate) use formats::{Format, FormatVerdicts};
pub(crate) use overview::{Headline, headline};
pub(crate) use parts::{Part, PartKind};
pub(crate) use program::{Communication, Costliest, ProgramSummary};
pub(crate) use ranking::{MatrixRanking, RankedRun, SetAside, rankings};
pub(crate) use replay::{ReplayVerdict, Rewrite};
pub(crate) use solve::{Saver, Solve};
pub(crate) use verdicts::{Answer, Verdicts};
pub(crate) use waiting::WaitingFinding;
pub(crate) use warning::{Distortion, Warning};
