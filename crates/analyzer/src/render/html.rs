//! A page as one HTML file that needs nothing else.

use minijinja::{Environment, Value, context};

use super::page::{Block, Page};
use crate::words::printable;

/// Charts past this many bytes are linked, so that a folder of very many runs still opens quickly.
const MAX_INLINE_BYTES: usize = 2_500_000;

pub(super) fn render(page: &Page) -> anyhow::Result<String> {
    let mut bytes = 0;
    let mut linked = Vec::new();
    for block in page.sections.iter().flat_map(|section| &section.blocks) {
        if let Block::Chart(chart) = block {
            bytes += chart.svg.len();
            linked.extend((bytes > MAX_INLINE_BYTES).then_some(&chart.file));
        }
    }
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            minijinja::escape_formatter(out, state, &Value::from(printable(text)))
        }
        _ => minijinja::escape_formatter(out, state, value),
    });
    // The name's ending turns escaping on.
    templates.add_template("report.html", include_str!("html/report.html"))?;
    let (style, script) = (include_str!("html/report.css"), include_str!("html/report.js"));
    Ok(templates.get_template("report.html")?.render(context! { page, linked, style, script })?)
}
