//! The terminal, HTML, Markdown, SVG and CSV.

use std::fs;

use profile_format::study::Gpu;

use crate::made_up::Plan;
use crate::waiting::save_timelines;
use crate::*;

const MARKUP: &str = "=<img src=x>|&\"*\u{1b}[2J\n</svg>";

/// A report with every chart, on an emulated GPU, in which every name is long and full of markup.
pub(crate) fn awkward_report() -> (TempDir, String) {
    let (dir, plan) = (scratch(), Plan::default());
    let name = format!("{MARKUP}{}", "長".repeat(70));
    for plan in [&plan, &Plan { ranks: 4, ..Plan::default() }] {
        plan.save_with(dir.path(), |study, profile| {
            study.configuration.matrix.name.clone_from(&name);
            study.origin.host.clone_from(&name);
            study.placement.gpu =
                Some(Gpu { name: name.clone(), emulated: true, ..Gpu::default() });
            profile.regions[4].name = name.as_str().into();
        });
    }
    save_timelines(&plan, &dir.path().join("2ranks/first"), MARKUP, 900_000, 0);
    let terminal = stdout(analyzer("report", dir.path()).arg("--products=1000000"));
    (dir, terminal)
}

fn files(dir: &TempDir, extension: &str) -> Vec<(String, String)> {
    let paths = fs::read_dir(dir.path().join("report")).unwrap().map(|entry| entry.unwrap().path());
    let wanted = paths.filter(|path| path.extension().unwrap() == extension);
    wanted.map(|path| (path.display().to_string(), fs::read_to_string(&path).unwrap())).collect()
}

#[test]
fn names_stay_text_and_emulation_is_marked_everywhere() {
    let (dir, terminal) = awkward_report();
    let width = |line: &str| line.chars().map(|c| if c == '長' { 2 } else { 1 }).sum::<usize>();
    assert!(terminal.lines().all(|line| width(line) <= 100), "{terminal}");
    assert!(terminal.contains("emulated") && !terminal.contains('\u{1b}'));

    let charts = files(&dir, "svg");
    assert!(charts.len() >= 18, "nine at 2 ranks, eight at 4, and scaling");
    for (file, text) in [&charts[..], &files(&dir, "html"), &files(&dir, "md")].concat() {
        assert!(text.contains("emulated"), "{file}");
        assert!(
            text.contains("&lt;img") && !text.contains("<img") && !text.contains('\u{1b}'),
            "{file}"
        );
    }
    for (file, text) in files(&dir, "csv") {
        assert!(!text.contains('\u{1b}'), "{file}");
        let mut table = csv::Reader::from_reader(text.as_bytes());
        let emulated =
            table.headers().unwrap().iter().position(|column| column == "emulated").unwrap();
        for row in table.records().map(Result::unwrap) {
            assert!(&row[emulated] == "true" && row[0].starts_with("'=<img src=x>|&\"*"), "{file}");
            assert!(row.iter().all(|field| !field.starts_with('=')), "{file}");
        }
    }
}

#[test]
fn the_csv_tables_have_the_jsons_numbers() {
    let dir = scratch();
    Plan::default().save(dir.path());
    let put = named(&report(dir.path())["runs"][0]["backends"], "MPI_PUT").clone();
    let mut table = csv::Reader::from_path(dir.path().join("report/backends.csv")).unwrap();
    let row: std::collections::HashMap<String, String> =
        table.deserialize().last().unwrap().unwrap();
    assert_eq!(row["product_s"], put["product_s"].to_string());
    assert_eq!(
        row["break_even.gain_interval_s.low"],
        put["break_even"]["gain_interval_s"]["low"].to_string()
    );
    assert!(!row.contains_key("break_even.gain_interval_s") && row["total_s"].is_empty());
}

#[test]
fn the_terminal_has_a_screen_for_a_run_and_the_rest_on_request() {
    let dir = scratch();
    Plan { call_paths: 200, ..Plan::default() }.save(dir.path());
    let brief = stdout(&mut analyzer("report", dir.path()));
    let full = stdout(analyzer("report", dir.path()).arg("--full"));
    assert!(brief.lines().count() <= 45 && brief.starts_with("Use MPI_PUT"), "{brief}");
    assert!(full.contains("solver::step_199") && !brief.contains("solver::step"));
    for text in [brief, full] {
        let put = text.lines().find(|line| line.starts_with("  MPI_PUT")).unwrap();
        assert!(
            put.contains("-10.") && put.contains("% to -") && put.contains("after 40"),
            "{put}"
        );
        assert_eq!(text.matches("* control: ").count(), 1, "{text}");
    }
}

#[test]
fn help_version_and_completions() {
    let said =
        |arguments: &[&str]| stdout(Command::new(env!("CARGO_BIN_EXE_analyzer")).args(arguments));
    assert!(
        [&["--help"][..], &["report", "--help"], &["diff", "--help"]]
            .iter()
            .all(|help| said(help).contains("Examples:"))
    );
    assert!(said(&["--version"]).contains(env!("CARGO_PKG_VERSION")));
    assert!(said(&["completions", "bash"]).contains("--threshold"));
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let dir = scratch();
    Plan::default().save(dir.path());
    let closed = std::io::pipe().unwrap().1;
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_analyzer"));
    command.arg("report").arg(dir.path()).stdout(closed.try_clone().unwrap()).stderr(closed);
    assert!(command.status().unwrap().success());
}
