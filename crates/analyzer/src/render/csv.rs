//! The lists of a report as CSV tables, with the JSON's keys for columns.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::json::{ReportJson, RunJson};
use crate::analysis::Analysis;
use crate::display::printable;
use crate::model::Run;

type Row = Map<String, Value>;

/// Writes each table that has rows. Returns the file names of all tables that a report can have.
pub(super) fn write(analysis: &Analysis, folder: &Path) -> anyhow::Result<Vec<&'static str>> {
    let ReportJson { runs, formats, rankings, forecasts, damage, .. } = &ReportJson::from(analysis);
    let formats = formats.iter().flat_map(|comparison| {
        let context = json!({
            "matrix": comparison.matrix, "ranks": comparison.ranks, "launch": comparison.launch,
            "complete": comparison.complete, "emulated": comparison.emulated,
        });
        rows(context, comparison.formats)
    });
    let forecasts = forecasts.iter().flat_map(|size| {
        let context = json!({ "forecast": size.name, "ranks": size.ranks, "nodes": size.nodes });
        rows(context, size.backends)
    });
    let measured = runs.iter().zip(&analysis.runs);
    let samples = measured.flat_map(|(run, it)| rows(context(run), &samples(&it.measured)));

    let mut names = vec![TRAFFIC, EXCHANGE_MESSAGES];
    let mut save = |name: &'static str, rows: Vec<Row>| {
        names.push(name);
        save(&folder.join(name), &rows)
    };
    save("backends.csv", of_runs(runs, |run| run.backends))?;
    save("breakdown.csv", of_runs(runs, |run| run.breakdown))?;
    save("efficiency.csv", of_runs(runs, |run| run.efficiency))?;
    save("waiting.csv", of_runs(runs, |run| run.waiting))?;
    save("waiting_by_call.csv", of_runs(runs, |run| run.waiting_by_call))?;
    save("streams.csv", of_runs(runs, |run| run.streams))?;
    save("slowest_ranks.csv", of_runs(runs, |run| run.slowest_ranks))?;
    save("regions.csv", of_runs(runs, |run| run.regions))?;
    save("functions.csv", of_runs(runs, |run| run.functions))?;
    save("call_tree.csv", of_runs(runs, |run| run.call_tree))?;
    save("placement.csv", of_runs(runs, |run| &run.placement))?;
    save("call_sites.csv", of_runs(runs, |run| run.call_sites))?;
    save("message_sizes.csv", of_runs(runs, |run| run.message_sizes))?;
    save("exchanges.csv", of_runs(runs, |run| run.exchanges))?;
    save(
        "rewrites.csv",
        of_runs(runs, |run| {
            run.replay.as_ref().and_then(|it| it.verdict).map_or(&[], |it| &it.rewrites)
        }),
    )?;
    save("samples.csv", samples.collect())?;
    save("formats.csv", formats.collect())?;
    let ranked = rankings.iter().flat_map(|it| {
        let context =
            json!({"matrix": it.matrix, "complete": it.complete, "emulated": it.emulated});
        rows(context, &it.configurations)
    });
    save("ranking.csv", ranked.collect())?;
    save("forecasts.csv", forecasts.collect())?;
    save("damage.csv", rows(json!({}), damage))?;
    save_numbers(&folder.join(TRAFFIC), runs, |run| run.traffic)?;
    save_numbers(&folder.join(EXCHANGE_MESSAGES), runs, |run| &run.exchange_messages)?;
    Ok(names)
}

const TRAFFIC: &str = "traffic.csv";
const EXCHANGE_MESSAGES: &str = "exchange_messages.csv";

/// For a list of plain numbers. Its rows can be millions, so they go straight to the file.
fn save_numbers<'a, Item: Serialize + 'a>(
    path: &Path,
    runs: &'a [RunJson<'a>],
    list: impl Fn(&'a RunJson<'a>) -> &'a [Item],
) -> anyhow::Result<()> {
    let Some(first) = runs.iter().find(|run| !list(run).is_empty()) else { return Ok(()) };
    let mut writer = ::csv::WriterBuilder::new().has_headers(false).from_path(path)?;
    writer.write_record(rows(context(first), &list(first)[..1])[0].keys())?;
    for run in runs {
        let mut context = Row::new();
        flatten("", self::context(run), &mut context);
        let context = Vec::from_iter(context.values().map(field));
        list(run).iter().try_for_each(|item| writer.serialize((&context, item)))?;
    }
    Ok(writer.flush()?)
}

fn context(run: &RunJson) -> Value {
    json!({ "run": run.name, "ranks": run.ranks, "complete": run.complete, "emulated": run.emulated })
}

fn of_runs<'a, Item: Serialize + 'a>(
    runs: &'a [RunJson<'a>],
    list: impl Fn(&'a RunJson<'a>) -> &'a [Item],
) -> Vec<Row> {
    runs.iter().flat_map(|run| rows(context(run), list(run))).collect()
}

fn samples(run: &Run) -> Vec<Value> {
    let mut items = Vec::new();
    let Some(study) = &run.study else { return items };
    let launches = study.timings.launches.iter().chain(&study.set_aside.launches);
    for (launch, times) in launches.enumerate() {
        for (round, times) in times.rounds.iter().enumerate() {
            items.extend(times.samples.iter().map(|sample| {
                json!({
                    "launch": launch, "round": round, "name": sample.name,
                    "control": sample.control, "setup_s": sample.setup_s,
                    "product_s": sample.product_s, "exchange_s": sample.exchange_s,
                    "recorded_s": sample.recorded_s, "compute_s": times.compute_s,
                    "set_aside": launch >= study.timings.launches.len(),
                    "allreduce_s": times.allreduce_s,
                })
            }));
        }
    }
    items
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
        // A function's name may have blanks in it.
        Value::Array(callers) if path == "callers" => {
            let names = Vec::from_iter(callers.iter().filter_map(Value::as_str));
            row.insert(path.to_owned(), names.join(" < ").into());
        }
        value => drop(row.insert(path.to_owned(), value)),
    }
}

/// Writes nothing for no rows.
fn save(path: &Path, rows: &[Row]) -> anyhow::Result<()> {
    if rows.is_empty() {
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
            format!("'{}", printable(text))
        }
        Value::String(text) => printable(text),
        Value::Array(items) => Vec::from_iter(items.iter().map(field)).join(" "),
        other => other.to_string(),
    }
}
