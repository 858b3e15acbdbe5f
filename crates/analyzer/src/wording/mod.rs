//! Puts measurements and verdicts into words. Nothing is decided here, and nothing reads these
//! words back.

mod advice;
mod allreduce;
mod answer;
mod category;
mod choice;
mod exchanges;
mod findings;
mod forecast;
mod names;
mod note;
mod parts;
mod paste;
mod program;
pub(crate) mod ranking;
mod replay;
mod rewrite;
mod setting;
mod waiting;
mod warnings;

pub(crate) use answer::{format_answer, run_answer, solve_answer};
pub(crate) use forecast::{
    forecast_answer, forecast_basis, forecast_name, gap_reason, paying_rule,
};
pub(crate) use names::{format_title, run_names, run_title, series_title};
pub(crate) use note::Note;
pub(crate) use parts::{function_name, part_name};
pub(crate) use paste::{Paste, quoted};
pub(crate) use rewrite::notes as rewrite_notes;
pub(crate) use setting::Setting;
