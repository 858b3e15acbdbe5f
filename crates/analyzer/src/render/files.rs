//! The report's folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::page::Page;
use super::{chart, csv, html, markdown};
use crate::analysis::Analysis;
use crate::draft::Draft;

const PAGE: &str = "report.html";

/// Replaces an earlier report in `folder`, or leaves it as it was. Returns the page's path.
pub(crate) fn write_files(
    analysis: &Analysis,
    page: &Page,
    folder: &Path,
) -> anyhow::Result<PathBuf> {
    let draft = Draft::inside(folder)?;
    fs::write(draft.path().join(PAGE), html::render(page)?)?;
    fs::write(draft.path().join("report.md"), markdown::render(page))?;
    for chart in page.charts() {
        fs::write(draft.path().join(&chart.file), &chart.svg)?;
    }
    let tables = csv::write(analysis, draft.path())?;

    // An earlier report's charts and tables would pass for this one's. Other files are the user's.
    let is_ours = |name: &str| tables.contains(&name) || chart::is_file_name(name);
    let mut outdated = Vec::new();
    for entry in fs::read_dir(folder)?.filter(|_| folder.join(PAGE).is_file()) {
        let entry = entry?;
        outdated.extend(entry.file_name().to_str().is_some_and(is_ours).then(|| entry.path()));
    }
    draft.publish(&outdated)?;
    Ok(folder.join(PAGE))
}
