//! How `scripts/gpu-check` carries on and sums up, in a bundle whose programs are stand-ins.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use crate::launch::{Ended, Launch, scratch, workspace};

fn gpu_check(bundle: &TempDir, device: &str, arguments: &str) -> Ended {
    let figure = |text: &str| format!(r"printf 'figure\t{}\n'; ", text.replace(',', r"\t"));
    let speed = figure("fem3:70,AUTO times cuSPARSE,1.41")
        + &figure("stencil27:150,AUTO times cuSPARSE,1.29")
        + "sleep 1000";
    let bench = format!("echo 'device : {device}'; echo 'when recorded : +0.7% a product'");
    fs::create_dir_all(bundle.path().join("bin")).unwrap();
    for (name, script) in [("tests", "exit 101"), ("speed", &speed), ("spmv-bench", &bench)] {
        let path = bundle.path().join("bin").join(name);
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    fs::copy(workspace().join("scripts/gpu-check"), bundle.path().join("gpu-check")).unwrap();
    Launch::new().words("bash gpu-check --out o").words(arguments).within(bundle).run()
}

#[test]
fn it_goes_on_after_a_failure_and_a_hang_and_keeps_their_figures() {
    let bundle = scratch();
    let ended = gpu_check(&bundle, "cuda, NVIDIA A100", "--limit 3 tests speed recording");
    assert_eq!(ended.code, Some(1), "{}", ended.stderr);
    let words = Vec::from_iter(ended.stdout.split_whitespace()).join(" ");
    for expected in [
        "tests FAILED (101)",
        "speed OUT OF TIME",
        "recording passed",
        "cuSPARSE, fem3 >= 1.3 1.41 met",
        "cuSPARSE, stencil27 >= 1.3 1.29 MISSED",
        "cuSPARSE, powerlaw >= 1 not measured",
        "product < 2 0.70 met",
        "seconds < 480 not measured",
    ] {
        assert!(words.contains(expected), "no '{expected}' in:\n{}", ended.stdout);
    }
    let figures = fs::read_to_string(bundle.path().join("o/figures.tsv")).unwrap();
    assert!(figures.contains("speed\tfem3:70\tAUTO times cuSPARSE\t1.41\n"), "{figures}");
}

#[test]
fn an_emulated_gpu_gives_no_figure() {
    let bundle = scratch();
    assert_eq!(gpu_check(&bundle, "cuda, emulated", "recording").code, Some(1));
    let table = gpu_check(&bundle, "cuda, emulated", "--rehearse recording").succeeds().stdout;
    assert!(table.contains("emulated, so no figure") && !table.contains(" met"), "{table}");
    assert!(!bundle.path().join("o/figures.tsv").exists());
}
