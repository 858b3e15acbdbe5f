//! A page as GitHub's Markdown, with its charts as links to the SVG files.

use super::glossary::{Glossary, Term};
use super::page::{Block, Cell, Chart, Notes, Page, Table};
use crate::display::printable;

pub(super) fn render(page: &Page) -> String {
    let mut parts = vec!["# Haloscope report".to_owned(), format!("**{}**", escaped(&page.answer))];
    let mut glossary = Glossary::new();
    glossary.read(&page.answer);
    for section in &page.sections {
        parts.push(format!("## {}", escaped(&section.title)));
        add_blocks(&mut parts, &section.blocks, "###", &mut glossary);
    }
    parts.join("\n\n") + "\n"
}

fn add_blocks(parts: &mut Vec<String>, blocks: &[Block], heading: &str, glossary: &mut Glossary) {
    for block in blocks {
        match block {
            Block::Text(text) => parts.push(escaped(text)),
            Block::Notes(list) => parts.push(format!("{heading} {}", notes(list))),
            Block::Table(rows) | Block::Detail(rows) | Block::Tree(rows) => {
                parts.push(format!("{heading} {}", table(rows)));
            }
            Block::Chart(_) | Block::Charts(_) => {
                parts.extend(block.charts().into_iter().map(chart))
            }
            Block::Lookup(_) => {}
            Block::Fold(fold) => {
                parts.push(format!("{heading} {}", fold.title));
                add_blocks(parts, &fold.blocks, &format!("{heading}#"), glossary);
            }
        }
        parts.extend(terms(&glossary.after(block)));
    }
}

/// The file holds the chart's titles and its caption.
fn chart(chart: &Chart) -> String {
    format!("![{}]({})", escaped(&chart.title), chart.file)
}

fn terms(terms: &[Term]) -> Option<String> {
    let lines = terms.iter().map(|(term, meaning)| format!("> - *{term}*: {meaning}"));
    (!terms.is_empty()).then(|| Vec::from_iter(lines).join("\n"))
}

fn notes(notes: &Notes) -> String {
    let items = notes
        .items
        .iter()
        .map(|(text, advice)| format!("- {} {advice}", escaped(text)).trim_end().to_owned());
    format!("{}\n\n{}", notes.title, Vec::from_iter(items).join("\n"))
}

fn table(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let cell = |cell: &Cell| "· ".repeat(cell.depth) + &escaped(&cell.text);
    let mut lines = vec![
        format!("{}\n", escaped(&table.title)),
        line(table.columns.iter().map(|column| escaped(&column.title)).collect()),
        line(
            table
                .columns
                .iter()
                .map(|column| if column.numeric { "--:" } else { "---" }.to_owned())
                .collect(),
        ),
    ];
    lines.extend(table.rows.iter().map(|row| line(row.iter().map(cell).collect())));
    lines.extend((!table.footnote.is_empty()).then(|| format!("\n{}", escaped(&table.footnote))));
    lines.join("\n")
}

/// `text` as Markdown that shows exactly it.
fn escaped(text: &str) -> String {
    let chars: Vec<char> = printable(text).trim().chars().collect();
    let is_word = |place: Option<usize>| {
        place.and_then(|place| chars.get(place)).is_some_and(|c| c.is_alphanumeric())
    };
    let mut markdown = String::new();
    for (place, &c) in chars.iter().enumerate() {
        match c {
            '<' => markdown += "&lt;",
            '>' => markdown += "&gt;",
            '&' => markdown += "&amp;",
            // Within a word it is no emphasis, and backend names are full of it.
            '_' if is_word(place.checked_sub(1)) && is_word(Some(place + 1)) => markdown.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => {
                markdown.extend(['\\', c])
            }
            ':' if chars.get(place + 1) == Some(&'/') => markdown.extend(['\\', c]),
            '-' | '+' if place == 0 && !is_word(Some(1)) => markdown.extend(['\\', c]),
            _ => markdown.push(c),
        }
    }
    markdown
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_stays_text_and_plain_names_stay_plain() {
        assert_eq!(super::escaped("MPI_PUT halo::wait -3%"), "MPI_PUT halo::wait -3%");
        assert_eq!(
            super::escaped("- _a_|<b>\n[x](http://y)"),
            r"\- \_a\_\|&lt;b&gt; \[x\](http\://y)"
        );
    }
}
