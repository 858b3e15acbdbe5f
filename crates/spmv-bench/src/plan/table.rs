//! The planned halos as they are printed, for people or as JSON.

use comfy_table::{CellAlignment, Table, presets};
use profile_format::plan::{HaloSummary, Plan, PlannedHalo};
use profile_format::study::MatrixSummary;
use serde::Serialize;

use crate::terminal::{labelled, matrix_line};

#[derive(Serialize)]
pub(super) struct Report<'a> {
    matrix: &'a MatrixSummary,
    plans: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    halo: HaloSummary,
    partition: &'a str,
}

/// A title, and the cell of each rank count.
type Column = (&'static str, fn(&HaloSummary) -> String);

const COLUMNS: [Column; 10] = [
    ("\nranks", |it| it.ranks.to_string()),
    ("\nnodes", |it| it.nodes.to_string()),
    ("\nmessages", |it| it.messages.to_string()),
    ("\nbytes", |it| it.bytes.to_string()),
    ("largest\nmessage", |it| it.largest_message_bytes.to_string()),
    ("neighbours\nmean", |it| format!("{:.1}", it.mean_neighbours)),
    ("\nmost", |it| it.most_neighbours.to_string()),
    ("load\nbalance", |it| format!("{:.3}", it.load_balance)),
    ("on a node\nmessages", |it| percent(it.on_node_messages, it.messages)),
    ("\nbytes", |it| percent(it.on_node_bytes, it.bytes)),
];

fn percent(part: u64, whole: u64) -> String {
    match whole {
        0 => "n/a".to_owned(),
        _ => format!("{:.1}%", 100.0 * part as f64 / whole as f64),
    }
}

impl<'a> Report<'a> {
    pub(super) fn new(plan: &'a Plan, ranks_per_node: u32) -> Self {
        let row = |it: &'a PlannedHalo| Row {
            halo: it.summary(ranks_per_node),
            partition: &it.partition,
        };
        Self { matrix: &plan.matrix, plans: plan.halos.iter().map(row).collect() }
    }

    /// With these lines below the heading.
    pub(super) fn text(&self, lines: [String; 2]) -> String {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header(COLUMNS.map(|(title, _)| title));
        table.add_rows(self.plans.iter().map(|row| COLUMNS.map(|(_, cell)| cell(&row.halo))));
        for column in table.column_iter_mut() {
            column.set_padding((0, 2)).set_cell_alignment(CellAlignment::Right);
        }
        let mut partitions = Vec::from_iter(self.plans.iter().map(|row| row.partition));
        partitions.dedup();
        let heading = [matrix_line(self.matrix), labelled("partition", partitions.join(", "))];
        let table = format!("\nOne product, over all ranks:\n{}", table.trim_fmt());
        [&heading[..], &lines, &[table]].concat().join("\n")
    }
}
