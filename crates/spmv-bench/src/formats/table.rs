//! The comparison as rank 0 prints it, for people or as JSON.

use comfy_table::{CellAlignment, Table, presets};
use paired_stats::{BreakEven, FormatSamples, Reason, conversion_break_evens, mean, median};
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::study::{MatrixSummary, Status};
use serde::Serialize;

use crate::terminal::{labelled, matrix_line};
use crate::timing::{median_of_slowest, slowest};
use crate::world::World;

#[derive(Serialize)]
pub(super) struct Report {
    matrix: MatrixSummary,
    ranks: u32,
    emulated: bool,
    /// Whether any rank had to share its cores.
    busy: bool,
    formats: Vec<Row>,
}

/// One format over all ranks. What was not measured is null.
#[derive(Serialize)]
struct Row {
    name: String,
    device: String,
    status: Status,
    detail: String,
    product_s: Option<f64>,
    host_x_product_s: Option<f64>,
    first_convert_s: Option<f64>,
    /// The mean.
    convert_s: Option<f64>,
    bytes: Option<u64>,
    gflops: Option<f64>,
    gbytes_per_s: Option<f64>,
    bandwidth_share: Option<f64>,
    difference: Option<f64>,
    /// Against staying with CSR, or CSRG on a GPU.
    break_even: BreakEven,
    /// Its number of products, where the format is ahead from then on.
    pays_after: Option<u64>,
}

/// The slowest rank's times for one format.
struct Times {
    conversions_s: Vec<f64>,
    products_s: Vec<f64>,
}

impl Times {
    /// Collective.
    fn new(world: &World, trial: &FormatTrial) -> Self {
        Self {
            conversions_s: slowest(world, trial.conversions_s.iter().copied()),
            products_s: slowest(world, trial.products_s.iter().copied()),
        }
    }
}

impl Row {
    /// Collective.
    fn new(
        world: &World,
        trial: &FormatTrial,
        times: &Times,
        break_even: BreakEven,
        entries: u64,
    ) -> Self {
        let (conversions, product_s) =
            (&times.conversions_s, median(times.products_s.iter().copied()));
        let (bytes, moved) = (world.sum(trial.bytes), world.sum(trial.product_bytes) as f64);
        let bandwidth = world.sum(trial.memory_bandwidth.unwrap_or(f64::NAN));
        let rate = product_s.map(|product_s| moved / product_s);
        Self {
            name: trial.name.clone(),
            device: trial.device.clone(),
            status: trial.status,
            detail: trial.detail.clone(),
            product_s,
            host_x_product_s: median_of_slowest(world, trial.host_x_products_s.iter().copied()),
            first_convert_s: conversions.first().copied(),
            convert_s: mean(conversions.iter().copied()),
            bytes: conversions.first().map(|_| bytes),
            gflops: product_s.map(|product_s| 2e-9 * entries as f64 / product_s),
            gbytes_per_s: rate.map(|rate| rate / 1e9),
            bandwidth_share: rate.map(|rate| rate / bandwidth).filter(|share| share.is_finite()),
            difference: trial.error,
            break_even,
            pays_after: break_even.n.filter(|_| break_even.verdict.pays_off()).map(|n| n.max(1)),
        }
    }
}

impl Report {
    /// Collective.
    pub(super) fn new(world: &World, comparison: &Comparison, busy: bool) -> Self {
        let trials = &comparison.formats;
        let times: Vec<_> = trials.iter().map(|trial| Times::new(world, trial)).collect();
        let samples = trials.iter().zip(&times).map(|(trial, times)| FormatSamples {
            name: &trial.name,
            device: &trial.device,
            conversions_s: &times.conversions_s,
            products_s: &times.products_s,
        });
        let break_evens = conversion_break_evens(&samples.collect::<Vec<_>>());
        let row = |((trial, times), break_even)| {
            let row = Row::new(world, trial, times, break_even, comparison.matrix.entries);
            // Ranks that take turns on a core each find the whole bandwidth, and their sum is none.
            if busy { Row { gbytes_per_s: None, bandwidth_share: None, ..row } } else { row }
        };
        Self {
            matrix: comparison.matrix.clone(),
            ranks: world.size(),
            emulated: comparison.placement.gpu.as_ref().is_some_and(|gpu| gpu.emulated),
            busy,
            formats: trials.iter().zip(&times).zip(break_evens).map(row).collect(),
        }
    }

    pub(super) fn text(&self, hardware: &[String]) -> String {
        let mut lines = vec![matrix_line(&self.matrix), labelled("ranks", self.ranks)];
        lines.extend(hardware.iter().map(|device| labelled("device", device)));
        lines.extend([String::new(), self.table().trim_fmt(), String::new()]);
        lines.extend(self.formats.iter().map(|row| match row.status {
            Status::Ok => format!("{}: {}", row.name, row.detail),
            Status::Unsupported => format!("{} is unsupported: {}", row.name, row.detail),
            Status::Failed => format!("{} failed: {}", row.name, row.detail),
        }));
        lines.join("\n")
    }

    fn table(&self) -> Table {
        let number = |value: Option<f64>, scale: f64, decimals: usize| {
            value.map_or("n/a".to_owned(), |value| format!("{:.decimals$}", value * scale))
        };
        let payoff = |row: &Row| match row.break_even.reason {
            Some(Reason::NoPairs) => "n/a".to_owned(),
            _ => row.break_even.to_string(),
        };
        type Column<'a> = (&'a str, &'a dyn Fn(&Row) -> String);
        let mut columns: Vec<Column> = Vec::new();
        let host_x = |row: &Row| number(row.host_x_product_s, 1e6, 1);
        let always: [Column; 10] = [
            ("\nformat", &|row| row.name.clone()),
            ("product\nµs", &|row| number(row.product_s, 1e6, 1)),
            ("\nGFLOP/s", &|row| number(row.gflops, 1.0, 2)),
            ("\nGB/s", &|row| number(row.gbytes_per_s, 1.0, 1)),
            ("% of\nlimit", &|row| number(row.bandwidth_share, 100.0, 0)),
            ("\nMB", &|row| number(row.bytes.map(|bytes| bytes as f64), 1e-6, 1)),
            ("convert\n1st, ms", &|row| number(row.first_convert_s, 1e3, 1)),
            ("mean\nms", &|row| number(row.convert_s, 1e3, 1)),
            ("conversion\npays", &payoff),
            ("\nerror", &|row| {
                row.difference.map_or("n/a".to_owned(), |error| format!("{error:.0e}"))
            }),
        ];
        columns.extend(always);
        if self.formats.iter().any(|row| row.host_x_product_s.is_some()) {
            columns.insert(2, ("host x\nµs", &host_x));
        }
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header(columns.iter().map(|(title, _)| title));
        table.add_rows(
            self.formats
                .iter()
                .map(|row| columns.iter().map(|(_, cell)| cell(row)).collect::<Vec<_>>()),
        );
        for (place, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            column.set_cell_alignment(if place == 0 {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        table
    }
}
