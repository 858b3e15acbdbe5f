//! The terminal, HTML, Markdown, SVG and CSV.

use std::fs;

use profile_format::study::Gpu;

use crate::made_up::Plan;
use crate::waiting::save_timelines;
use crate::*;

const MARKUP: &str = "=<img src=x>|&\"*\u{1b}[2J\n</svg>";

/// A report with every chart, on an emulated GPU, in which every name is long and full of markup.
fn awkward_report() -> (TempDir, String) {
    let (dir, plan) = (scratch(), Plan::default());
    let name = format!("{MARKUP}{}", "長".repeat(70));
    for plan in [&plan, &Plan { ranks: 4, ..Plan::default() }] {
        plan.save_with(dir.path(), |study, profile| {
            study.configuration.matrix.name.clone_from(&name);
            study.origin.host.clone_from(&name);
            study.placement.gpu =
                Some(Gpu { name: name.clone(), emulated: true, ..Gpu::default() });
            profile.regions[4].name.clone_from(&name);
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
    assert_eq!(charts.len(), 10, "five at 2 ranks, four at 4, and scaling");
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

/// Uses the page as a reader would, and leaves what it saw in the title.
const READER: &str = r#"<script>
const seen = {};
const table = [...document.querySelectorAll("h3")].find((h) => h.textContent == "Backends").nextElementSibling;
const firstAfterClick = () => (table.querySelectorAll("th button")[2].click(), table.querySelector("td").textContent);
seen.sorted = [firstAfterClick(), firstAfterClick()];
const tree = document.querySelector(".tree tbody");
const visible = () => [...tree.rows].filter((row) => row.offsetHeight > 0).length;
const visibleAfterClick = () => (tree.querySelector("button").click(), visible());
seen.folding = [visible(), visibleAfterClick(), visibleAfterClick()];
seen.foreign = document.querySelectorAll("img, link, [src], [href]:not([href^='#'])").length;
seen.overlaps = [...document.querySelectorAll("svg")].flatMap((svg) => {
  const [frame, texts] = [svg.getBoundingClientRect(), [...svg.querySelectorAll("text")]];
  const boxes = texts.map((text) => text.getBoundingClientRect());
  const meet = (a, b) => a != b && a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const spills = (box) => box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom;
  return texts.filter((_, i) => spills(boxes[i]) || boxes.some((other) => meet(boxes[i], other))).map((text) => text.textContent);
});
document.title = JSON.stringify(seen);
</script></body>"#;

#[test]
fn in_a_browser_tables_sort_the_tree_folds_and_no_labels_overlap() {
    if std::process::Command::new("chromium").arg("--version").output().is_err() {
        return eprintln!("skipped: chromium is not installed");
    }
    let (dir, _) = awkward_report();
    let page = dir.path().join("page.html");
    fs::write(&page, files(&dir, "html")[0].1.replace("</body>", READER)).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]);
    // SAFETY: it only reads the user's id. Chromium has no sandbox for root.
    chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    chromium
        .args(["--window-size=1200,900", "--dump-dom"])
        .arg(format!("--user-data-dir={}", dir.path().join("browser").display()));
    let dom = stdout(chromium.arg(page).timeout(std::time::Duration::from_secs(120)));
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    let expected = serde_json::json!({ "sorted": ["PNEIGHBOR", "MPI_GET"], "folding": [15, 10, 15], "foreign": 0, "overlaps": [] });
    assert_eq!(serde_json::from_str::<Value>(title).unwrap(), expected);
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
