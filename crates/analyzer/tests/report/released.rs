//! Every JSON key, CSV column and flag of release 0.1 is still there.

use std::collections::BTreeSet;
use std::fs;

use profile_format::Document;
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::profile::{CallPath, Location};
use profile_format::study::Gpu;

use crate::made_up::Plan;
use crate::waiting::save_timelines;
use crate::*;

/// What that release made of [`save_everything`], one name a line. Never edit it to pass.
const RELEASED: &str = include_str!("released-0.1.txt");

/// Results that fill every list and every optional object of a report.
fn save_everything(results: &Path, format: &str) {
    for launch in 0..8 {
        let plan = Plan { launch: format!("launch-{launch}"), rounds: 8, ..Plan::default() };
        let folder = plan.save_with(results, |study, profile| {
            study.configuration.format = format.into();
            study.configuration.staging = Some("host".into());
            study.placement.gpu = Some(Gpu { name: "H100".into(), ..Gpu::default() });
            let work = CallPath { region: 6, visits: 9, inclusive_s: 1.0, ..CallPath::default() };
            profile.locations.push(Location {
                lifetime: None,
                name: "compute".into(),
                device: Some(0),
                paths: vec![work],
            });
        });
        save_timelines(&plan, &folder, "halo::wait", 1000, 0);
    }
    let trial = |name: &str, product_s| FormatTrial {
        name: name.into(),
        device: "cpu".into(),
        conversions_s: vec![1e-3],
        products_s: vec![product_s; 10],
        product_bytes: 1000,
        ..FormatTrial::default()
    };
    let origin = Plan { ranks: 1, ..Plan::default() }.origin(0);
    let mut comparison = Comparison {
        origin,
        formats: vec![trial("CSR", 2e-3), trial("ELL", 1e-3)],
        ..Comparison::default()
    };
    comparison.environment.build_profile = "debug".into();
    comparison.save(results).unwrap();
    fs::write(results.join("notes.txt"), "?").unwrap();
}

fn add_key_paths(path: &str, value: &Value, names: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, it)| add_key_paths(&format!("{path}.{key}"), it, names))
        }
        Value::Array(items) => {
            items.iter().for_each(|it| add_key_paths(&format!("{path}[]"), it, names))
        }
        _ => {}
    }
    names.insert(path.to_owned());
}

#[test]
fn every_released_key_column_and_flag_remains() {
    let (dir, mut names) = (scratch(), BTreeSet::new());
    let [before, after] = ["HLL", "AUTO"].map(|format| {
        save_everything(&dir.path().join(format), format);
        dir.path().join(format)
    });
    add_key_paths("report ", &report(&before), &mut names);
    add_key_paths("diff ", &json(analyzer("diff", &before).arg(&after)), &mut names);
    add_key_paths("score ", &json(&mut analyzer("score", &before)), &mut names);
    for entry in fs::read_dir(before.join("report")).unwrap().map(Result::unwrap) {
        let file = entry.file_name().into_string().unwrap();
        if file.ends_with(".csv") {
            let mut table = csv::Reader::from_path(entry.path()).unwrap();
            names.extend(table.headers().unwrap().iter().map(|column| format!("{file} {column}")));
        }
        names.insert(file);
    }
    for command in ["report", "diff", "score", "export", "filter explain", "completions"] {
        let help = stdout(
            Command::new(env!("CARGO_BIN_EXE_analyzer")).args(command.split(' ')).arg("--help"),
        );
        let flags = help.split_whitespace().filter(|word| word.starts_with("--"));
        names.extend(flags.map(|flag| format!("{command} {flag}")));
    }
    assert!(RELEASED.lines().count() > 400);
    let missing = Vec::from_iter(RELEASED.lines().filter(|&name| !names.contains(name)));
    assert!(missing.is_empty(), "{missing:#?}");
}
