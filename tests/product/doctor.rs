//! `spmv-bench doctor`.

use serde_json::Value;
use spmv_core::Backend;

use crate::launch::{Ended, Launch, SPMV_BENCH, is_open_mpi, mpiexec};

fn doctor(launch: Launch, flags: &str) -> Ended {
    launch.arg(SPMV_BENCH).arg("doctor").words(flags).env("MPIEXEC", mpiexec()).run()
}

fn statuses(report: &Value) -> Vec<&str> {
    let backends = report["backends"].as_array().unwrap().iter();
    backends.map(|backend| backend["status"].as_str().unwrap()).collect()
}

#[test]
fn alone_it_launches_a_probe_for_every_backend() {
    let report = doctor(Launch::new(), "--json --gpu=FALSE").json();
    assert_eq!(statuses(&report), vec!["ok"; Backend::ALL.len()], "{report}");
    assert_eq!(report["ranks"].as_array().unwrap().len(), 2);
}

#[test]
fn under_a_launcher_it_reports_once_and_on_that_launch() {
    let report = doctor(Launch::new().ranks(3), "--json --backends P2P --cpu-map 0,0,0").json();
    assert_eq!(statuses(&report), ["ok"], "{report}");
    assert_eq!(report["ranks"][2]["bound_by"], "map");
    assert!(report["warnings"][0].as_str().unwrap().starts_with("ranks 0-2 overlap"));
}

#[test]
fn a_crash_a_hang_and_a_damaged_halo_are_findings_with_a_remedy() {
    for (fault, limit_s, cause) in
        [("kill", 60, "crashed"), ("spoil", 60, "damaged"), ("hang", 8, "hung")]
    {
        let launch = Launch::new().faulty(&format!("{fault} MPI_Put 1 2"));
        let flags = format!("--json --gpu=FALSE --backends MPI_PUT,P2P --timeout {limit_s}");
        let ended = doctor(launch, &flags);
        let report: Value = serde_json::from_str(&ended.stdout).unwrap();
        assert_eq!(statuses(&report), ["failed", "ok"], "{report}");
        let put = &report["backends"][0];
        assert!(put["reason"].as_str().unwrap().contains(cause) && put["remedy"].is_string());
        ended.fails(1, "MPI_PUT on host buffers");
    }
}

#[test]
fn device_buffers_are_probed_where_there_is_a_gpu() {
    for (is_aware, status) in [("0", "unsupported"), ("1", "ok")] {
        let launch = Launch::new().env("EMULATED_GPU_AWARE_MPI", is_aware).emulated_gpu();
        let report = doctor(launch, "--json --backends P2P").json();
        let p2p = &report["backends"][0];
        assert_eq!([&p2p["staged"]["status"], &p2p["device"]["status"]], ["ok", status], "{p2p}");
        assert_eq!(report["ranks"][1]["gpu"]["ordinal"], 1);
    }
}

#[test]
fn a_launcher_that_fails_is_the_one_finding() {
    let ended = doctor(Launch::new(), "--launcher false");
    assert_eq!(ended.stdout.matches("Remedy").count(), 1, "{}", ended.stdout);
    ended.fails(1, "failed: the launch");
}

#[test]
fn the_remedy_for_windows_mends_them_and_breaks_no_other_backend() {
    if !is_open_mpi() {
        return eprintln!("skipped: only Open MPI can be told to do without windows");
    }
    let with = |components: &str| {
        let launch = Launch::new().env("OMPI_MCA_osc", components);
        doctor(launch, "--json --gpu=FALSE --backends MPI_GET,SHARED").json()
    };
    let broken = with("^sm,rdma,ucx,pt2pt");
    assert_eq!(statuses(&broken), ["unsupported"; 2], "{broken}");
    let remedy = broken["backends"][0]["remedy"].as_str().unwrap();
    let advised = remedy.split_once("OMPI_MCA_osc=").unwrap().1.split(", ").next().unwrap();
    assert_eq!(statuses(&with(advised)), ["ok"; 2], "{advised}");
}
