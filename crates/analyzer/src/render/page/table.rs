//! A table, and how it is made.

use serde::Serialize;

use crate::display::{self, NOT_MEASURED};

#[derive(Default, Serialize)]
pub(crate) struct Table {
    pub(crate) title: String,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Vec<Cell>>,
    /// How many rows are shown before the reader asks for all, if not all.
    pub(crate) brief: Option<usize>,
    /// How many more rows there are than the table holds.
    pub(crate) left_out: usize,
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
    /// The length of a bar beside the text, in per cent.
    pub(crate) bar: Option<u8>,
    /// A region's times rank by rank as JSON, for the page's script to draw.
    pub(crate) by_rank: Option<String>,
}

/// Longer names, such as those of C++ templates, are whole only in the CSV tables and the JSON.
const MAX_CELL_LENGTH: usize = 400;

impl Cell {
    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        Self {
            text: display::shortened(text.as_ref(), MAX_CELL_LENGTH).into_owned(),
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
        let table = Self { title: title.into(), rows, left_out: rest.count(), ..Self::default() };
        TableBuilder { items, table }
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
        self.figures(title, |row| Cell::number(value(row), show))
    }

    /// Cells that are set to the right, as numbers are.
    pub(crate) fn figures(self, title: &str, cell: impl Fn(Row) -> Cell) -> Self {
        self.column(title, true, cell)
    }

    /// Draws the last column's values as bars too, against the largest of them.
    pub(crate) fn with_bars(mut self) -> Self {
        let mut cells = Vec::from_iter(self.table.rows.iter_mut().filter_map(|row| row.last_mut()));
        let largest = cells.iter().filter_map(|cell| cell.value).fold(0.0, f64::max);
        for cell in &mut cells {
            cell.bar = cell.value.map(|value| (100.0 * value / largest).round() as u8);
        }
        self
    }

    /// Shows only the first `rows` until the reader sorts, searches or asks for all.
    pub(crate) fn brief(mut self, rows: usize) -> Self {
        self.table.brief = Some(rows);
        self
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
        self.table.footnote = match self.table.left_out {
            0 => footnote.to_owned(),
            rows => format!("{footnote} The CSV table has {}.", display::count(rows, "more row"))
                .trim_start()
                .to_owned(),
        };
        (!self.items.is_empty()).then_some(self.table)
    }
}
