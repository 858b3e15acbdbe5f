//! A page in at most 100 columns.

use comfy_table::{
    CellAlignment, ColumnConstraint, ContentArrangement, TableComponent, Width, presets,
};
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

use super::glossary::Glossary;
use super::page::{Block, Cell, Notes, Page, Table};
use crate::display::{count, printable, shortened};

const WIDTH: usize = 100;
/// Before each column of a table.
const GAP: usize = 2;
/// The letters that the brief report keeps of a name.
const BRIEF_NAME: usize = 100;
/// The narrowest column that names are fitted into.
const LEAST_ROOM: usize = 20;

/// All of the page that is no chart.
pub(crate) fn render(page: &Page) -> String {
    Printer { is_brief: false, glossary: Glossary::new() }.page(page)
}

/// About a screen a section: no folds, details or footnotes, and a long table's first rows.
pub(crate) fn render_brief(page: &Page) -> String {
    Printer { is_brief: true, glossary: Glossary::new() }.page(page)
}

struct Printer {
    is_brief: bool,
    glossary: Glossary,
}

impl Printer {
    fn page(mut self, page: &Page) -> String {
        let mut parts = vec![wrapped(&page.answer, "")];
        self.glossary.read(&page.answer);
        for section in &page.sections {
            let blocks = self.blocks(&section.blocks);
            if !blocks.is_empty() {
                parts.push(underlined(&section.title, "="));
                parts.extend(blocks);
            }
        }
        parts.join("\n\n") + "\n"
    }

    fn blocks(&mut self, blocks: &[Block]) -> Vec<String> {
        blocks.iter().filter_map(|block| self.block(block)).collect()
    }

    fn block(&mut self, block: &Block) -> Option<String> {
        let text = match block {
            Block::Detail(_) | Block::Tree(_) | Block::Fold(_) if self.is_brief => return None,
            Block::Chart(_) | Block::Charts(_) | Block::Lookup(_) => return None,
            Block::Fold(fold) => {
                let blocks = self.blocks(&fold.blocks).join("\n\n");
                let title = underlined(fold.title, "-");
                return (!blocks.is_empty()).then(|| format!("{title}\n\n{blocks}"));
            }
            Block::Text(text) => wrapped(text, ""),
            Block::Notes(list) => notes(list),
            Block::Table(rows) | Block::Detail(rows) | Block::Tree(rows) => self.table(rows),
        };
        let terms = match block {
            Block::Table(rows) if self.is_brief => {
                self.glossary.read_table(rows);
                self.glossary.take()
            }
            _ => self.glossary.after(block),
        };
        let terms =
            terms.iter().map(|(term, meaning)| wrapped(&format!("{term}: {meaning}"), "  * "));
        Some(Vec::from_iter([text].into_iter().chain(terms)).join("\n"))
    }

    fn table(&self, table: &Table) -> String {
        let shown = table.brief.filter(|_| self.is_brief).unwrap_or(usize::MAX);
        let below = match table.rows.len().saturating_sub(shown) + table.left_out {
            _ if !self.is_brief => table.footnote.clone(),
            0 => String::new(),
            rows => format!("And {}.", count(rows, "more row")),
        };
        let below = (!below.is_empty()).then(|| wrapped(&below, "  "));
        let parts = [
            wrapped(&table.title, ""),
            grid(table, shown, if self.is_brief { BRIEF_NAME } else { usize::MAX }),
        ];
        Vec::from_iter(parts.into_iter().chain(below)).join("\n")
    }
}

fn underlined(title: &str, line: &str) -> String {
    let title = wrapped(title, "");
    format!("{title}\n{}", line.repeat(title.chars().count().min(WIDTH)))
}

/// `text` after `lead`, with its later lines indented as far.
pub(crate) fn wrapped(text: &str, lead: &str) -> String {
    let indent = " ".repeat(lead.len());
    textwrap::fill(
        &printable(text),
        breaking(WIDTH).initial_indent(lead).subsequent_indent(&indent),
    )
}

fn breaking<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation)
}

/// A path too long for a line breaks after a slash, and a long C++ name between its parts, so that
/// no part is cut.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let parts = line
        .split_inclusive(' ')
        .flat_map(|word| word.split_inclusive(move |c| c == '/' && word.len() > WIDTH - 10))
        .flat_map(|word| word.split_inclusive(if word.len() > LEAST_ROOM { "::" } else { " " }));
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

/// The first `rows` of `table`, with cells of at most `letters`. A number never wraps.
fn grid(table: &Table, rows: usize, letters: usize) -> String {
    const MAX_INDENT: usize = 12;
    let text = |cell: &Cell| {
        "· ".repeat(cell.depth.min(MAX_INDENT)) + &printable(&shortened(&cell.text, letters))
    };
    let rows = table.rows.iter().take(rows);
    let mut rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(text))));
    let widest = |place: usize| rows.iter().map(|row| display_width(&row[place])).max();
    let widths = Vec::from_iter((0..table.columns.len()).map(|place| widest(place).unwrap_or(0)));
    break_names(table, &widths, &mut rows);
    let mut grid = comfy_table::Table::new();
    grid.load_preset(presets::NOTHING)
        .set_style(TableComponent::HeaderLines, '-')
        .remove_style(TableComponent::VerticalLines)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH as u16)
        .set_header(table.columns.iter().map(|column| &column.title))
        .add_rows(rows);
    for ((shown, column), width) in grid.column_iter_mut().zip(&table.columns).zip(widths) {
        shown.set_padding((GAP as u16, 0));
        if column.numeric {
            let least = Width::Fixed((width + GAP) as u16);
            shown.set_cell_alignment(CellAlignment::Right);
            shown.set_constraint(ColumnConstraint::LowerBoundary(least));
        }
    }
    grid.trim_fmt()
}

/// Fits the widest column into what the others leave. The grid would cut a C++ name anywhere.
fn break_names(table: &Table, widths: &[usize], rows: &mut [Vec<String>]) {
    let Some(widest) = (0..widths.len()).max_by_key(|&place| widths[place]) else { return };
    let others = (0..widths.len()).filter(|&place| place != widest);
    let taken = others.map(|it| widths[it].max(display_width(&table.columns[it].title)) + GAP);
    let room = (WIDTH - GAP).saturating_sub(taken.sum());
    if room >= LEAST_ROOM {
        rows.iter_mut().for_each(|row| row[widest] = textwrap::fill(&row[widest], breaking(room)));
    }
}
