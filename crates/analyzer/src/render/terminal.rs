//! A page in at most 100 columns.

use comfy_table::{CellAlignment, ContentArrangement, TableComponent, presets};
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use super::page::{Block, Notes, Page, Table};
use crate::words::printable;

const WIDTH: usize = 100;

pub(crate) fn render(page: &Page) -> String {
    let mut parts = vec![wrapped(&page.answer, "")];
    for section in &page.sections {
        let blocks = Vec::from_iter(section.blocks.iter().filter_map(block));
        if !blocks.is_empty() {
            let title = wrapped(&section.title, "");
            parts.push(format!("{title}\n{}", "=".repeat(title.chars().count().min(WIDTH))));
            parts.extend(blocks);
        }
    }
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> Option<String> {
    match block {
        Block::Text(text) => Some(wrapped(text, "")),
        Block::Notes(list) => Some(notes(list)),
        Block::Table(rows) => Some(table(rows)),
        Block::Detail(_) | Block::Tree(_) | Block::Chart(_) => None,
    }
}

/// `text` after `lead`, with its later lines indented as far.
pub(crate) fn wrapped(text: &str, lead: &str) -> String {
    let indent = " ".repeat(lead.len());
    let options = Options::new(WIDTH)
        .initial_indent(lead)
        .subsequent_indent(&indent)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(&printable(text), options)
}

/// A path too long for a line breaks after a slash, so that no name in it is cut.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let parts = line
        .split_inclusive(' ')
        .flat_map(|word| word.split_inclusive(move |c| c == '/' && word.len() > WIDTH - 10));
    Box::new(parts.map(Word::from))
}

fn notes(notes: &Notes) -> String {
    let lead = if notes.alarming { "  ! " } else { "  - " };
    let items = notes
        .items
        .iter()
        .map(|(text, advice)| wrapped(format!("{text} {advice}").trim_end(), lead));
    Vec::from_iter([notes.title.to_owned()].into_iter().chain(items)).join("\n")
}

fn table(table: &Table) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_preset(presets::NOTHING)
        .set_style(TableComponent::HeaderLines, '-')
        .remove_style(TableComponent::VerticalLines)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16)
        .set_header(table.columns.iter().map(|column| &column.title))
        .add_rows(table.rows.iter().map(|row| row.iter().map(|cell| printable(&cell.text))));
    for (shown, column) in grid.column_iter_mut().zip(&table.columns) {
        shown.set_padding((2, 0));
        shown.set_cell_alignment(if column.numeric {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    let footnote = (!table.footnote.is_empty()).then(|| wrapped(&table.footnote, "  "));
    Vec::from_iter([wrapped(&table.title, ""), grid.trim_fmt()].into_iter().chain(footnote))
        .join("\n")
}
