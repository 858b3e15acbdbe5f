//! A document that knows nothing of its output format. All its strings are plain text.

use serde::Serialize;

use crate::words::{self, NOT_MEASURED};

#[derive(Serialize)]
pub(crate) struct Page {
    pub(crate) answer: String,
    pub(crate) sections: Vec<Section>,
}

#[derive(Serialize)]
pub(crate) struct Section {
    pub(crate) title: String,
    pub(crate) blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    Text(String),
    Notes(Notes),
    Table(Table),
    /// A table that the terminal leaves out.
    Detail(Table),
    /// A table whose rows nest by the `depth` of their first cell. The terminal leaves it out.
    Tree(Table),
    Chart(Chart),
}

#[derive(Serialize)]
pub(crate) struct Notes {
    pub(crate) title: &'static str,
    pub(crate) alarming: bool,
    /// Each text with its advice. Advice is always our own, with commands in backticks.
    pub(crate) items: Vec<(String, String)>,
}

#[derive(Serialize)]
pub(crate) struct Chart {
    pub(crate) file: String,
    pub(crate) caption: &'static str,
    pub(crate) svg: String,
}

#[derive(Serialize)]
pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<Cell>>,
    pub(crate) footnote: String,
}

#[derive(Serialize)]
pub(crate) struct Column {
    pub(crate) title: String,
    pub(crate) numeric: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Cell {
    pub(crate) text: String,
    /// What the cell sorts by, if not by its text.
    pub(crate) value: Option<f64>,
    pub(crate) colour: Option<String>,
    pub(crate) depth: usize,
}

/// Longer names, such as those of C++ templates, are whole only in the CSV tables and the JSON.
const MAX_CELL_LENGTH: usize = 400;

impl Cell {
    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self {
            text: words::shortened(text.as_ref(), MAX_CELL_LENGTH).into_owned(),
            ..Self::default()
        }
    }

    pub(crate) fn number(value: impl Into<Option<f64>>, show: impl FnOnce(f64) -> String) -> Self {
        let value = value.into().filter(|value| value.is_finite());
        Self { text: value.map_or(NOT_MEASURED.to_owned(), show), value, ..Self::default() }
    }
}

/// Makes a table column by column, so that each title stands beside what fills it.
pub(crate) struct TableBuilder<Row> {
    items: Vec<Row>,
    left_out: usize,
    table: Table,
}

impl Table {
    pub(crate) fn of<Row: Copy>(
        title: impl Into<String>,
        items: impl IntoIterator<Item = Row>,
    ) -> TableBuilder<Row> {
        Self::of_first(usize::MAX, title, items)
    }

    /// A table of at most `limit` rows, which says how many it leaves to the CSV files.
    pub(crate) fn of_first<Row: Copy>(
        limit: usize,
        title: impl Into<String>,
        items: impl IntoIterator<Item = Row>,
    ) -> TableBuilder<Row> {
        let mut rest = items.into_iter();
        let items = Vec::from_iter(rest.by_ref().take(limit));
        let rows = items.iter().map(|_| Vec::new()).collect();
        let table =
            Self { title: title.into(), columns: Vec::new(), rows, footnote: String::new() };
        TableBuilder { items, left_out: rest.count(), table }
    }
}

impl<Row: Copy> TableBuilder<Row> {
    fn column(mut self, title: &str, numeric: bool, cell: impl Fn(Row) -> Cell) -> Self {
        self.table.columns.push(Column { title: title.to_owned(), numeric });
        self.table.rows.iter_mut().zip(&self.items).for_each(|(row, &item)| row.push(cell(item)));
        self
    }

    pub(crate) fn cells(self, title: &str, cell: impl Fn(Row) -> Cell) -> Self {
        self.column(title, false, cell)
    }

    pub(crate) fn text<Text: AsRef<str>>(self, title: &str, text: impl Fn(Row) -> Text) -> Self {
        self.cells(title, |row| Cell::text(text(row)))
    }

    pub(crate) fn numbers<Value: Into<Option<f64>>>(
        self,
        title: &str,
        show: fn(f64) -> String,
        value: impl Fn(Row) -> Value,
    ) -> Self {
        self.column(title, true, |row| Cell::number(value(row), show))
    }

    /// Drops the last column if no row has anything in it.
    pub(crate) fn if_any(mut self) -> Self {
        let is_blank = |row: &Vec<Cell>| {
            row.last().is_none_or(|cell| matches!(&*cell.text, "" | NOT_MEASURED))
        };
        if self.table.rows.iter().all(is_blank) {
            self.table.columns.pop();
            self.table.rows.iter_mut().for_each(|row| drop(row.pop()));
        }
        self
    }

    /// The table, unless it has no rows.
    pub(crate) fn finish(mut self, footnote: &str) -> Option<Table> {
        self.table.footnote = match self.left_out {
            0 => footnote.to_owned(),
            rows => format!("{footnote} The CSV table has {}.", words::count(rows, "more row"))
                .trim_start()
                .to_owned(),
        };
        (!self.items.is_empty()).then_some(self.table)
    }
}
