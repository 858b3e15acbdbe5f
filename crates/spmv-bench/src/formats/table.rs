//! The comparison as rank 0 prints it, for people or as JSON.

use comfy_table::{CellAlignment, Table, presets};
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::study::{MatrixSummary, Status};
use serde::Serialize;

use crate::terminal::{labelled, matrix_line};
use crate::timing::median_of_slowest;
use crate::world::World;

#[derive(Serialize)]
pub(super) struct Report {
    matrix: MatrixSummary,
    ranks: u32,
    emulated: bool,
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
    pays_after: Option<u64>,
}

impl Row {
    /// Collective.
    fn new(world: &World, trial: &FormatTrial, entries: u64) -> Self {
        let product_s = median_of_slowest(world, trial.products_s.iter().copied());
        let conversions: Vec<_> = trial.conversions_s.iter().map(|&own| world.max(own)).collect();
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
            convert_s: conversions
                .first()
                .map(|_| conversions.iter().sum::<f64>() / conversions.len() as f64),
            bytes: conversions.first().map(|_| bytes),
            gflops: product_s.map(|product_s| 2e-9 * entries as f64 / product_s),
            gbytes_per_s: rate.map(|rate| rate / 1e9),
            bandwidth_share: rate.map(|rate| rate / bandwidth).filter(|share| share.is_finite()),
            difference: trial.error,
            pays_after: None,
        }
    }

    fn is_baseline(&self) -> bool {
        matches!(&*self.name, "CSR" | "CSRG")
    }

    fn pays_after(&self, baseline: &Self) -> Option<u64> {
        let gain = baseline.product_s? - self.product_s?;
        let cost = (self.convert_s? - baseline.convert_s?).max(0.0);
        (gain > 0.0).then(|| (cost / gain).ceil().max(1.0) as u64)
    }
}

impl Report {
    /// Collective.
    pub(super) fn new(world: &World, comparison: &Comparison) -> Self {
        let row = |trial| Row::new(world, trial, comparison.matrix.entries);
        let mut report = Self {
            matrix: comparison.matrix.clone(),
            ranks: world.size(),
            emulated: comparison.placement.gpu.as_ref().is_some_and(|gpu| gpu.emulated),
            formats: comparison.formats.iter().map(row).collect(),
        };
        for place in 0..report.formats.len() {
            let row = &report.formats[place];
            report.formats[place].pays_after =
                report.baseline(row).and_then(|baseline| row.pays_after(baseline));
        }
        report
    }

    fn baseline(&self, of: &Row) -> Option<&Row> {
        self.formats.iter().find(|row| row.device == of.device && row.is_baseline())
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
        let payoff = |row: &Row| match (row.pays_after, row.product_s.and(self.baseline(row))) {
            (Some(products), _) => products.to_string(),
            (None, Some(_)) if row.is_baseline() => "baseline".to_owned(),
            (None, Some(_)) => "never".to_owned(),
            (None, None) => "n/a".to_owned(),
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
            ("pays\nafter", &payoff),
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
