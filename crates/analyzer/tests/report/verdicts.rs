//! From files to the answer.

use profile_format::Document;
use profile_format::formats::{Comparison, FormatTrial};
use profile_format::study::Status;

use crate::made_up::Plan;
use crate::*;

#[test]
fn planted_times_give_their_verdicts_and_the_answer_comes_first() {
    let dir = scratch();
    Plan::default().save(&dir.path().join("any/depth"));
    let run = &report(dir.path())["runs"][0];
    assert_eq!((&run["ranks"], &run["complete"]), (&2.into(), &true.into()));
    assert_eq!(
        [&run["device"], &run["format"], &run["control"]["verdict"]],
        ["cpu", "HLL", "unresolved"]
    );
    for (name, verdict) in [
        ("NEIGHBOR", "unresolved"),
        ("PNEIGHBOR", "always"),
        ("MPI_GET", "never"),
        ("MPI_PUT", "after"),
    ] {
        assert_eq!(named(&run["backends"], name)["break_even"]["verdict"], verdict, "{name}");
    }
    let put = named(&run["backends"], "MPI_PUT");
    assert_near(&put["setup_s"], 500e-6, 0.01);
    assert_near(&put["cold_setup_s"], 750e-6, 0.01);
    assert_near(&put["product_s"], 90e-6, 0.01);
    assert_near(&put["exchange_s"], 20e-6, 0.01);
    assert_near(&put["recording_cost"], 0.02, 1e-6);
    assert_near(&put["break_even"]["n"], 40.0, 0.03);
    assert_eq!(put["exchange_break_even"]["n"], 20);
    assert_says(&put["cold_break_even"]["reason"], "one sample no interval can be given");
    assert!(
        stdout(&mut analyzer("report", dir.path()))
            .starts_with("Use MPI_PUT: it pays off against P2P after about 40 products")
    );
}

#[test]
fn only_a_backend_that_is_as_fast_as_the_best_is_called_its_equal() {
    let (dir, mut plan) = (scratch(), Plan::default());
    plan.backends.push(("SHARED", 500e-6, 10e-6));
    plan.save(dir.path());
    let run = &report(dir.path())["runs"][0];
    let other = if run["recommended"] == "SHARED" { "MPI_PUT" } else { "SHARED" };
    assert_says(&run["answer"], &format!("). {other} cannot be told apart"));
}

#[test]
fn the_length_of_the_solve_decides_the_recommendation() {
    let dir = scratch();
    Plan::default().save(dir.path());
    // MPI_PUT overtakes PNEIGHBOR at 75 products.
    for (products, best) in [("60", "PNEIGHBOR"), ("90", "MPI_PUT")] {
        assert_eq!(
            json(analyzer("report", dir.path()).args(["--products", products]))["runs"][0]["recommended"],
            best
        );
    }
    complaint(analyzer("report", dir.path()).arg("--products=0"), 2);
}

#[test]
fn the_answer_for_a_solve_keeps_its_interval_and_its_ties() {
    let (dir, mut plan) = (scratch(), Plan::default());
    plan.backends.push(("SHARED", 500e-6, 10e-6));
    plan.save(dir.path());
    let run = &json(analyzer("report", dir.path()).arg("--products=1000"))["runs"][0];
    // 10 µs a product, less 400 µs of set-up.
    let (solve, saving_s) = (&run["solve"], 9.6e-3);
    let [low, high] = ["low", "high"].map(|end| solve["saving_interval_s"][end].as_f64().unwrap());
    assert!(low < saving_s && saving_s < high && high - low < 0.1 * saving_s, "{solve}");
    assert_says(&run["answer"], &format!("({:.2} to {:.2} ms)", 1e3 * low, 1e3 * high));
    let other = if run["recommended"] == "SHARED" { "MPI_PUT" } else { "SHARED" };
    assert_eq!(solve["tied"], serde_json::json!([other]));
    assert_says(&run["answer"], &format!("{other} cannot be told apart"));

    let dir = scratch();
    plan.backends.retain(|backend| backend.0 != "PNEIGHBOR");
    plan.save(dir.path());
    let run = &json(analyzer("report", dir.path()).arg("--products=5"))["runs"][0];
    assert_eq!(run["recommended"], "P2P");
    assert_eq!(run["solve"]["tied"], serde_json::json!(["NEIGHBOR"]));
}

#[test]
fn a_verdict_says_how_far_it_reaches_and_more_launches_never_say_less() {
    let dir = scratch();
    let save = |launch: u32| {
        Plan { launch: format!("launch-{launch}"), ..Plan::default() }.save(dir.path())
    };
    for (launch, reach) in [(0, "one launch only"), (1, "these 2 launches only")] {
        save(launch);
        let few = report(dir.path());
        assert_eq!(items(&few["runs"]).len(), 1);
        assert_says(
            &few["answer"],
            "Use MPI_PUT: it pays off against P2P after about 40 products (",
        );
        assert_says(&few["answer"], reach);
    }

    (2..8).for_each(|launch| drop(save(launch)));
    let enough = report(dir.path());
    assert_says(&enough["answer"], "This rests on 8 launches");
    let put = named(&enough["runs"][0]["backends"], "MPI_PUT");
    assert_eq!(
        [&put["break_even"]["verdict"], &put["cold_break_even"]["verdict"]],
        ["after", "after"]
    );
    assert_near(&put["cold_break_even"]["n"], 60.0, 0.03);
}

#[test]
fn configurations_and_rank_counts_are_separate_runs_and_one_rank_has_no_winner() {
    let dir = scratch();
    Plan { ranks: 1, ..Plan::default() }.save(dir.path());
    Plan::default().save(dir.path());
    Plan { launch: "second".into(), ..Plan::default() }
        .save_with(dir.path(), |study, _| study.configuration.overlap = false);
    let report = report(dir.path());
    assert_eq!(items(&report["runs"]).len(), 3);
    let alone = named(&report["runs"], "stencil7:64, HLL on CPU, overlap");
    assert_eq!((&alone["ranks"], &alone["recommended"]), (&1.into(), &Value::Null));
    assert!(
        items(&alone["backends"])
            .iter()
            .all(|backend| backend["break_even"]["verdict"] == "unresolved")
    );
    assert_says(&report["answer"], "is 2 ranks of 1 thread");
    assert!(dir.path().join("report/scaling.svg").exists());
}

#[test]
fn a_backend_that_failed_on_any_rank_has_no_time_and_is_never_recommended() {
    let dir = scratch();
    Plan::default().save_with(dir.path(), |study, _| {
        if study.origin.rank == 1 {
            (study.backends[4].status, study.backends[4].reason) =
                (Status::Failed, Some("a wrong result".into()));
        }
    });
    let run = &report(dir.path())["runs"][0];
    let put = named(&run["backends"], "MPI_PUT");
    assert_eq!(
        [&put["status"], &put["reason"], &run["recommended"]],
        ["failed", "a wrong result", "PNEIGHBOR"]
    );
    assert!(put["product_s"].is_null());
    assert_says(&run["answer"], "MPI_PUT failed");
}

#[test]
fn formats_are_merged_over_ranks_and_their_conversion_is_judged() {
    let dir = scratch();
    for rank in 0..2 {
        let pace = 0.5 + 0.5 * f64::from(rank);
        let trial = |name: &str, convert_s: f64, product_s: f64| FormatTrial {
            name: name.into(),
            device: "cpu".into(),
            conversions_s: vec![1.5 * convert_s * pace, 0.5 * convert_s * pace],
            products_s: vec![product_s * pace; 10],
            bytes: 1000,
            product_bytes: 2_000_000,
            memory_bandwidth: Some(4e9),
            ..FormatTrial::default()
        };
        let refused = FormatTrial {
            name: "ELL".into(),
            device: "cpu".into(),
            status: Status::Unsupported,
            ..FormatTrial::default()
        };
        let formats = vec![trial("CSR", 1e-3, 2e-3), trial("AUTO", 13e-3, 1e-3), refused];
        Comparison { origin: Plan::default().origin(rank), formats, ..Comparison::default() }
            .save(dir.path())
            .unwrap();
    }
    let report = report(dir.path());
    assert_says(
        &report["answer"],
        "AUTO is the fastest format, at 1.00 ms a product: 2.00 times as fast as CSR",
    );
    let auto = named(&report["formats"][0]["formats"], "AUTO");
    assert_eq!([&auto["break_even"]["n"], &auto["bytes"]], [12, 2000]);
    assert_near(&auto["first_convert_s"], 19.5e-3, 1e-9);
    assert_near(&auto["bandwidth"]["share"], 0.5, 1e-9);
    assert!(named(&report["formats"][0]["formats"], "ELL")["product_s"].is_null());
}

#[test]
fn a_soak_is_reported_as_one_and_cannot_pass_a_diff() {
    let dir = scratch();
    let backends = Plan::default().backends[..2].to_vec();
    Plan { rounds: 0, backends, ..Plan::default() }
        .save_with(dir.path(), |study, _| study.cold.clear());
    assert_eq!(
        report(dir.path())["runs"][0]["answer"],
        "A soak times nothing. Every halo and result was intact with P2P and NEIGHBOR."
    );
    assert!(complaint(analyzer("diff", dir.path()).arg(dir.path()), 1).contains("not timed"));
}

#[test]
fn a_backend_with_the_higher_median_never_looks_best() {
    let dir = scratch();
    let backends = Plan::default().backends[..2].to_vec();
    // NEIGHBOR wins two rounds of three, and has the higher median.
    let blocks_s = [[1.0, 0.9], [2.0, 2.5], [3.0, 2.9]];
    Plan { rounds: 3, backends, ..Plan::default() }.save_with(dir.path(), |study, _| {
        for (round, blocks_s) in study.rounds.iter_mut().zip(blocks_s) {
            round.trials.iter_mut().zip(blocks_s).for_each(|(trial, time)| trial.products_s = time);
        }
    });
    let answer = report(dir.path())["runs"][0]["answer"].to_string();
    assert!(answer.contains("P2P looks best"), "{answer}");
}

#[test]
fn an_exchange_that_outlasts_the_product_hides_nothing() {
    let dir = scratch();
    Plan::default().save_with(dir.path(), |study, _| {
        study.rounds.iter_mut().for_each(|round| round.trials[0].exchanges_s *= 10.0);
    });
    let backends = &report(dir.path())["runs"][0]["backends"];
    assert!(named(backends, "P2P")["hidden_share"].is_null());
    assert_near(&named(backends, "NEIGHBOR")["hidden_share"], 0.5, 0.05);
}
