//! `spmv-bench tune`. How well it searches is tested beside its code, on made-up timings.

use std::fs;

use profile_format::Document;
use profile_format::study::{BackendOutcome, Round, Status, Study, Trial};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::launch::{Launch, SPMV_BENCH, documents, mpiexec, scratch, workspace};

fn tune(launcher: &str, arguments: &str, folder: &TempDir) -> Launch {
    let tune = Launch::new().arg(SPMV_BENCH).words("tune --out r --launcher").arg(launcher);
    tune.words(arguments).within(folder)
}

/// Results of two ranks. Under SHARED a product takes a tenth less, and MPI_PUT is wrong.
fn can(folder: &TempDir, format: &str, product_s: f64, preparation_s: f64) {
    let canned = folder.path().join("canned").join(format);
    fs::create_dir_all(&canned).unwrap();
    let backends = [("P2P", 1.0), ("SHARED", 0.9), ("MPI_PUT", 0.1)];
    for rank in 0..2 {
        let mut file = Study::default();
        let study = &mut file;
        (study.origin.rank, study.origin.ranks, study.complete) = (rank, 2, true);
        study.schedule.block_products = 10;
        let trials = backends.map(|(backend, share)| Trial {
            backend: backend.into(),
            products_s: 5.0 * f64::from(rank + 1) * share * product_s,
            ..Trial::default()
        });
        study.rounds = vec![Round { compute_s: 0.0, trials: trials.to_vec() }; 4];
        let wrong = BackendOutcome { name: "MPI_PUT".to_owned(), ..BackendOutcome::default() };
        study.backends = vec![BackendOutcome { status: Status::Failed, ..wrong }];
        file.conditions.preparation_s = Some(preparation_s);
        file.save(&canned).unwrap();
    }
}

fn canned_tune(formats: &str, folder: &TempDir) -> Launch {
    let launcher = workspace().join("tests/cluster/canned");
    let flags = "--dim 4 --nodes 1 --cores 2 --ranks 2 --partition block --budget 1000 --cpu_fmt";
    tune(launcher.to_str().unwrap(), flags, folder).arg(formats)
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((value.as_f64().unwrap() / expected - 1.0).abs() < 1e-9, "{value} for {expected}");
}

#[test]
fn the_best_is_found_past_failures_and_hangs_and_a_rerun_launches_nothing() {
    let folder = scratch();
    can(&folder, "AUTO", 2e-3, 0.0);
    can(&folder, "CSR", 1e-3, 0.0);
    can(&folder, "COO", 9e-3, 0.0);
    fs::write(folder.path().join("canned/HLL"), "").unwrap();
    let search = || canned_tune("coo,ell,hll,csr,auto", &folder).words("--timeout 3 --no-overlap");
    let found = search().arg("--json").run().json();
    let (best, defaults) = (&found["best"], &found["defaults"]);
    let choice = ["ranks", "threads", "partition", "format", "backend"].map(|key| &best[key]);
    assert_eq!(json!(choice), json!([2, 1, "block", "CSR", "SHARED"]));
    assert_eq!(best["options"], "format=CSR,threads=1,overlap=false,backend=SHARED");
    assert_near(&best["time_interval_s"]["high"], 0.9e-3);
    assert_near(&defaults["times_best_interval"]["low"], 2.0 / 0.9);
    assert_eq!(json!([defaults["backend"], defaults["standing"]]), json!(["P2P", "slower"]));
    assert_eq!((&found["tied"], found["troubles"].as_array().unwrap().len()), (&json!([]), 2));

    let again = search().run().succeeds();
    assert_eq!(again.stderr.lines().count(), 1, "{}", again.stderr);
    for part in [
        "Use 2 ranks of 1 thread, block partition, CSR, SHARED: a product takes 900 µs",
        "2.22 (2.22 to 2.22) times as fast as the defaults",
        "ELL: failed (exit status: 1): no such format",
        "HLL: hung",
        "Operator::on_cpu(&matrix, &Cpu::new(1)?, CpuFormat::Csr)?;",
        "a.open(Backend::Shared)?;",
    ] {
        assert!(again.stdout.contains(part), "no '{part}' in: {}", again.stdout);
    }
}

#[test]
fn a_short_solve_is_not_worth_a_long_conversion() {
    let folder = scratch();
    can(&folder, "AUTO", 1e-3, 0.5);
    can(&folder, "CSR", 2e-3, 0.01);
    let best =
        &canned_tune("AUTO,CSR", &folder).words("--products 100 --json").run().json()["best"];
    assert_eq!(best["format"], "CSR");
    assert_near(&best["time_s"], 0.01 + 100.0 * 1.8e-3);
}

#[test]
fn even_the_smallest_budget_gives_a_command_that_runs() {
    let folder = scratch();
    let flags = "--dim 4 --times 2 --nodes 1 --cores 2 --backends P2P,NEIGHBOR --budget 0.01";
    let found = tune(&mpiexec(), flags, &folder).words("--timeout 200 --json").run().json();
    assert!(found["best"]["time_interval_s"].is_null() && found["search"]["cut_short"] == true);
    let screened = documents::<Study>(folder.path().join("r")).remove(0);
    assert!(screened.conditions.is_screening && screened.conditions.preparation_s.is_some());

    let command = format!("{} --rounds 1 --out pasted", found["best"]["command"].as_str().unwrap());
    Launch::new().words("sh -c").arg(command).within(&folder).run().succeeds();
    let pasted = documents::<Study>(folder.path().join("pasted")).remove(0);
    assert_eq!(pasted.configuration, screened.configuration);
    assert_eq!((pasted.origin.ranks, &*pasted.placement.bound_by), (2, "auto"));
}

#[test]
fn a_job_or_a_gpu_shapes_the_launches_and_hopeless_searches_end_with_the_cause() {
    let folder = scratch();
    let first_command = || {
        let journal = fs::read(folder.path().join("r/tune.json")).unwrap();
        fs::remove_dir_all(folder.path().join("r")).unwrap();
        serde_json::from_slice::<Value>(&journal).unwrap()["data"]["attempts"][0]["command"]
            .to_string()
    };
    let flags = "--dim 4 --nodes 3 --cores 24 --threads 4";
    tune("false srun", flags, &folder).run().fails(1, "no configuration could be timed");
    assert!(first_command().contains("-n 6 --nodes=3 --ntasks-per-node=2 --cpus-per-task=4 "));

    let on_gpu = Launch::new().emulated_gpu().arg(SPMV_BENCH).words("tune --out r --launcher true");
    let ended = on_gpu.words("--dim 4 --gpu --nodes 1 --cores 2 --ranks 2").within(&folder).run();
    ended.fails(1, "left no times");
    assert!(first_command().contains("--gpu_fmt=AUTO --staging=host"));

    let refused = |flags, cause| tune("true", flags, &folder).run().fails(2, cause);
    refused("", "name a matrix");
    refused("--dim 4 --cores 1 --ranks 2", "do not fit on 1 core");
    refused("--dim 4 --staging direct", "--staging needs --gpu");
    refused("--dim 4 --partition-file /dev/null", "give that with --ranks");
    refused("--dim 4 --rounds 3", "is a flag of the study");
}
