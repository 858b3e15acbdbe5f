//! `spmv-bench sweep`.

use std::fs;

use profile_format::study::Study;
use serde_json::Value;
use tempfile::TempDir;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, is_open_mpi, mpiexec, scratch};

fn sweep(launcher: &str, arguments: &str, folder: &TempDir) -> Launch {
    let sweep = Launch::new().arg(SPMV_BENCH).words("sweep --launcher").arg(launcher);
    sweep.words(arguments).within(folder)
}

/// The rank count and status of each attempt.
fn attempts(folder: &TempDir) -> String {
    let state: Value =
        serde_json::from_slice(&fs::read(folder.path().join("r/sweep.json")).unwrap()).unwrap();
    let attempts = state["data"]["attempts"].as_array().unwrap().iter();
    let brief = |it: &Value| format!("{} {}", it["ranks"], it["status"].as_str().unwrap());
    attempts.map(brief).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_launch_opens_another_backend_first() {
    let folder = scratch();
    let arguments = "--ranks 1,2 --ranks-per-node 2 --launches 2 --out r \
                     -- --backends=P2P,NEIGHBOR --dim 4 --rounds 2";
    sweep(&mpiexec(), arguments, &folder).env("TIMES", "3").run().succeeds();
    assert_eq!(attempts(&folder), "1 ok, 2 ok, 1 ok, 2 ok");
    let studies: Vec<Study> = documents(folder.path().join("r/2ranks"));
    let mut first: Vec<_> = studies.iter().map(|study| &study.cold[0].backend).collect();
    first.sort();
    assert_eq!(first, ["NEIGHBOR", "NEIGHBOR", "P2P", "P2P"]);
    assert_eq!(studies[0].schedule.block_products, 3);

    let Some(report) = analyzer("report r --json") else { return };
    let report = report.within(&folder).run().json();
    assert_eq!(report["runs"][1]["launches"].as_array().unwrap().len(), 2);
    assert_eq!(report["damage"], serde_json::json!([]));
}

#[test]
fn failed_and_hung_points_are_recorded_and_only_they_are_run_again() {
    let folder = scratch();
    let moody = "sh -c 'case $1 in 1) echo no nodes; exit 3;; 2) sleep 200;; esac'";
    let arguments = "--ranks 1,2,3 --timeout 2 --out r -- --dim 4";
    let ended = sweep(moody, arguments, &folder).run();
    assert!(ended.stderr.contains("no nodes; see r/1ranks/launch-1.log"), "{}", ended.stderr);
    ended.fails(1, "2 of 3 launches failed");
    assert_eq!(attempts(&folder), "1 failed, 2 hung, 3 ok");

    sweep("true", arguments, &folder).run().succeeds();
    assert_eq!(attempts(&folder), "1 failed, 2 hung, 3 ok, 1 ok, 2 ok");
    let dry_run = |flags| sweep("true", "--dry-run", &folder).words(arguments).words(flags).run();
    assert_eq!(dry_run("").succeeds().stdout, "");
    assert_eq!(dry_run("--dim 5").succeeds().stdout.lines().count(), 3);
}

#[test]
fn a_changed_matrix_or_deleted_results_are_run_again() {
    let folder = scratch();
    let launches = || {
        sweep("true", "--ranks 1 --out r -- --matrix a.mtx", &folder).run().succeeds();
        attempts(&folder).matches("ok").count()
    };
    let matrix = fs::File::create(folder.path().join("a.mtx")).unwrap();
    assert_eq!([launches(), launches()], [1, 1]);
    matrix.set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(launches(), 2);
    fs::remove_dir_all(folder.path().join("r/1ranks")).unwrap();
    assert_eq!(launches(), 3);
}

#[test]
fn a_dry_run_prints_what_a_shell_would_run_and_writes_nothing() {
    let folder = scratch();
    let own_flags = if is_open_mpi() { "--map-by ppr:4:node" } else { "-ppn 4" };
    for (launcher, flags) in [("srun", "--nodes=2 --ntasks-per-node=4"), ("mpirun", own_flags)] {
        let arguments = "--dry-run --ranks 6 --ranks-per-node 4 --out r -- --backends p2p --matrix";
        let sweep = sweep(launcher, arguments, &folder).arg("it's $HOME; a.mtx");
        let printed = sweep.env("TRACE", "profile").run().succeeds().stdout;
        let echo = Launch::new().words("sh -c").arg(format!("printf '%s|' {printed}")).run();
        let start = format!("{launcher} -n 6 {flags} env TRACE=profile").replace(' ', "|");
        let end = "--matrix|it's $HOME; a.mtx|--backends|P2P|--out|r|";
        assert!(echo.stdout.starts_with(&start) && echo.stdout.ends_with(end), "{printed}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn wrong_flags_are_refused_before_any_launch() {
    let folder = scratch();
    let with =
        |launcher, flags| sweep(launcher, "--ranks 1 --out r --", &folder).words(flags).run();
    with("true", "--dum 4").fails(2, "--dum");
    with("true", "--dim 4 --cpu_fmt CSR,AUTO").fails(2, "sweep before its '--'");
    with("true", "").fails(2, "name a matrix");
    with("true", "--dim 4 --out s").fails(2, "goes before --");
    with("true", "check --dim 4").fails(2, "unexpected argument 'check'");
    with("no-such-launcher", "--dim 4").fails(1, "cannot start no-such-launcher");
}

#[test]
fn flux_and_pals_are_found_and_get_their_own_flags() {
    let folder = scratch();
    let pals = folder.path().join("pals/1.2/bin");
    fs::create_dir_all(&pals).unwrap();
    for program in ["mpiexec", "mpiexec.hydra", "mpirun"] {
        fs::copy("/bin/true", pals.join(program)).unwrap();
    }
    let path = format!("{}:{}", pals.display(), std::env::var("PATH").unwrap());
    for (variable, value, start) in [
        ("FLUX_URI", "local:///none", "flux run -n 6 --nodes=2 /"),
        ("MPIEXEC", "flux run -g1", "flux run -g1 -n 6 --nodes=2 /"),
        ("PATH", &path, "mpiexec -n 6 -ppn 4 /"),
    ] {
        let sweep = Launch::new().words("env -u MPIEXEC").arg(format!("{variable}={value}"));
        let sweep = sweep.arg(SPMV_BENCH).words("sweep --dry-run --ranks 6 --ranks-per-node 4");
        let printed = sweep.words("--out r -- --dim 4").within(&folder).run().succeeds().stdout;
        assert!(printed.starts_with(start), "{printed}");
    }
}

#[test]
fn lists_give_every_combination_that_differs_and_threads_get_cores() {
    let folder = scratch();
    let lists = "--ranks 1,4 --threads 1,2 --partition block,graph --cpu_fmt csr,AUTO,csc";
    let dry_run = |launcher, flags| {
        let sweep = sweep(launcher, lists, &folder).words("--dry-run --out r -- --dim 4");
        sweep.words(flags).run().succeeds().stdout
    };
    let printed = dry_run("srun", "");
    assert_eq!(printed.lines().count(), 2 * 2 + 2 * 2 * 2, "{printed}");
    let last = printed.lines().last().unwrap();
    assert!(last.starts_with("srun -n 4 --cpus-per-task=2 /"), "{last}");
    assert!(last.contains("--bind=auto --dim 4 --threads=2 --partition=graph --cpu_fmt=AUTO"));
    let own_choice = dry_run("srun -c8", "--cpu-map 0:1:2:3");
    assert!(!own_choice.contains("--cpus-per-task") && !own_choice.contains("--bind"));
}
