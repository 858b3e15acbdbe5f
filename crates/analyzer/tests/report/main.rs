//! `analyzer report` and `analyzer diff`, run as users run them.

mod browser;
mod conditions;
mod consistency;
mod damage;
mod diff;
mod export;
mod filters;
mod folder;
mod forecasts;
mod foreign;
mod functions;
mod made_up;
mod made_up_cluster;
mod mpi_exports;
mod mpi_profile;
mod mpi_timeline;
mod outputs;
mod programs;
mod psblas;
mod ranking;
mod recordings;
mod released;
mod replays;
mod shares;
mod time;
mod verdicts;
mod waiting;
mod warnings;

use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

fn scratch() -> TempDir {
    tempfile::tempdir().unwrap()
}

fn analyzer(subcommand: &str, dir: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_analyzer"));
    command.arg(subcommand).arg(dir);
    command
}

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

fn json(command: &mut Command) -> Value {
    serde_json::from_str(&stdout(command.arg("--json"))).unwrap()
}

fn report(dir: &Path) -> Value {
    json(&mut analyzer("report", dir))
}

/// What a command that must fail says.
fn complaint(command: &mut Command, code: i32) -> String {
    String::from_utf8(command.assert().code(code).get_output().stderr.clone()).unwrap()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

#[track_caller]
fn find<'a>(list: &'a Value, key: &str, wanted: &str) -> &'a Value {
    let Some(item) = items(list).iter().find(|item| item[key] == wanted) else {
        panic!("no {wanted} in {list:#}")
    };
    item
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    find(list, "name", name)
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    let is_near =
        value.as_f64().is_some_and(|value| (value - expected).abs() <= tolerance * expected.abs());
    assert!(is_near, "{value} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(
        text.as_str().is_some_and(|text| text.contains(words)),
        "{text} does not say {words:?}"
    );
}
