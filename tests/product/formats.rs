//! `spmv-bench formats`.

use std::fs;

use serde_json::Value;

use crate::launch::{Launch, SPMV_BENCH, analyzer, scratch};

const QUICK: &str = "formats --json --rounds 2 --times 2";

fn column<'a>(report: &'a Value, key: &str) -> Vec<&'a Value> {
    report["formats"].as_array().unwrap().iter().map(|format| &format[key]).collect()
}

#[test]
fn every_cpu_format_is_timed_and_reaches_the_report() {
    let folder = scratch();
    let report = Launch::bench(2, QUICK)
        .words("--generate stencil27:8 --out r")
        .within(&folder)
        .run()
        .json();
    assert_eq!(column(&report, "name"), ["AUTO", "COO", "CSR", "ELL", "HLL", "HDIA"]);
    assert_eq!(column(&report, "status"), ["ok"; 6]);
    for key in ["product_s", "convert_s", "bytes", "gflops"] {
        assert!(column(&report, key).iter().all(|value| value.as_f64().unwrap() > 0.0), "{key}");
    }
    let Some(analyzer) = analyzer("report r --json") else { return };
    let analyzed = &analyzer.within(&folder).run().json()["formats"][0];
    assert_eq!(column(analyzed, "break_even"), column(&report, "break_even"));
}

#[test]
fn a_format_that_would_explode_is_unsupported() {
    let report =
        Launch::bench(1, QUICK).words("--generate powerlaw:30000 --cpu_fmt ell").run().json();
    assert_eq!(column(&report, "status"), ["unsupported"]);
    assert_eq!(column(&report, "product_s"), [&Value::Null]);
}

#[test]
fn psblas_input_chooses_a_format_on_each_device() {
    let folder = scratch();
    fs::write(
        folder.path().join("a.mtx"),
        "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1\n2 1 1\n",
    )
    .unwrap();
    fs::write(folder.path().join("dfs.inp"), "a.mtx ! matrix\nMM\nHLL\nHLG\n2\n").unwrap();
    let piped = Launch::new().words("sh -c").arg(r#""$@" < dfs.inp"#).arg("sh").ranks(2);
    assert_eq!(
        column(&piped.arg(SPMV_BENCH).words(QUICK).within(&folder).run().json(), "name"),
        ["HLL"]
    );

    let on_gpu =
        Launch::new().emulated_gpu().arg(SPMV_BENCH).words(QUICK).words("dfs.inp --gpu=TRUE");
    let report = on_gpu.within(&folder).run().json();
    assert_eq!(column(&report, "name"), ["HLL", "HLG"]);
    assert_eq!(column(&report, "device"), ["cpu", "cuda"]);
    assert!(report["emulated"] == true && report["formats"][1]["host_x_product_s"].is_f64());
}
