//! Damage is named, and the rest is still reported.

use std::fs;

use crate::made_up::Plan;
use crate::*;

/// The report on a launch of four ranks whose folder `harm` has been at.
fn harmed(harm: impl FnOnce(&Path)) -> Value {
    let dir = scratch();
    harm(&Plan { ranks: 4, ..Plan::default() }.save(dir.path()));
    let report = report(dir.path());
    assert_eq!(report["runs"][0]["recommended"], "MPI_PUT");
    report
}

fn rewrite(file: &Path, change: impl FnOnce(String) -> String) {
    fs::write(file, change(fs::read_to_string(file).unwrap())).unwrap();
}

#[test]
fn a_missing_rank() {
    let report = harmed(|launch| fs::remove_file(launch.join("rank-00001.study.json")).unwrap());
    assert_eq!([&report["complete"], &report["runs"][0]["complete"]], [false, false]);
    assert_says(&report["damage"][0]["cause"], "the study file is missing for rank 1, of 4 ranks");
    assert_says(&report["answer"], "incomplete");
}

#[test]
fn a_file_that_cannot_be_read() {
    type Change = fn(String) -> String;
    let cases: [(Change, &str); 5] = [
        (|text| text[..text.len() / 2].to_owned(), "cut off"),
        (|text| text.replace("\"version\":2", "\"version\":9"), "version 9 is newer"),
        (|_| "[1, 2]".to_owned(), "not a Haloscope profile file"),
        (|text| text.replace("\"parent\":0", "\"parent\":900"), "does not exist"),
        (|text| text.replace("\"rank\":2", "\"rank\":77"), "rank 77 of 4"),
    ];
    for (change, cause) in cases {
        let report = harmed(|launch| rewrite(&launch.join("rank-00002.profile.json"), change));
        let damage = find(&report["damage"], "kind", "unreadable");
        assert_says(&damage["path"], "rank-00002.profile.json");
        assert_says(&damage["cause"], cause);
        assert_eq!(report["runs"][0]["complete"], false);
    }
}

#[test]
fn strays_and_copies_are_named_and_cost_nothing() {
    let report = harmed(|launch| {
        for name in ["notes.txt", ".tmpAbC123", "default.filt", "../launch.log", "../../sweep.json"]
        {
            fs::write(launch.join(name), "?").unwrap();
        }
        fs::copy(launch.join("rank-00000.profile.json"), launch.join("z.profile.json")).unwrap();
        stdout(&mut analyzer("report", &launch.join("../..")));
    });
    assert_eq!(items(&report["damage"]).len(), 2, "{}", report["damage"]);
    assert_says(&report["damage"][0]["cause"], "counted once");
    assert_says(&report["damage"][1]["path"], "notes.txt");
    assert_eq!(named(&report["runs"][0]["regions"], "spmv::product")["visits"], 20_000);
    assert_eq!(report["complete"], true);
}

#[test]
fn mixed_launches_are_told_apart() {
    let (dir, elsewhere) = (scratch(), scratch());
    let other = Plan { launch: "second".into(), ..Plan::default() }.save(elsewhere.path());
    let file = "rank-00001.study.json";
    fs::copy(other.join(file), Plan::default().save(dir.path()).join(file)).unwrap();
    let report = report(dir.path());
    assert_says(&find(&report["damage"], "kind", "mixed_launches")["cause"], "first and second");
    assert_eq!(report["runs"][0]["complete"], false);
}

#[test]
fn a_killed_launch_keeps_the_rounds_that_every_rank_saved() {
    for saved in [12, 0] {
        let dir = scratch();
        Plan::default().save_with(dir.path(), |study, _| {
            study.complete = false;
            study.rounds.truncate(saved + study.origin.rank as usize);
        });
        let report = report(dir.path());
        assert_eq!(
            (&report["runs"][0]["rounds"], &report["runs"][0]["complete"]),
            (&saved.into(), &false.into())
        );
        assert_says(&report["answer"], if saved > 0 { "Use MPI_PUT" } else { "No verdict" });
        assert_says(&report["damage"][0]["cause"], "stopped early on ranks 0-1");
    }
}

#[test]
fn a_folder_without_results_says_what_was_looked_for() {
    let dir = scratch();
    let said = complaint(&mut analyzer("report", dir.path()), 1);
    assert!(["study.json", "run.out", "*.cubex"].iter().all(|name| said.contains(name)), "{said}");
    assert!(complaint(&mut analyzer("report", &dir.path().join("absent")), 1).contains("absent"));
}

#[test]
fn the_answer_is_printed_even_if_the_report_cannot_be_written() {
    let dir = scratch();
    let file = Plan::default().save(dir.path()).join("rank-00000.study.json");
    let output =
        analyzer("report", dir.path()).arg("--out").arg(file).assert().code(1).get_output().clone();
    assert!(output.stdout.starts_with(b"Use MPI_PUT"));
    assert!(String::from_utf8(output.stderr).unwrap().contains("--out"));
}

#[test]
fn a_timeline_that_is_missing_or_damaged() {
    type Harm = fn(&Path) -> std::io::Result<()>;
    let cases: [(Harm, &str); 2] = [
        (|file| fs::remove_file(file), "missing for rank 1"),
        (|file| fs::write(file, "?"), "not a Haloscope timeline"),
    ];
    for (harm, cause) in cases {
        let (dir, plan) = (scratch(), Plan::default());
        let launch = plan.save(dir.path());
        crate::waiting::save_timelines(&plan, &launch, "halo::wait", 0, 0);
        harm(&launch.join("rank-00001.timeline")).unwrap();
        let report = report(dir.path());
        assert_says(&report["damage"][0]["cause"], cause);
        assert_eq!(report["runs"][0]["complete"], false);
    }
}

#[test]
fn an_export_among_the_results_is_not_counted_again() {
    let report = harmed(|launch| {
        drop(stdout(
            analyzer("export", launch)
                .args(["--format=cube", "--out"])
                .arg(launch.join("../exports")),
        ))
    });
    assert_eq!((items(&report["runs"]).len(), items(&report["damage"]).len()), (1, 0));
}

#[test]
fn times_and_counts_that_make_no_sense_still_give_a_report() {
    for (time, count) in [(0.0, 0), (0.0, 1), (-1.0, 1), (1e-300, u32::MAX), (1e308, 1)] {
        let dir = scratch();
        for ranks in [2, 3] {
            Plan { ranks, rounds: 8, ..Plan::default() }.save_with(dir.path(), |study, profile| {
                (study.schedule.block_products, study.schedule.block_exchanges) = (count, count);
                for trial in study
                    .rounds
                    .iter_mut()
                    .flat_map(|round| &mut round.trials)
                    .step_by(ranks as usize - 1)
                {
                    (trial.open_s, trial.products_s, trial.exchanges_s) = (time, time, time);
                }
                for path in &mut profile.locations[0].paths {
                    (path.visits, path.inclusive_s, path.exclusive_s) = (count.into(), time, time);
                }
            });
        }
        let mut command = analyzer("report", dir.path());
        assert_eq!(
            items(&json(command.timeout(std::time::Duration::from_secs(60)))["runs"]).len(),
            2
        );
    }
}
