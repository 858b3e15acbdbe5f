//! The study as users run it.

use std::collections::BTreeSet;
use std::fs;

use profile_format::profile::Profile;
use profile_format::study::{Status, Study};
use spmv_core::Backend;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, is_open_mpi, scratch, workspace};

/// The values of the lines with this label, found as scripts written for PSBLAS find them.
fn values<'a>(output: &'a str, label: &str) -> Vec<&'a str> {
    let lines = output.lines().filter_map(|line| line.split_once(':'));
    lines.filter(|(found, _)| found.trim() == label).map(|(_, value)| value.trim()).collect()
}

#[test]
fn every_backend_is_verified_timed_profiled_and_reported() {
    let folder = scratch();
    let study =
        Launch::bench(2, "--generate fem3:5 --times=7 --rounds 3 --out results").within(&folder);
    let study =
        study.env("TRACE", "profile").env("TRACE_FILTER", workspace().join("filters/default.filt"));
    let output = study.env("UCX_TLS", "all").env("MY_PASSWORD", "hunter2").run().succeeds().stdout;

    let names: Vec<_> = Backend::ALL.iter().map(|backend| backend.name()).collect();
    assert_eq!(values(&output, "comm backend"), names);
    assert!(values(&output, "allreduce  [s]")[0].parse::<f64>().unwrap() > 0.0, "{output}");
    assert_eq!(values(&output, "setup time [s]").len(), names.len());
    for (total, mean) in
        values(&output, "total time [s]").iter().zip(values(&output, "avg time   [s]"))
    {
        let ratio = total.parse::<f64>().unwrap() / mean.parse::<f64>().unwrap();
        assert!((ratio - 7.0).abs() < 1e-3, "{output}");
    }

    let ranks: Vec<Study> = documents(folder.path().join("results/2ranks"));
    assert_eq!(ranks.iter().map(|study| study.origin.rank).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(
        ranks[0].share.entries + ranks[1].share.entries,
        ranks[0].configuration.matrix.entries
    );
    for study in &ranks {
        assert!(study.complete && study.share.sends.len() == 1);
        assert!(
            study.backends.iter().all(|backend| backend.status == Status::Ok && backend.verified)
        );
        assert_eq!(study.cold.iter().map(|trial| &*trial.backend).collect::<Vec<_>>(), names);
        let mut orders = BTreeSet::new();
        for round in &study.rounds {
            let controls: Vec<_> = round.trials.iter().filter(|trial| trial.control).collect();
            assert!(round.compute_s > 0.0 && controls.len() == 1 && controls[0].backend == "P2P");
            assert_eq!(
                round.trials.iter().filter(|trial| trial.recorded_s.is_some()).count(),
                names.len()
            );
            orders.insert(round.trials.iter().map(|trial| &trial.backend).collect::<Vec<_>>());
        }
        assert_eq!(orders.len(), 3, "each round has an order of its own");
        let variables = &study.environment.variables;
        assert!(variables.contains_key("UCX_TLS") && !variables.contains_key("MY_PASSWORD"));
    }
    assert_eq!(documents::<Profile>(&folder).len(), 2);

    let Some(report) = analyzer("report results --json") else { return };
    let run = &report.within(&folder).run().json()["runs"][0];
    assert_eq!((&run["ranks"], &run["complete"]), (&2.into(), &true.into()));
    assert_eq!(run["backends"].as_array().unwrap().len(), names.len());
    for (place, printed) in values(&output, "setup time [s]").iter().enumerate() {
        let reported = run["backends"][place]["setup_s"].as_f64().unwrap();
        assert!((printed.parse::<f64>().unwrap() / reported - 1.0).abs() < 1e-4, "{output}");
    }
    let waits =
        run["regions"].as_array().unwrap().iter().find(|region| region["name"] == "halo::wait");
    assert_eq!(waits.unwrap()["visits"], 2 * 3 * 7 * names.len());
    assert!(folder.path().join("results/report/report.html").exists());
}

#[test]
fn a_second_launch_leaves_the_first_alone_and_needs_no_launcher() {
    let folder = scratch();
    let launch = || {
        let study = Launch::new().arg(SPMV_BENCH).words("--rounds=1 --backends mpi_put,p2p,P2P");
        study
            .env("IDIM", "5")
            .env("TIMES", "3")
            .env("TRACE_DIR", "r")
            .within(&folder)
            .run()
            .succeeds();
        documents::<Study>(folder.path().join("r/1ranks"))
    };
    let (first, both) = (launch(), launch());
    assert!(both.len() == 2 && both.contains(&first[0]));
    assert_eq!((first[0].configuration.matrix.rows, first[0].schedule.block_products), (125, 3));
    assert_eq!(
        first[0].backends.iter().map(|backend| &*backend.name).collect::<Vec<_>>(),
        ["MPI_PUT", "P2P"]
    );
}

#[test]
fn a_backend_that_mpi_cannot_do_is_unsupported_and_the_others_go_on() {
    if !is_open_mpi() {
        return eprintln!("skipped: only Open MPI can be told to do without windows");
    }
    let folder = scratch();
    let study = Launch::bench(
        2,
        "--dim 6 --rounds 2 --times 2 --backends MPI_GET,P2P --window create --out r",
    );
    study.env("OMPI_MCA_osc", "sm").within(&folder).run().succeeds();
    let backends = &documents::<Study>(&folder)[0].backends;
    assert_eq!((backends[0].status, backends[1].status), (Status::Unsupported, Status::Ok));
    assert!(backends[0].reason.as_ref().unwrap().contains("MPI_Win_create"));
}

#[test]
fn check_gives_the_sums_of_y_under_any_partition() {
    let folder = scratch();
    // With x = (4/3, 5/3, 2), y = (6, −5, 4).
    let matrix =
        "%%MatrixMarket matrix coordinate real general\n3 3 4\n1 1 3\n1 3 1\n2 2 -3\n3 1 3\n";
    fs::write(folder.path().join("a.mtx"), matrix).unwrap();
    for (ranks, flags) in
        [(1, ""), (2, "--cpu_fmt hll --no-overlap"), (4, "--partition=graph --fmt=MM --gpu=F")]
    {
        let sums = Launch::bench(ranks, "check --matrix a.mtx --json")
            .words(flags)
            .within(&folder)
            .run()
            .json();
        let expected = [
            ("rows", 3.0),
            ("cols", 3.0),
            ("nnz", 4.0),
            ("sum_y", 5.0),
            ("norm2_y", 77_f64.sqrt()),
            ("max_abs_y", 6.0),
        ];
        for (key, expected) in expected {
            assert!((sums[key].as_f64().unwrap() - expected).abs() < 1e-13, "{key} in {sums}");
        }
    }
}

#[test]
fn check_keeps_the_tiniest_norm_and_refuses_an_overflow() {
    let folder = scratch();
    let on_diagonal = |values: [&str; 2], command| {
        let [first, second] = values;
        let entries = format!("2 2 2\n1 1 {first}\n2 2 {second}\n");
        let matrix = format!("%%MatrixMarket matrix coordinate real general\n{entries}");
        fs::write(folder.path().join("a.mtx"), matrix).unwrap();
        Launch::bench(2, command).words("--matrix a.mtx").within(&folder).run()
    };
    // x is (1.5, 2).
    assert_eq!(on_diagonal(["0", "1e-310"], "check --json").json()["norm2_y"], 2.0 * 1e-310);
    on_diagonal(["1.7e308", "1"], "check --json").fails(1, "overflow");
    on_diagonal(["1e308", "8e307"], "check").fails(1, "overflow");
    let study = on_diagonal(["1.7e308", "1"], "--rounds 1 --backends P2P").succeeds();
    assert!(study.stderr.contains("1 of the matrix's rows overflow"), "{}", study.stderr);
}
