//! `analyzer report`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::analysis::Analysis;
use crate::display::printable;
use crate::render::json::{self, ReportJson};
use crate::render::{self, terminal};

const EXAMPLES: &str = "\
Examples:
  analyzer report results
  analyzer report results --full | less
  analyzer report results --products 500 --out paper/figures
  analyzer report results_spmv_gpu_1234          A PSBLAS study: run.out and profile.cubex
  analyzer report results --json | jq '.runs[].recommended'";

/// Says where the time goes and what to try, and writes the evidence as HTML, Markdown, SVG and CSV
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Arguments {
    /// A folder with Haloscope, PSBLAS or Score-P results at any depth, or one such file
    dir: PathBuf,
    /// Where to write the report [default: DIR/report]
    #[arg(long, value_name = "D")]
    out: Option<PathBuf>,
    /// Recommend a backend for a solve of N products, set-up included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    products: Option<u64>,
    /// Print every table with its notes, and not only about a screen for each run
    #[arg(long, conflicts_with = "json")]
    full: bool,
    /// Print one JSON document instead of tables
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { dir, out, products, full, json } = arguments;
    let analysis = Analysis::of(dir, *products)?;
    let page = render::page(&analysis)?;
    let out = out.clone().unwrap_or_else(|| default_out(dir));
    // The files come first, so that a closed pipe cannot lose them; but a read-only folder must not
    // lose the answer either, so their error waits.
    let written = render::write_files(&analysis, &page, &out);
    let printed = if *json {
        analysis.damage.iter().for_each(|it| eprintln!("warning: {}", printable(&it.to_string())));
        json::print(&ReportJson::from(&analysis))
    } else {
        let print = if *full { terminal::render } else { terminal::render_brief };
        io::stdout().write_all(print(&page).as_bytes())
    };
    let written = written.with_context(|| {
        format!("cannot write the report to {}; choose a folder with --out", out.display())
    })?;
    eprintln!("\nThe whole report, with charts: {}", printable(&written.to_string_lossy()));
    if !full && !json {
        eprintln!("--full prints all its tables here.");
    }
    Ok(printed?)
}

fn default_out(results: &Path) -> PathBuf {
    if results.is_dir() { results.join("report") } else { results.with_file_name("report") }
}
