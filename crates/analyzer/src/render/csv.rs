//! The lists of a report as CSV tables, with the JSON's keys for columns.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::{Report, Run};

type Row = Map<String, Value>;

pub(super) fn write(report: &Report, folder: &Path) -> anyhow::Result<()> {
    let runs = &report.runs;
    let formats = report.formats.iter().flat_map(|comparison| {
        let context = json!({
            "matrix": comparison.matrix, "ranks": comparison.ranks, "launch": comparison.launch,
            "complete": comparison.complete, "emulated": comparison.emulated,
        });
        rows(context, &comparison.formats)
    });
    let save = |name: &str, rows: Vec<Row>| save(&folder.join(name).with_extension("csv"), &rows);
    save("backends", of_runs(runs, |run| &run.backends))?;
    save("breakdown", of_runs(runs, |run| &run.breakdown))?;
    save("efficiency", of_runs(runs, |run| &run.efficiency))?;
    save("waiting", of_runs(runs, |run| &run.waiting))?;
    save("streams", of_runs(runs, |run| &run.streams))?;
    save("slowest_ranks", of_runs(runs, |run| &run.slowest_ranks))?;
    save("regions", of_runs(runs, |run| &run.regions))?;
    save("call_tree", of_runs(runs, |run| &run.call_tree))?;
    save("placement", of_runs(runs, |run| &run.placement))?;
    save("traffic", of_runs(runs, |run| &run.traffic))?;
    save("samples", runs.iter().flat_map(samples).collect())?;
    save("formats", formats.collect())?;
    save("damage", rows(json!({}), &report.damage))
}

fn context(run: &Run) -> Value {
    json!({ "run": run.name, "ranks": run.ranks, "complete": run.complete, "emulated": run.emulated })
}

fn of_runs<Item: Serialize>(runs: &[Run], list: fn(&Run) -> &Vec<Item>) -> Vec<Row> {
    runs.iter().flat_map(|run| rows(context(run), list(run))).collect()
}

fn samples(run: &Run) -> Vec<Row> {
    let mut items = Vec::new();
    for (launch, times) in run.timings.launches.iter().enumerate() {
        for (round, times) in times.rounds.iter().enumerate() {
            items.extend(times.samples.iter().map(|sample| {
                json!({
                    "launch": launch, "round": round, "name": sample.name, "control": sample.control,
                    "setup_s": sample.setup_s, "product_s": sample.product_s, "exchange_s": sample.exchange_s,
                    "recorded_s": sample.recorded_s, "compute_s": times.compute_s,
                })
            }));
        }
    }
    rows(context(run), &items)
}

fn rows(context: Value, items: &[impl Serialize]) -> Vec<Row> {
    let row = |item| {
        let mut row = Row::new();
        flatten("", context.clone(), &mut row);
        flatten("", json!(item), &mut row);
        row
    };
    items.iter().map(row).collect()
}

/// Nested keys are joined by dots.
fn flatten(path: &str, value: Value, row: &mut Row) {
    match value {
        Value::Object(fields) if path.is_empty() => {
            fields.into_iter().for_each(|(key, value)| flatten(&key, value, row))
        }
        Value::Object(fields) => fields
            .into_iter()
            .for_each(|(key, value)| flatten(&format!("{path}.{key}"), value, row)),
        value => drop(row.insert(path.to_owned(), value)),
    }
}

/// Writes nothing for no rows.
fn save(path: &Path, rows: &[Row]) -> anyhow::Result<()> {
    if rows.is_empty() {
        // An earlier report's table would pass for this one's.
        if path.exists() {
            std::fs::remove_file(path)?;
        }
        return Ok(());
    }
    let columns = columns(rows);
    let mut writer = ::csv::Writer::from_path(path)?;
    writer.write_record(&columns)?;
    for row in rows {
        writer.write_record(
            columns.iter().map(|&column| row.get(column).map(field).unwrap_or_default()),
        )?;
    }
    Ok(writer.flush()?)
}

/// The keys of all rows. An object that is null in one row has only its fields' columns.
fn columns(rows: &[Row]) -> Vec<&str> {
    let mut columns: Vec<&str> = Vec::new();
    for row in rows {
        let mut next = 0;
        for key in row.keys() {
            next = 1 + columns.iter().position(|known| known == key).unwrap_or_else(|| {
                columns.insert(next, key);
                next
            });
        }
    }
    let has_fields = |column: &str| {
        columns
            .iter()
            .any(|other| other.strip_prefix(column).is_some_and(|rest| rest.starts_with('.')))
    };
    columns.iter().copied().filter(|column| !has_fields(column)).collect()
}

fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run such a name as a formula.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(field)).join(" "),
        other => other.to_string(),
    }
}
