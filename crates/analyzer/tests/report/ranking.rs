//! The ranking of a matrix's configurations.

use profile_format::Document;
use profile_format::conditions::{Conditions, CpuWait};
use profile_format::study::Study;
use serde_json::json;

use crate::made_up::Plan;
use crate::*;

/// Launches whose compute differs by up to 4%. Under MPI_PUT a product takes 10 µs more than that.
fn launch(dir: &Path, format: &str, compute_s: f64, launches: u32, edit: impl Fn(&mut Conditions)) {
    for number in 0..launches {
        let compute_s = compute_s * (1.0 + 0.01 * (f64::from(number % 5) - 2.0));
        let launch = format!("{format}-{compute_s}-{number}");
        let plan = Plan { launch, compute_s, rounds: 10, ..Plan::default() };
        let folder = plan.save_with(dir, |study, _| {
            study.configuration.format = format.into();
            let words = ["spmv-bench", "--out", "r", "--matrix", "a b.mtx", "--rounds=10"];
            study.environment.command_line = words.map(String::from).into();
        });
        let mut study = Study::load(&folder.join("rank-00001.study.json")).unwrap();
        edit(&mut study.conditions);
        study.save(&folder).unwrap();
    }
}

fn column(report: &Value, key: &str) -> Value {
    items(&report["rankings"][0]["configurations"]).iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_fastest_leads_and_neither_screening_nor_busy_launches_compete() {
    let dir = scratch();
    launch(dir.path(), "CSR", 190e-6, 6, |_| {});
    launch(dir.path(), "AUTO", 90e-6, 6, |_| {});
    launch(dir.path(), "HLL", 91e-6, 6, |_| {});
    launch(dir.path(), "AUTO", 50e-6, 4, |it| it.is_screening = true);
    launch(dir.path(), "ELL", 80e-6, 1, |it| it.is_screening = true);
    launch(dir.path(), "COO", 20e-6, 1, |it| {
        it.cpu_wait = Some(CpuWait { elapsed_s: 2.0, waited_s: 1.0 })
    });
    std::fs::write(dir.path().join("tune.json"), "{}").unwrap();
    let report = report(dir.path());
    assert_eq!(column(&report, "format"), json!(["AUTO", "HLL", "CSR", "ELL", "COO"]));
    assert_eq!(
        column(&report, "standing"),
        json!(["fastest", "tied", "slower", "screened", "busy"])
    );
    assert_near(&column(&report, "time_s")[0], 100e-6, 0.01);
    assert_near(&column(&report, "times_best")[2], 2.0, 0.01);
    assert_eq!(report["damage"], json!([]));
    assert_eq!(
        report["rankings"][0]["command"],
        "mpirun -np 2 spmv-bench --matrix 'a b.mtx' --backends=MPI_PUT"
    );
    assert_says(&report["rankings"][0]["options"], "format=AUTO,threads=1,");

    let winner = &report["runs"][column(&report, "run")[0].as_u64().unwrap() as usize];
    assert_eq!(named(&winner["backends"], "MPI_PUT")["product_s"], column(&report, "time_s")[0]);
    assert_says(&report["answer"], "is 2 ranks of 1 thread, AUTO, MPI_PUT: a product takes");
    assert_says(&report["answer"], "cannot be told apart from 2 ranks of 1 thread, HLL");
    assert!(
        ["ranking.svg", "ranking.csv"].iter().all(|it| dir.path().join("report").join(it).exists())
    );
}

#[test]
fn the_only_run_that_had_its_cores_is_not_called_the_fastest() {
    let dir = scratch();
    let wait = CpuWait { elapsed_s: 2.0, waited_s: 1.0 };
    launch(dir.path(), "CSR", 190e-6, 1, |it| it.is_screening = true);
    launch(dir.path(), "AUTO", 90e-6, 1, |it| it.cpu_wait = Some(wait));
    let report = report(dir.path());
    assert_eq!(column(&report, "standing"), json!(["unchecked", "busy"]));
    let answer = &report["answer"];
    assert_says(answer, "cannot be ranked");
    assert_says(answer, "one launch only");
}

#[test]
fn single_launches_are_ordered_but_not_told_apart_and_a_solve_counts_conversion() {
    let dir = scratch();
    launch(dir.path(), "AUTO", 90e-6, 1, |it| it.preparation_s = Some(0.2));
    launch(dir.path(), "CSR", 190e-6, 1, |it| it.preparation_s = Some(0.01));
    let products = report(dir.path());
    assert_eq!(column(&products, "standing"), json!(["fastest", "unchecked"]));
    assert_says(&products["answer"], "it takes 4 of each configuration");

    let solve = || json(analyzer("report", dir.path()).arg("--products=1000"));
    assert_eq!(column(&solve(), "format"), json!(["CSR", "AUTO"]));
    assert_near(&column(&solve(), "time_s")[0], 0.01 + 500e-6 + 1000.0 * 196.2e-6, 0.01);
    launch(dir.path(), "HLL", 150e-6, 1, |_| {});
    assert_says(&solve()["answer"], "Partitioning and conversion are left out");
}
