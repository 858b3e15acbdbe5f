//! `plan` against real launches, and the calibration that forecasts rest on.

use std::fs;
use std::path::{Path, PathBuf};

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use profile_format::calibration::Route;
use profile_format::plan::Plan;
use profile_format::study::Study;
use serde_json::{Value, json};
use spmv_core::{Backend, Cpu, CpuFormat, HaloPlan, Matrix, Operator, Partition};

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, on_ranks, scratch, workspace};

#[track_caller]
fn assert_planned(world: &SimpleCommunicator, launched: &Matrix, plan: &HaloPlan, case: &str) {
    let rank = world.rank() as usize;
    let sends = plan.receives.iter().enumerate().filter_map(|(to, receives)| {
        let &(_, values) = receives.iter().find(|&&(from, _)| from as usize == rank)?;
        Some((to, 8 * u64::from(values)))
    });
    let operator = Operator::on_cpu(launched, &Cpu::new(1).unwrap(), CpuFormat::Csr).unwrap();
    assert_eq!(operator.traffic(), sends.collect(), "{case}");
    assert_eq!(plan.entries[rank], launched.local_entries() as u64, "{case}");
    assert_eq!(plan.partition, launched.partition_name(), "{case}");
}

/// Files that each split in a way of their own. Every rank writes the same.
fn awkward_files(folder: &Path) -> Vec<PathBuf> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut market = |symmetry, rows: u32, cols: u32, entries| {
        // The first rows are full of repeats.
        let line = |_| {
            let row = 1 + (f64::from(rows) * random.f64().powi(4)) as u32;
            format!("{row} {}\n", random.u32(1..=if symmetry == "general" { cols } else { row }))
        };
        let lines = String::from_iter((0..entries).map(line));
        let path = folder.join(format!("{rows}x{cols}.mtx"));
        let header = format!("%%MatrixMarket matrix coordinate pattern {symmetry}");
        fs::write(&path, format!("{header}\n{rows} {cols} {entries}\n{lines}")).unwrap();
        path
    };
    let mut files = vec![
        market("symmetric", 60, 60, 900),
        market("general", 90, 31, 700),
        market("general", 17, 200, 300),
        market("general", 2, 2, 3),
        // Its rows outnumber the bins that balance them.
        market("general", 70_001, 70_001, 3000),
    ];
    let text = Matrix::read(&SimpleCommunicator::self_comm(), &files[4], Partition::Block).unwrap();
    text.save_binary(&folder.join("binary")).unwrap();
    files.push(folder.join("binary"));
    let samples = ["version-1.bin", "libraries/hypre3.00000"];
    files.extend(samples.map(|name| workspace().join("tests/matrices").join(name)));
    files
}

on_ranks!(a_plan_equals_the_launch, [3, 5].into_iter(), Launch::new(), |world| {
    let (alone, ranks, folder) =
        (SimpleCommunicator::self_comm(), world.size() as usize, scratch());
    let files = awkward_files(folder.path());
    for &partition in Partition::ALL.iter() {
        for name in ["mesh:6", "powerlaw:500"] {
            let load = |ranks| Matrix::generate(ranks, &name.parse().unwrap(), partition).unwrap();
            let plan = HaloPlan::new(&load(&alone), partition, ranks).unwrap();
            assert_planned(world, &load(world), &plan, &format!("{name}, {partition}"));
        }
        for path in &files {
            let load = |ranks| Matrix::read(ranks, path, partition).unwrap();
            let plan = HaloPlan::new(&load(&alone), partition, ranks).unwrap();
            assert_planned(world, &load(world), &plan, &format!("{path:?}, {partition}"));
        }
    }
    for path in &files[..3] {
        let load = |ranks| Matrix::read(ranks, path, Partition::Block).unwrap();
        let (whole, parts) = (load(&alone), folder.path().join("parts"));
        let lines = (0..whole.rows() as usize).map(|row| format!("{}\n", row * row % ranks));
        fs::write(&parts, String::from_iter(lines)).unwrap();
        let plan = HaloPlan::of_partition_file(&whole, &parts, ranks).unwrap();
        let launched = load(world).with_partition_file(&parts).unwrap();
        assert_planned(world, &launched, &plan, &format!("{path:?}, by file"));
    }
});

fn plan(flags: &str) -> Launch {
    Launch::new().arg(SPMV_BENCH).arg("plan").words(flags)
}

#[test]
fn slabs_of_a_grid_exchange_their_faces() {
    let plans = &plan("--dim 8 --ranks 2,1 --ranks-per-node 1 --json").run().json()["plans"];
    let keys = ["ranks", "nodes", "messages", "bytes", "most_neighbours", "on_node_bytes"];
    let row = |place: usize| Value::from_iter(keys.map(|key| plans[place][key].clone()));
    assert_eq!([row(0), row(1)], [json!([2, 2, 2, 2 * 64 * 8, 1, 0]), json!([1, 1, 0, 0, 0, 0])]);
}

#[test]
fn what_cannot_be_planned_is_refused() {
    plan("--dim 4 --ranks 8,0").run().fails(2, "--ranks");
    plan("--dim 4 --ranks 2 --out /dev/null/results").run().fails(1, "cannot write the plan");
    Launch::bench(2, "plan --dim 4 --ranks 8").run().fails(2, "without a launcher");
}

#[test]
fn a_study_on_one_node_forecasts_that_node_and_names_the_run_that_it_lacks() {
    let folder = scratch();
    let matrix = "--dim 12 --partition graph --out .";
    Launch::bench(2, "--threads 1 --rounds 2 --times 5")
        .words(matrix)
        .within(&folder)
        .run()
        .succeeds();
    plan("--ranks 2,4,64 --ranks-per-node 4").words(matrix).within(&folder).run().succeeds();

    let studies = documents::<Study>(&folder);
    let sent = studies.iter().flat_map(|it| &it.share.sends).map(|send| send.bytes);
    assert_eq!(documents::<Plan>(&folder)[0].halos[0].summary(1).bytes, sent.sum::<u64>());
    let calibration = studies[0].conditions.calibration.as_ref().unwrap();
    assert_eq!(studies[1].conditions.calibration, None);
    assert!(calibration.compute.is_sorted_by(|a, b| a.0 > b.0) && calibration.compute.len() == 3);
    let routes = calibration.messages.iter().map(|it| (it.backend.as_str(), it.route));
    assert!(routes.eq(Backend::ALL.iter().map(|it| (it.name(), Route::WithinNode))));

    let Some(report) = analyzer("report . --json") else { return };
    let forecasts = &report.within(&folder).run().json()["forecasts"];
    assert!(forecasts[1]["product_s"].as_f64().unwrap() > 0.0, "{forecasts:#}");
    assert!(forecasts[2]["product_s"].is_null(), "{forecasts:#}");
    assert!(forecasts[2]["reason"].as_str().unwrap().contains("--ranks 8,12 --ranks-per-node 4"));
}

#[test]
fn a_gpu_is_calibrated_too_but_an_emulated_one_forecasts_nothing() {
    let folder = scratch();
    let flags = "--dim 8 --out . --gpu=TRUE --rounds 1 --times 1 --backends P2P --calibrate=TRUE";
    let study = Launch::new().emulated_gpu().ranks(2).arg(SPMV_BENCH).words(flags);
    study.within(&folder).run().succeeds();
    let calibration = documents::<Study>(&folder).remove(0).conditions.calibration;
    assert!(calibration.is_some_and(|it| it.compute.len() == 1 && it.messages.len() == 1));

    plan("--dim 8 --out . --ranks 2").within(&folder).run().succeeds();
    let Some(report) = analyzer("report . --json") else { return };
    let forecast = &report.within(&folder).run().json()["forecasts"][0];
    assert!(forecast["reason"].as_str().unwrap().contains("emulated"), "{forecast:#}");
}
