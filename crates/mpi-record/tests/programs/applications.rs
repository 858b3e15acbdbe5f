//! Programs that Debian packages, and one on its PETSc. Each gives the results that it gives
//! unrecorded, and the traffic that another witness counts.

use std::collections::BTreeSet;
use std::fs;

use tempfile::TempDir;

use crate::launch::{Ended, Launch, scratch};
use crate::recorded::{Recorded, Traffic, add};
use crate::support::{MPI_RECORD, has_debians_open_mpi, launch, run_quietly, source};

const MONITORING: &str = "--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 \
    --mca pml_monitoring_filename monitored";

/// Runs `program` without and with a timeline. `results` picks from a run what must not change.
fn record(
    ranks: usize,
    program: impl Fn(Launch, &TempDir) -> Launch,
    results: impl Fn(&Ended, &TempDir) -> Vec<String>,
) -> (Recorded, Ended, TempDir) {
    let (plain_folder, folder) = (scratch(), scratch());
    let start = |folder| launch(folder).env("OMP_NUM_THREADS", "1").ranks(ranks).words(MONITORING);
    let plain = program(start(&plain_folder), &plain_folder).run().succeeds();
    let ended = run_quietly(program(start(&folder).env("TRACE", "trace").arg(MPI_RECORD), &folder));
    let expected = results(&plain, &plain_folder);
    assert!(!expected.is_empty(), "{}", plain.stdout);
    assert_eq!(results(&ended, &folder), expected);
    let recorded = Recorded::whole(&folder, ranks);
    recorded.assert_timelines_agree();
    recorded.assert_analyzer_agrees();
    (recorded, ended, folder)
}

/// Open MPI's lines about the program's own messages: `E`, from, to, `N bytes`, `N msgs sent`.
fn assert_traffic_is_open_mpis(recorded: &Recorded, folder: &TempDir) {
    let mut monitored = Traffic::new();
    for rank in 0..recorded.profiles.len() {
        let text =
            fs::read_to_string(folder.path().join(format!("monitored.{rank}.prof"))).unwrap();
        for line in text.lines().filter(|line| line.starts_with("E\t")) {
            let numbers = Vec::<u64>::from_iter(line.split_whitespace().flat_map(str::parse));
            add(&mut monitored, (numbers[0] as u32, numbers[1] as u32), numbers[3], numbers[2]);
        }
    }
    assert!(!monitored.is_empty());
    assert_eq!(recorded.traffic(), monitored);
}

fn lines(text: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    text.lines().filter(|line| is_wanted(line)).map(String::from).collect()
}

#[test]
fn lammps() {
    if !has_debians_open_mpi() {
        return;
    }
    let is_thermo = |line: &str| {
        line.split_whitespace().filter(|it| it.parse::<f64>().is_ok()).count() == 6
            && !line.contains('(')
    };
    let (recorded, _, folder) = record(
        4,
        |launch, _| launch.words("lmp -in").arg(source("melt.in")),
        |ended, _| lines(&ended.stdout, is_thermo),
    );
    assert_traffic_is_open_mpis(&recorded, &folder);
    // Of 100 steps, five rebuild the ghosts and do not update them. The grid has two split axes.
    let is_update = |function: &str| function == "LAMMPS_NS::CommBrick::forward_comm";
    let mut updates = recorded.exchanges();
    updates.retain(|it| it.call_sites[0].function.as_deref().is_some_and(is_update));
    // Where sizes creep apart differently from rank to rank, a few repetitions fall to the rest.
    let messages: u64 = updates.iter().map(|it| it.count * it.messages.len() as u64).sum();
    assert!((90 * 4 * 4..=95 * 4 * 4).contains(&messages), "{messages}");
}

#[test]
fn hpcc() {
    if !has_debians_open_mpi() {
        return;
    }
    let program = |launch: Launch, folder: &TempDir| {
        fs::copy(source("hpccinf.txt"), folder.path().join("hpccinf.txt")).unwrap();
        launch.arg("hpcc")
    };
    let is_result = |line: &str| {
        ["Success=", "HPL_RnormI=", "HPL_Xnorm1=", "PTRANS_residual=", "MPIRandomAccess_Errors="]
            .iter()
            .any(|key| line.starts_with(key))
    };
    let output = |folder: &TempDir| fs::read_to_string(folder.path().join("hpccoutf.txt")).unwrap();
    let (recorded, _, folder) = record(2, program, |_, folder| lines(&output(folder), is_result));
    assert!(output(&folder).contains("Success=1"));
    assert_traffic_is_open_mpis(&recorded, &folder);
}

#[test]
fn mumps() {
    if !has_debians_open_mpi() {
        return;
    }
    let script = "/usr/lib/mumps/dsimpletest < /usr/lib/mumps/input_simpletest_real";
    let (recorded, _, folder) = record(
        2,
        |launch, _| launch.words("sh -c").arg(script),
        |ended, _| lines(&ended.stdout, |line| line.contains("Solution is")),
    );
    assert_traffic_is_open_mpis(&recorded, &folder);
}

#[test]
fn mpi4py() {
    if !has_debians_open_mpi() {
        return;
    }
    let without_time = |line: &str| line.split_once('=').unwrap().0.to_owned();
    let (recorded, _, folder) = record(
        3,
        |launch, _| launch.words("/usr/bin/python3 -m mpi4py.bench ringtest -n 1000 -l 10"),
        |ended, _| ended.stdout.lines().map(without_time).collect(),
    );
    assert_traffic_is_open_mpis(&recorded, &folder);
    assert_eq!(recorded.traffic()[&(2, 0)], (10, 10_000));
}

/// Open MPI's monitoring leaves out persistent sends, so PETSc's own log is the witness.
#[test]
fn petsc() {
    if !has_debians_open_mpi() {
        return;
    }
    let program = crate::libraries::petsc_program();
    let (recorded, ended, _folder) = record(
        8,
        |launch, _| launch.arg(&program).words("-ksp_max_it 10 -log_view"),
        |ended, _| lines(&ended.stdout, |line| line.contains("iterations, norm")),
    );
    let logged = ["MPI Msg Count:", "MPI Msg Len (bytes):"].map(|label| {
        let line = ended.stdout.lines().find(|line| line.starts_with(label)).unwrap();
        line.split_whitespace().last().unwrap().parse::<f64>().unwrap()
    });
    let totals = recorded.traffic().into_values();
    let (messages, bytes) = totals.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    // The log has four digits, and lacks the ring of empty messages with which it times MPI.
    let rounded = |total: u64| format!("{:.3e}", total as f64).parse::<f64>().unwrap();
    assert_eq!([messages - 8, bytes].map(rounded), logged);

    // Each of the 2 × 2 × 2 boxes sends three faces of doubles in each product.
    let sides = |rank: u32| [0, 1, 2].map(|axis| [9, 10, 11][axis] - u64::from(rank >> axis & 1));
    let face = |rank, axis: usize| sides(rank).iter().product::<u64>() / sides(rank)[axis];
    let faces = (0..8)
        .flat_map(|rank| [0, 1, 2].map(|axis| (rank, rank ^ 1 << axis, 8 * face(rank, axis))));
    let [halo] = &recorded.exchanges()[..] else { panic!("the solve has one exchange") };
    let messages = halo.messages.iter().map(|it| (it.from, it.to, it.bytes));
    assert_eq!((halo.count, BTreeSet::from_iter(messages)), (10, faces.collect()));
}
