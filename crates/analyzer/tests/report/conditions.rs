//! Studies on a bad day: stalled, on busy cores, oversubscribed, or drifting.

use profile_format::Document;
use profile_format::conditions::CpuWait;
use profile_format::study::{Status, Study};

use crate::made_up::Plan;
use crate::*;

fn launch(name: &str) -> Plan {
    Plan { launch: name.into(), ..Plan::default() }
}

/// Notes in the launch's `folder` that rank 1 waited for its core for half the time.
fn make_busy(folder: &Path) {
    let mut study = Study::load(&folder.join("rank-00001.study.json")).unwrap();
    study.conditions.cpu_wait = Some(CpuWait { elapsed_s: 2.0, waited_s: 1.0 });
    study.save(folder).unwrap();
}

/// Cuts every exchange on its own to 6% of P2P's product. MPI_PUT's product still leads by 10%.
fn shorten_exchanges(study: &mut Study) {
    let trials = study.rounds.iter_mut().flat_map(|round| &mut round.trials);
    trials.for_each(|trial| trial.exchanges_s *= 0.15);
}

#[test]
fn a_stalled_launch_fails_no_backend_and_its_rounds_count() {
    let dir = scratch();
    (0..10).for_each(|number| drop(launch(&number.to_string()).save(dir.path())));
    // As release 0.1 stored it.
    launch("stalled").save_with(dir.path(), |study, _| {
        study.rounds.truncate(3);
        (study.complete, study.stopped) = (false, Some("rank 1 stalled".into()));
        (study.backends[4].status, study.backends[4].verified) = (Status::Failed, false);
        study.backends[4].reason.clone_from(&study.stopped);
    });
    let run = &report(dir.path())["runs"][0];
    assert_eq!((&run["recommended"], &run["rounds"]), (&"MPI_PUT".into(), &203.into()));
    assert_eq!(named(&run["backends"], "MPI_PUT")["status"], "ok");
}

#[test]
fn a_saving_beyond_the_exchange_is_doubted_and_on_busy_cores_not_believed() {
    let dir = scratch();
    let folder = Plan::default().save_with(dir.path(), |study, _| shorten_exchanges(study));
    let answer = &report(dir.path())["answer"];
    assert_says(
        answer,
        "saves 10.0% of each product (9.8% to 10.3%). That is more than P2P's whole exchange",
    );
    let solve = || json(analyzer("report", dir.path()).arg("--products=10000"))["runs"][0].take();
    assert_says(&solve()["answer"], "it saves 99.");

    make_busy(&folder);
    let run = &report(dir.path())["runs"][0];
    assert_eq!([&run["recommended"], &solve()["recommended"]], ["PNEIGHBOR"; 2]);
    assert_says(&named(&run["backends"], "MPI_PUT")["break_even"]["reason"], "whole exchange");
    assert_says(&run["answer"], "The cores were busy");
    assert_says(&find(&run["warnings"], "kind", "busy")["text"], "rank 1 waited for a core");
    assert!(run["bandwidth"].is_null() && items(&run["findings"]).is_empty());
}

#[test]
fn a_busy_launch_takes_nothing_from_a_quiet_one() {
    let dir = scratch();
    launch("quiet").save(dir.path());
    let alone = report(dir.path());
    make_busy(&Plan { compute_s: 900e-6, ..launch("busy") }.save(dir.path()));
    let both = report(dir.path());
    assert_eq!(both["answer"], alone["answer"]);
    assert_eq!(both["runs"][0]["backends"], alone["runs"][0]["backends"]);
    assert_says(&find(&both["runs"][0]["warnings"], "kind", "busy")["text"], "the launch busy");
}

#[test]
fn a_distorted_run_leads_only_if_there_is_no_other() {
    let dir = scratch();
    Plan { ranks: 8, ..Plan::default() }
        .save_with(dir.path(), |it, _| it.placement.cpus = vec![0, 1]);
    let crowded = report(dir.path());
    assert_says(&crowded["answer"], "The run was oversubscribed");
    assert!(crowded["runs"][0]["bandwidth"].is_null());

    make_busy(&Plan { ranks: 4, ..Plan::default() }.save(dir.path()));
    for (ranks, title) in [(1, "at 1 rank."), (2, "at 2 ranks.")] {
        Plan { ranks, ..Plan::default() }.save(dir.path());
        assert_says(&report(dir.path())["answer"], title);
    }
}

#[test]
fn what_the_exchange_cannot_explain_is_not_blamed_on_the_partition() {
    let dir = scratch();
    Plan::default().save_with(dir.path(), |study, _| shorten_exchanges(study));
    let findings = &report(dir.path())["runs"][0]["findings"];
    assert_says(&find(findings, "kind", "imbalance_or_noise")["text"], "takes only 3.0");
    assert!(!findings.to_string().contains("--partition graph"));
}

/// The run of P2P and NEIGHBOR, whose blocks take these times in turn.
fn rounds_of(blocks_s: &[[f64; 2]]) -> Value {
    let (dir, backends) = (scratch(), Plan::default().backends[..2].to_vec());
    Plan { rounds: 21, backends, ..Plan::default() }.save_with(dir.path(), |study, _| {
        for (round, &[p2p_s, neighbor_s]) in study.rounds.iter_mut().zip(blocks_s.iter().cycle()) {
            let trials = round.trials.iter_mut().zip([p2p_s, neighbor_s, p2p_s]);
            trials.for_each(|(trial, time_s)| trial.products_s = 0.02 * time_s);
        }
    });
    report(dir.path())["runs"][0].take()
}

#[test]
fn medians_that_disagree_with_the_pairs_are_explained() {
    let run = rounds_of(&[[1.0, 0.6], [2.0, 2.5], [3.0, 2.6]]);
    let text = &find(&run["warnings"], "kind", "drift")["text"];
    assert_says(text, "+25.0% against P2P by the two medians, and at -20.0% round by round");
}

#[test]
fn too_noisy_to_tell_is_not_no_difference() {
    assert_says(&rounds_of(&[[1.0, 0.8], [1.0, 1.2]])["answer"], "too noisy to tell");
    assert_says(&rounds_of(&[[1.0, 0.99], [1.0, 1.01]])["answer"], "none can save more than 1.0%");
}
