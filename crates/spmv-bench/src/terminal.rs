//! What rank 0 shows: results on standard output, progress and warnings on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use profile_format::Plain;
use profile_format::study::MatrixSummary;

use crate::shell;
use crate::world::World;

/// Collective.
pub(crate) fn print(world: &World, text: impl Display) -> Result<()> {
    world.agree(if world.is_root() { print_alone(text) } else { Ok(()) })
}

/// A reader that has stopped listening, as `head` does, is no error.
pub(crate) fn print_alone(text: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

pub(crate) fn warn(world: &World, text: impl Display) {
    if world.is_root() {
        eprintln!("warning: {}", Plain(text));
    }
}

/// A line in the style of PSBLAS's output.
pub(crate) fn labelled(label: &str, value: impl Display) -> String {
    format!("{label:<15}: {}", Plain(value))
}

/// `1 rank`, `2 ranks`, `2 launches`.
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    match count.to_string() {
        one if one == "1" => format!("1 {noun}"),
        count if noun.ends_with("ch") => format!("{count} {noun}es"),
        count => format!("{count} {noun}s"),
    }
}

/// A time to three digits, with its unit.
pub(crate) fn seconds(seconds: f64) -> String {
    let (value, unit) = match seconds {
        0.9995.. => (seconds, "s"),
        0.9995e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

pub(crate) fn matrix_line(matrix: &MatrixSummary) -> String {
    let MatrixSummary { name, rows, cols, entries, .. } = matrix;
    labelled("matrix", format_args!("{name}, {rows} x {cols}, {entries} entries"))
}

/// The command that judges the results under `root`.
pub(crate) fn verdicts_line(root: &Path) -> String {
    labelled("verdicts", format_args!("analyzer report {}", shell::word(root)))
}

/// A bar that shows only on a terminal, and clears itself. It draws when moved, on no thread of its own.
pub(crate) fn progress(world: &World, task: &'static str, steps: u64) -> ProgressBar {
    if world.is_root() { progress_alone(task, steps) } else { ProgressBar::hidden() }
}

pub(crate) fn progress_alone(task: &'static str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {bar:40} {percent:>3}%, {eta} left");
    let style = style.expect("the template is valid");
    ProgressBar::new(steps)
        .with_style(style)
        .with_message(task)
        .with_finish(ProgressFinish::AndClear)
}
