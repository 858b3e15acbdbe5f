//! `analyzer diff`.

mod answer;
mod change;
mod compare;
mod layout;
mod pairing;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;

use crate::analysis::Analysis;
use crate::render::{json, terminal};

const EXAMPLES: &str = "\
Examples:
  analyzer diff before after
  analyzer diff main branch --threshold 5    Exit 1 if a product surely got more than 5% slower";

/// Shows what changed between two result folders, with intervals
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// The earlier results
    a: PathBuf,
    /// The later results
    b: PathBuf,
    /// Fail if a product or a program surely got slower by more than this, or can no longer be timed
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    threshold: Option<f64>,
    /// Print one JSON document instead of tables
    #[arg(long)]
    json: bool,
}

fn share(percent: &str) -> Result<f64, &'static str> {
    let number = percent
        .trim_end_matches('%')
        .parse::<f64>()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number));
    number.map(|percent| percent / 100.0).ok_or("expected a percentage, such as 5 or 2.5%")
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let before = Analysis::of(&arguments.a, None)?;
    let after = Analysis::of(&arguments.b, None)?;
    let comparison = compare::compare(&before, &after, arguments.threshold)?;
    let diff = answer::Diff::new(comparison, arguments.threshold);
    let printed = if arguments.json {
        json::print(&diff)
    } else {
        io::stdout().write_all(terminal::render(&layout::page(&diff)).as_bytes())
    };
    ensure!(
        diff.regressions.is_empty(),
        "past the threshold: {}",
        crate::display::list(&diff.regressions)
    );
    Ok(printed?)
}
