//! Writes a report. `layout` arranges it once as a [`Page`], which the terminal, Markdown and HTML
//! all show; the CSV tables follow the JSON.

mod chart;
mod csv;
mod html;
mod layout;
mod markdown;
pub(crate) mod page;
pub(crate) mod terminal;

use std::fs;
use std::path::Path;

use crate::model::Report;
pub(crate) use layout::{damage, page};
use page::{Block, Page};

/// Writes the report's files into `folder`.
pub(crate) fn files(report: &Report, page: &Page, folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("report.html"), html::render(page)?)?;
    fs::write(folder.join("report.md"), markdown::render(page))?;
    for block in page.sections.iter().flat_map(|section| &section.blocks) {
        if let Block::Chart(chart) = block {
            fs::write(folder.join(&chart.file), &chart.svg)?;
        }
    }
    csv::write(report, folder)
}
