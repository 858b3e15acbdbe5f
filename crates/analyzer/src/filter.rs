//! `analyzer filter`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use profile_format::filter::{Filter, Subject};

use crate::display::printable;

const EXAMPLES: &str = "\
Examples:
  analyzer filter explain filters/default.filt halo::wait
  analyzer filter explain scorep.filt 'foo(int)' --file src/foo.cpp --mangled _Z3fooi";

/// Works with Score-P filter files
#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Says whether a filter keeps a region, and which rule decides
    #[command(after_help = EXAMPLES)]
    Explain {
        /// The filter file
        filter: PathBuf,
        /// The region's name, such as halo::wait
        region: String,
        /// The region's source file; without it, file rules do not apply
        #[arg(long, value_name = "P")]
        file: Option<String>,
        /// The name that MANGLED patterns read [default: REGION]
        #[arg(long, value_name = "M")]
        mangled: Option<String>,
    },
}

pub(crate) fn run(command: &Command) -> anyhow::Result<()> {
    let Command::Explain { filter: path, region, file, mangled } = command;
    let filter = Filter::load(path).with_context(|| format!("the filter {}", path.display()))?;
    let verdict =
        filter.judge(&Subject::new(region).file(file.as_deref()).mangled(mangled.as_deref()));
    let reason = verdict.rule().map_or("no rule matches".to_owned(), |rule| {
        let list = if rule.is_for_files() { "file" } else { "region" };
        format!("by the {list} rule on line {}: {rule}", rule.line())
    });
    let word = if verdict.is_excluded() { "excluded" } else { "kept" };
    writeln!(io::stdout(), "{word}\n{}", printable(&reason))?;
    if file.is_none() && filter.rules().iter().any(|rule| rule.is_for_files()) {
        eprintln!("note: the filter has file rules, which apply only with --file");
    }
    Ok(())
}
