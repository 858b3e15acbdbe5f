//! A page as one HTML file that needs nothing else, and reads without its script.

use minijinja::{Environment, Value, context};
use serde::Serialize;

use super::chart::palette;
use super::glossary::{Glossary, Term};
use super::page::{Block, Page, Section};
use crate::display::{count, printable};

/// Charts past this many bytes are linked, so that a folder of very many runs still opens quickly.
const MAX_INLINE_BYTES: usize = 6_000_000;

const STYLE: &str = concat!(include_str!("page.css"), include_str!("blocks.css"));
const SCRIPT: &str = concat!(
    include_str!("page.js"),
    include_str!("tables.js"),
    include_str!("search.js"),
    include_str!("ranks.js"),
    include_str!("zoom.js"),
    include_str!("lookup.js"),
);

#[derive(Serialize)]
struct SectionView<'a> {
    id: String,
    title: &'a str,
    /// How many it has, in words.
    warnings: Option<String>,
    blocks: Vec<BlockView<'a>>,
}

#[derive(Serialize)]
struct BlockView<'a> {
    id: String,
    block: &'a Block,
    /// A fold's blocks.
    inner: Vec<Self>,
    terms: Vec<Term>,
}

pub(super) fn render(page: &Page) -> anyhow::Result<String> {
    let mut bytes = 0;
    let past_limit = page.charts().filter(|chart| {
        bytes += chart.wide.len() + chart.narrow.len();
        bytes > MAX_INLINE_BYTES
    });
    let linked = Vec::from_iter(past_limit.map(|chart| &chart.file));
    let mut glossary = Glossary::new();
    glossary.read(&page.answer);
    let sections = page.sections.iter().zip(1..);
    let sections = Vec::from_iter(sections.map(|(it, number)| section(it, number, &mut glossary)));
    // The first sentence is the answer. The others say how sure it is.
    let split = page.answer.find(". ").map_or(page.answer.len(), |stop| stop + 1);
    let (answer, qualifiers) = page.answer.split_at(split);
    Ok(templates()?.get_template("report.html")?.render(context! {
        answer, qualifiers, sections, linked,
        style => STYLE, dark_style => palette::dark_style(), script => SCRIPT,
    })?)
}

fn templates() -> anyhow::Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => {
            minijinja::escape_formatter(out, state, &Value::from(printable(text)))
        }
        _ => minijinja::escape_formatter(out, state, value),
    });
    // The names' ending turns escaping on.
    templates.add_template("report.html", include_str!("report.html"))?;
    templates.add_template("blocks.html", include_str!("blocks.html"))?;
    Ok(templates)
}

fn section<'a>(section: &'a Section, number: usize, glossary: &mut Glossary) -> SectionView<'a> {
    let alarms = |block: &Block| match block {
        Block::Notes(notes) if notes.alarming => notes.items.len(),
        _ => 0,
    };
    let id = format!("section-{number}");
    let warnings: usize = section.blocks.iter().map(alarms).sum();
    SectionView {
        title: &section.title,
        warnings: (warnings > 0).then(|| count(warnings, "warning")),
        blocks: blocks(&section.blocks, &id, glossary),
        id,
    }
}

fn blocks<'a>(blocks: &'a [Block], within: &str, glossary: &mut Glossary) -> Vec<BlockView<'a>> {
    let view = |(block, number): (&'a Block, usize)| {
        let id = format!("{within}-{number}");
        let inner = match block {
            Block::Fold(fold) => self::blocks(&fold.blocks, &id, glossary),
            _ => Vec::new(),
        };
        BlockView { id, block, inner, terms: glossary.after(block) }
    };
    blocks.iter().zip(1..).map(view).collect()
}
