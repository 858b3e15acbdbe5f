//! A replay's verdict in the program's terms, and the allreduce beside a halo's saving.

use std::fs;

use profile_format::Document;
use profile_format::conditions::CpuWait;
use profile_format::replay::Replay;
use profile_format::study::Study;

use crate::made_up::Plan;
use crate::*;

fn run_with(plan: &Plan, edit: impl Fn(&mut Study)) -> Value {
    let dir = scratch();
    let folder = plan.save(dir.path());
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        if Study::is_named(&path) {
            let mut study = Study::load(&path).unwrap();
            // The last rank's is the longest.
            let allreduce_s = 10e-6 * f64::from(study.origin.rank + 1);
            study.conditions.allreduces_s = vec![allreduce_s; plan.rounds as usize];
            edit(&mut study);
            study.save(&folder).unwrap();
        }
    }
    report(dir.path())["runs"][0].take()
}

/// 10,000 exchanges in a run of 2 s. Each takes 40 µs with P2P, of which MPI_PUT saves 10.
fn recorded(study: &mut Study) -> &mut Replay {
    let mut replay = Replay::default();
    (replay.program, replay.number, replay.exchanges) = ("solver".into(), 1, 3);
    replay.calls = ["MPI_Isend", "MPI_Irecv", "MPI_Waitall"].map(Into::into).to_vec();
    (replay.count, replay.running_s, replay.calls_s, replay.mpi_s) = (10_000, 2.0, 0.4, Some(1.0));
    (replay.allreduces, replay.allreduces_s) = (20_000, 0.6);
    study.conditions.replay.insert(replay)
}

fn replayed(edit: impl Fn(u32, &mut Replay)) -> Value {
    run_with(&Plan::default(), |study| edit(study.origin.rank, recorded(study)))
}

#[test]
fn the_verdict_is_a_share_of_the_programs_run_with_the_calls_to_use() {
    assert!(!replayed(|_, _| ())["replay"]["advice"].to_string().contains("PETSc"));
    let run = replayed(|_, it| {
        (it.libraries, it.all_calls_s) = (vec!["PETSc".into(), "PSBLAS".into()], Some(0.5))
    });
    assert_near(&run["replay"]["covered_share"], 0.8, 1e-9);
    assert_says(&run["answer"], "covers 80.0% of its time in exchanges. ");
    let put = named(&run["replay"]["rewrites"], "MPI_PUT");
    assert_near(&put["saving_s"], 10_000.0 * 10e-6 - 400e-6, 0.03);
    assert!(put["most_share"].as_f64() > put["saving_share"].as_f64());
    assert_near(&put["most_share"], 0.05, 0.06);
    assert_eq!(run["recommended"], "MPI_PUT");
    for words in ["Use MPI_PUT", "solver's run of 2.00 s", "10,000 times", "20.0% of the run"] {
        assert_says(&run["answer"], words);
    }
    for (kind, words) in [
        ("mpi_calls", "MPI_Put"),
        ("petsc", "-sf_type window"),
        ("psblas", "psb_comm_rma_push_"),
        ("confirm", "analyzer diff"),
        ("other_exchanges", "--exchange"),
    ] {
        assert_says(&find(&run["replay"]["advice"], "kind", kind)["advice"], words);
    }
    // Nothing is said of a matrix, since there was none.
    assert!(run["setting"]["matrix"].is_null() && run["backends"][0]["gflops"].is_null());
    let [finding] = items(&run["findings"]) else { panic!("{}", run["findings"]) };
    assert_says(&finding["text"], "20,000 allreduces took 30.0% of its run");
    assert_says(&finding["text"], "they would take 20.0%");
}

#[test]
fn waiting_in_a_busy_recording_is_not_put_down_to_late_ranks() {
    for was_busy in [false, true] {
        let run = replayed(|rank, it| (it.calls_s, it.was_busy) = (0.9, was_busy && rank == 1));
        let says = |words| run["answer"].as_str().unwrap().contains(words);
        assert_eq!((says("recording was busy"), says("late ranks")), (was_busy, !was_busy));
    }
}

#[test]
fn a_replay_that_would_not_pay_ends_there() {
    let run = replayed(|_, it| (it.calls_s, it.libraries) = (0.01, vec!["PETSc".into()]));
    let [only] = items(&run["replay"]["advice"]) else { panic!("{}", run["replay"]["advice"]) };
    assert_says(&only["advice"], "where the rest of its time goes");
}

#[test]
fn waiting_for_a_late_rank_is_no_saving() {
    // Rank 1 is hardly ever in MPI, and rank 0 waits for it for most of the run.
    let run = replayed(|rank, it| {
        it.calls_s = if rank == 0 { 1.6 } else { 0.01 };
        it.mpi_s = Some(it.calls_s);
    });
    assert_near(&run["replay"]["transfer_s"], 0.01, 1e-9);
    assert!(run["replay"]["most_share"].as_f64().unwrap() <= 0.005);
    assert_says(&run["answer"], "would hardly pay");
    assert_says(&run["answer"], "Only 0.5% is transfer");
    // Here they take turns at being late.
    let run = replayed(|_, it| it.calls_s = 0.9);
    assert_near(&run["replay"]["transfer_s"], 0.4, 0.01);
    assert_near(&run["replay"]["most_share"], 0.05, 0.06);
}

#[test]
fn the_program_is_not_told_to_use_what_it_has_nor_what_it_runs_too_seldom_for() {
    let run = replayed(|_, it| it.calls = vec!["MPI_Put".into(), "MPI_Win_complete".into()]);
    assert!(run["replay"]["current"] == "MPI_PUT" && run["replay"]["best"].is_null());
    assert_says(&run["answer"], "Keep the program's calls:");

    let persistent = ["MPI_Start", "MPI_Wait", "MPIX_Neighbor_alltoallv_init"];
    let run = replayed(|_, it| it.calls = persistent.map(Into::into).to_vec());
    assert_near(&named(&run["replay"]["rewrites"], "MPI_PUT")["saving_s"], 0.06, 0.05);
    let run = replayed(|_, it| it.calls = vec!["MPI_Startall".into()]);
    assert_says(&run["replay"]["advice"][0]["text"], "P2P_PERSISTENT, which has no time");

    assert_eq!(replayed(|_, it| it.count = 30)["recommended"], "PNEIGHBOR");
}

#[test]
fn a_replay_says_what_limits_it() {
    let run = replayed(|_, it| {
        (it.other_placement, it.library) = (Some("ranks moved".into()), "MPICH 4".into());
    });
    assert_says(&run["answer"], "placed otherwise");
    assert_says(&find(&run["warnings"], "kind", "other_placement")["text"], "ranks moved");
    find(&run["warnings"], "kind", "other_library");

    let run = run_with(&Plan { rounds: 2, ..Plan::default() }, |study| _ = recorded(study));
    assert_says(&run["answer"], "no verdict: with 2 samples");
    assert!(run["recommended"].is_null());

    let run = run_with(&Plan::default(), |study| {
        recorded(study);
        study.conditions.cpu_wait = Some(CpuWait { elapsed_s: 1.0, waited_s: 0.5 });
    });
    assert_eq!(run["replay"]["most_share"], run["replay"]["transfer_share"]);
    assert_says(&run["answer"], "busy");
}

#[test]
fn a_study_puts_the_halos_saving_beside_its_allreduce() {
    let run = run_with(&Plan::default(), |_| ());
    assert_near(&run["allreduce_s"], 20e-6, 1e-9);
    let finding = find(&run["findings"], "kind", "allreduce");
    assert_says(&finding["text"], "the two of a CG iteration take 40.0 µs");
    assert_says(&finding["text"], "MPI_PUT's exchange takes 20.0 µs, and saves");
    assert_says(&finding["advice"], "pipelined CG");
}

#[test]
fn a_matrix_with_another_halo_than_the_programs_is_warned_of() {
    let run = run_with(&Plan::default(), |it| it.conditions.matrix_warnings = vec!["slabs".into()]);
    assert_says(&find(&run["warnings"], "kind", "matrix_files")["text"], "slabs");
}
