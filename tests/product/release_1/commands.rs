//! The first release's flags, printed labels, region names and JSON keys in `spmv-bench`.

use std::fs;

use profile_format::profile::Profile;
use profile_format::study::Study;
use serde_json::Value;

use crate::launch::{Launch, SPMV_BENCH, documents, mpiexec, scratch};

const MATRIX: &str = "--fmt MM --partition graph";
const DEVICE: &str = "--gpu FALSE --threads 1 --bind none";
const FORMAT: &str = "--cpu-fmt csr --cpu_fmt HLL --gpu-fmt AUTO --gpu_fmt HLG";
const HALO: &str = "--no-overlap --window create --staging host --chunk-bytes 64 --timeout 200";

#[track_caller]
fn expect_keys(object: &Value, keys: &str) {
    for key in keys.split_whitespace() {
        assert!(object.get(key).is_some(), "no {key} in {object}");
    }
}

#[test]
fn the_study_takes_its_flags_and_prints_its_labels() {
    let folder = scratch();
    let flags = format!("--dim 4 {MATRIX} {DEVICE} {FORMAT} {HALO} --backends P2P,shared");
    let study = Launch::bench(2, &flags).words("--times 9 --iters 2 --rounds 1 --seed 5 --out r");
    let printed = study.env("TRACE", "profile").within(&folder).run().succeeds().stdout;
    let labels = "launch|matrix|ranks|device|format|MPI library|rounds|repetitions|comm backend|\
                  total time [s]|avg time   [s]|setup time [s]|verified|when recorded|results|verdicts";
    for label in labels.split('|') {
        assert!(printed.contains(&format!("\n{label:<15}: ")), "no {label} in {printed}");
    }
    let Study { configuration: it, schedule, .. } = documents(folder.path().join("r")).remove(0);
    assert_eq!([it.partition, it.format, it.window], ["graph", "HLL", "create"]);
    assert_eq!((it.overlap, schedule.block_products, schedule.seed), (false, 2, 5));
    let regions = documents::<Profile>(&folder).remove(0).regions;
    for name in ["study::setup", "study::block", "study::collect"] {
        assert!(regions.iter().any(|region| region.name == name), "{name}");
    }
}

#[test]
fn convert_check_and_formats_take_their_flags_and_print_their_keys() {
    let folder = scratch();
    let run = |flags: String| Launch::new().arg(SPMV_BENCH).words(&flags).within(&folder).run();
    run(format!("convert --generate fem3:2 {MATRIX} --out a.bin --force")).succeeds();
    let check = format!("check --matrix a.bin --json --backends P2P {DEVICE} {FORMAT} {HALO}");
    let sums = "rows cols nnz sum_y norm2_y max_abs_y ranks device emulated format layout";
    expect_keys(&run(check).json(), sums);

    let flags = "--json --iters 1 --rounds 1 --conversions 1 --out r";
    let report = run(format!("formats --matrix a.bin {flags} {MATRIX} {DEVICE} {FORMAT}")).json();
    expect_keys(&report, "ranks emulated");
    expect_keys(&report["matrix"], "name rows cols entries checksum");
    expect_keys(
        &report["formats"][0],
        "name device status detail product_s host_x_product_s first_convert_s convert_s bytes \
         gflops gbytes_per_s bandwidth_share difference pays_after",
    );
    assert!(run("completions bash".to_owned()).succeeds().stdout.contains("--cpu_fmt"));
}

#[test]
fn sweep_and_doctor_take_their_flags_and_write_their_keys() {
    let folder = scratch();
    let bench = |flags| Launch::new().arg(SPMV_BENCH).words(flags).within(&folder);
    let sweep = bench("sweep --ranks 2 --ranks-per-node 2 --launches 1 --launcher true");
    let flags = "--timeout 200 --out r -- --dim 4 --seconds 1 --cpu_map 0:1 --gpu_map 0,1";
    sweep.words(flags).run().succeeds();
    let state = fs::read(folder.path().join("r/sweep.json")).unwrap();
    expect_keys(
        &serde_json::from_slice::<Value>(&state).unwrap()["data"]["attempts"][0],
        "ranks ranks_per_node launch flags variables matrix_modified command seconds log cause status",
    );

    let doctor = bench("doctor --json --backends P2P --ranks 2 --ranks-per-node 2 --timeout 200");
    let report = doctor.words(DEVICE).arg("--launcher").arg(mpiexec()).run().json();
    expect_keys(&report, "mpi_library variables launcher warnings");
    expect_keys(&report["launch"], "status reason remedy");
    expect_keys(&report["ranks"][0], "rank host cpus threads bound_by gpu no_gpu");
    expect_keys(&report["backends"][0], "name status reason remedy staged device");
}
