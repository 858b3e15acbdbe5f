//! Stalls, dead ranks, damaged halos and the wrong launcher, all brought about from outside.

use std::process::Command;

use profile_format::study::{Status, Study};
use spmv_core::Backend;
use tempfile::TempDir;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, is_open_mpi, scratch};

fn study(ranks: usize, fault: &str, flags: &str, folder: &TempDir) -> Launch {
    Launch::new().ranks(ranks).faulty(fault).arg(SPMV_BENCH).words(flags).within(folder)
}

/// Expects that the analyzer takes the launch for incomplete, and blames no backend.
fn expect_incomplete(folder: &TempDir) {
    let studies: Vec<Study> = documents(folder);
    assert!(studies.len() > 1 && studies.iter().all(|it| !it.complete && !it.rounds.is_empty()));
    let Some(report) = analyzer("report . --json") else { return };
    let run = &report.within(folder).run().json()["runs"][0];
    assert_eq!(run["complete"], false);
    for backend in run["backends"].as_array().unwrap() {
        assert!(backend["status"] == "ok" && backend["product_s"].is_number(), "{backend}");
    }
}

/// The first trial makes at most 2,011 calls and each round 2,008, so this one comes after both.
const LATE_CALL: u32 = 4100;
const ENDLESS: &str = "--dim 6 --times 5 --rounds 100000 --backends P2P,MPI_PUT";

#[test]
fn a_stalled_exchange_names_its_backend_and_ranks_and_keeps_the_finished_rounds() {
    let folder = scratch();
    let launch = study(2, &format!("hang MPI_Put 1 {LATE_CALL}"), ENDLESS, &folder);
    let ended = launch.words("--timeout 3").env("TRACE", "profile").run();
    assert!(ended.stderr.contains("MPI_PUT stalled in round"), "{}", ended.stderr);
    ended.fails(1, "ranks 0-1 stuck in an exchange");
    for study in documents::<Study>(&folder) {
        let conditions = &study.conditions;
        assert!(study.stopped.unwrap().contains(&format!("in round {} ", study.rounds.len() + 1)));
        assert!(study.backends.iter().all(|it| it.status == Status::Ok && it.verified));
        assert_eq!(conditions.stopped_in.as_deref(), Some("MPI_PUT"));
    }
    expect_incomplete(&folder);
}

#[test]
fn a_stopped_rank_is_named() {
    let folder = scratch();
    let launch = study(3, &format!("stop MPI_Put 0 {LATE_CALL}"), ENDLESS, &folder);
    launch
        .words("--timeout 3")
        .run()
        .fails(1, "with MPI_PUT open, and timed out after 3 s: rank 0 silent");
    expect_incomplete(&folder);
}

#[test]
fn a_killed_rank_leaves_results_that_open() {
    let folder = scratch();
    let launch = study(2, &format!("kill MPI_Put 1 {LATE_CALL}"), ENDLESS, &folder);
    assert_ne!(launch.env("TRACE", "profile").run().code, Some(0));
    expect_incomplete(&folder);
}

#[test]
fn a_schedulers_signal_saves_the_rounds_and_its_name() {
    let folder = scratch();
    let launch = study(2, &format!("usr2 MPI_Put 1 {LATE_CALL}"), ENDLESS, &folder);
    assert_ne!(launch.env("TRACE", "profile").run().code, Some(0));
    let stopped = documents::<Study>(&folder).remove(1).stopped.unwrap();
    assert!(stopped.starts_with("SIGUSR2 ended the launch in round"), "{stopped}");
    expect_incomplete(&folder);
}

#[test]
fn a_backends_own_error_fails_it() {
    let folder = scratch();
    let ended = study(2, &format!("error MPI_Put 1 {LATE_CALL}"), ENDLESS, &folder).run();
    assert!(ended.code != Some(0) && ended.stderr.contains("MPI_Put"), "{}", ended.stderr);
    let study = documents::<Study>(&folder).remove(1);
    assert_eq!([0, 1].map(|place| study.backends[place].status), [Status::Ok, Status::Failed]);
    assert!(!study.rounds.is_empty() && study.stopped.unwrap().contains("MPI_Put"));
}

/// The first duplicate is the benchmark's own, and the second that of the matrix.
const LOADING: &str = "MPI_Comm_dup 1 2";

#[test]
fn the_time_limit_covers_every_command_and_stage() {
    for (fault, command, cause) in [
        ("hang MPI_Isend 0 1", "check", "P2P stalled in the check"),
        ("stop MPI_Isend 1 50", "formats --times 20", "rank 1 silent"),
        (
            &format!("stop {LOADING}"),
            "convert --out a.bin",
            "partitioning the matrix and timed out",
        ),
    ] {
        let folder = scratch();
        let launch = study(2, fault, command, &folder).words("--dim 4 --timeout 3");
        launch.env("TMPDIR", folder.path()).run().fails(1, cause);
    }
}

#[test]
fn ranks_wait_past_the_limit_for_one_that_is_at_work() {
    let folder = scratch();
    study(2, &format!("work {LOADING}"), "check --dim 4 --timeout 5", &folder).run().succeeds();
}

#[test]
fn a_slow_rank_and_a_block_longer_than_the_limit_are_no_stall() {
    let folder = scratch();
    // Ranks 0 and 1 exchange values. Rank 2 has no neighbour, and waits 3 s for them.
    let matrix = "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 1\n2 1 1\n3 3 1\n";
    std::fs::write(folder.path().join("a.mtx"), matrix).unwrap();
    let flags = "--matrix a.mtx --backends P2P --rounds 1 --times 300 --timeout 2";
    study(3, "slow MPI_Isend 1 1", flags, &folder).run().succeeds();
    assert!(documents::<Study>(&folder)[2].share.sends.is_empty());
}

#[test]
fn a_soak_checks_every_backend_for_as_long_as_asked() {
    for gpu in ["--gpu=FALSE", "--gpu=TRUE --staging pipelined --chunk-bytes 64"] {
        let (folder, began) = (scratch(), std::time::Instant::now());
        let soak = Launch::new().emulated_gpu().ranks(2).arg(SPMV_BENCH).words(gpu);
        let output = soak.words("--generate fem3:4 --seconds 1").within(&folder).run().succeeds();
        assert!(began.elapsed().as_secs() >= 1);
        assert_eq!(output.stdout.matches("intact").count(), Backend::ALL.len());
        for study in documents::<Study>(&folder) {
            assert!(study.complete && study.backends.iter().all(|backend| backend.verified));
            assert!(study.environment.command_line.contains(&"--seconds".to_owned()));
        }
        let Some(report) = analyzer("report . --json") else { continue };
        assert_eq!(report.within(&folder).run().json()["runs"][0]["complete"], true);
    }
}

#[test]
fn a_soak_names_the_rank_host_peer_and_product_of_one_flipped_bit() {
    let folder = scratch();
    let flags = "--dim 6 --seconds 0.2 --backends MPI_PUT,P2P";
    let ended = study(2, "flip MPI_Put 1 3", flags, &folder).run();
    let study = &documents::<Study>(&folder)[0];
    let host = &study.origin.host;
    let cause = format!(
        "MPI_PUT: mismatch in product 3: rank 0 on host {host} got a halo with a wrong checksum \
         from peer rank 1 on host {host}"
    );
    ended.fails(1, &cause);
    assert_eq!((study.backends[0].status, study.backends[1].verified), (Status::Failed, true));
}

#[test]
fn a_soak_names_a_result_that_differs_in_its_last_bits() {
    let folder = scratch();
    let flags = "--generate fem3:4 --seconds 100 --backends P2P --threads 1";
    let ended = study(2, "round MPI_Isend 1 7", flags, &folder).run();
    assert!(ended.stderr.contains("from the same x and halo"), "{}", ended.stderr);
    ended.fails(1, "mismatch in product 7: rank 1 on host");
}

#[test]
fn another_mpis_launcher_is_named() {
    let (launcher, name) = match is_open_mpi() {
        true => ("mpiexec.mpich", "MPICH's launcher"),
        false => ("mpiexec.openmpi", "Open MPI's launcher"),
    };
    if Command::new(launcher).arg("--version").output().is_err() {
        return eprintln!("skipped: {launcher} is not installed");
    }
    let folder = scratch();
    let launch = Launch::new().arg(launcher).words("-n 2").arg(SPMV_BENCH).words("--dim 4");
    launch.within(&folder).run().fails(1, name);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
