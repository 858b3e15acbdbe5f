//! Programs that are easy to count or to time wrongly, or that recording could harm.

use std::process::Command;

use profile_format::Ending;
use tempfile::TempDir;

use crate::launch::{Ended, Launch, scratch};
use crate::recorded::Recorded;
use crate::support::{
    MPI_RECORD, build, c_program, compiler, has_debians_open_mpi, launch, run_quietly, source,
};

fn shapes(launch: Launch, ranks: usize, arguments: &str) -> Launch {
    launch.ranks(ranks).arg(MPI_RECORD).arg(c_program("shapes")).words(arguments)
}

/// Each exchange's count and the sizes of its messages.
fn exchanges_of(folder: &TempDir) -> Vec<(u64, Vec<u64>)> {
    let exchanges = Recorded::within(folder).exchanges().into_iter();
    let mut shapes = Vec::from_iter(
        exchanges.map(|it| (it.count, it.messages.iter().map(|it| it.bytes).collect())),
    );
    shapes.sort();
    shapes
}

#[test]
fn repetitions_are_counted_however_the_requests_are_handled() {
    for (arguments, expected) in [
        ("fwdrev 100", vec![(100, vec![800, 80_000]), (100, vec![80_000, 800])]),
        ("bsend 1000", vec![(1000, vec![80_000; 2])]),
        ("lazysend 100", vec![(4000, vec![8000; 2])]),
        ("prepost 1000", vec![(1000, vec![8000; 2])]),
        ("freerecv 1000", vec![(1000, vec![8; 2])]),
    ] {
        let folder = scratch();
        run_quietly(shapes(launch(&folder), 2, arguments));
        assert_eq!(exchanges_of(&folder), expected, "{arguments}");
    }
}

#[test]
fn the_centre_of_an_open_grid_is_in_each_of_its_exchanges() {
    let folder = scratch();
    run_quietly(launch(&folder).ranks(9).arg(MPI_RECORD).arg(c_program("open_grid")).words("0 0"));
    assert_eq!(exchanges_of(&folder), [4000, 4000, 8000, 8000].map(|bytes| (300, vec![bytes; 6])));
}

/// The mean of the ranks' lines such as `rank 0: 51.0% in MPI by its own timer`.
fn own_share(ended: &Ended) -> f64 {
    let percent = |line: &str| line.split([' ', '%']).nth(2)?.parse::<f64>().ok();
    let all = Vec::from_iter(ended.stdout.lines().filter_map(percent));
    all.iter().sum::<f64>() / all.len() as f64 / 100.0
}

#[test]
fn the_share_of_communication_is_the_programs_own() {
    let mut cases = vec![(2, "spin 300"), (2, "sleeppoll 300"), (2, "longjmp 600")];
    // Unrecorded too, MPICH 4.0 hangs when a lone rank sends to a thread of its own.
    if has_debians_open_mpi() {
        cases.push((1, "t_listener 500"));
    }
    for (ranks, arguments) in cases {
        let folder = scratch();
        let ended = shapes(launch(&folder), ranks, arguments).run().succeeds();
        let Some(run) = Recorded::within(&folder).report() else { return };
        let (share, own) = (&run["breakdown"][0]["mean"]["communication_share"], own_share(&ended));
        assert!(
            (share.as_f64().unwrap() - own).abs() < 0.06,
            "{arguments}: {share}, and {own} by its timer"
        );
    }
}

#[test]
fn a_crash_keeps_what_ran() {
    let folder = scratch();
    assert_ne!(shapes(launch(&folder), 2, "segv 300").run().code, Some(0));
    let recorded = Recorded::within(&folder);
    assert_eq!(recorded.profiles[1].ending, Ending::Signal { name: "SIGSEGV".into() });
    assert_eq!(recorded.traffic()[&(1, 0)].0, 300);
}

#[test]
fn a_timeline_stops_at_its_bound_on_disk() {
    let folder = scratch();
    let launch = launch(&folder).env("TRACE", "trace").env("TRACE_DISK", "1M");
    assert!(shapes(launch, 1, "plain 100000 8").run().succeeds().stderr.contains("TRACE_DISK"));
    let recorded = Recorded::within(&folder);
    assert!(recorded.timeline(0).bytes() <= 1 << 20);
    assert_eq!(recorded.visits(0)["MPI_Waitall"], 100_000);
}

#[test]
fn a_truncated_message_ends_the_program_as_it_does_unrecorded() {
    let folder = scratch();
    let plain = launch(&folder).ranks(2).arg(c_program("truncated")).run();
    let recorded = launch(&folder).ranks(2).arg(MPI_RECORD).arg(c_program("truncated")).run();
    let outcome = |ended: &Ended| (ended.code == Some(0), ended.stdout.contains("went on"));
    assert_eq!(outcome(&recorded), outcome(&plain));
}

#[test]
fn a_program_that_asks_the_loader_does_not_find_us() {
    let (folder, program) = (scratch(), build("find_mpi", "cc", "@tests/programs/find_mpi.c -ldl"));
    let asked = |question| {
        launch(&folder).arg(MPI_RECORD).arg(&program).arg(question).run().succeeds().stdout
    };
    assert_eq!(asked("probe"), "MPI is absent\n");
    assert_eq!(asked("reopen"), "MPI_Init is in libmpi.so.40\n");
}

#[test]
fn we_bring_no_library_but_the_c_library() {
    let table = String::from_utf8(
        Command::new("readelf").args(["-d", MPI_RECORD]).output().unwrap().stdout,
    )
    .unwrap();
    let needed = Vec::from_iter(table.lines().filter(|line| line.contains("NEEDED")));
    let is_glibc = |line: &&str| {
        ["libc.", "ld-linux", "libm.", "libdl.", "libpthread."].iter().any(|it| line.contains(it))
    };
    assert!(!needed.is_empty() && needed.iter().all(is_glibc), "{needed:?}");
}

#[test]
fn a_library_with_stand_ins_for_mpi_keeps_them() {
    if !has_debians_open_mpi() {
        return;
    }
    build(
        "libparallel_sum.so",
        &compiler("mpifort"),
        "-shared -fPIC @tests/programs/parallel_sum.f90",
    );
    let library =
        build("libseq_mumps.so", "cc", "-shared -fPIC @tests/programs/seq_mumps.c -ldmumps_seq");
    for order in ["parallel_sum seq_mumps", "seq_mumps parallel_sum"] {
        let folder = scratch();
        for name in ["libparallel_sum.so", "libseq_mumps.so"] {
            std::fs::copy(library.with_file_name(name), folder.path().join(name)).unwrap();
        }
        let python = launch(&folder).ranks(2).arg(MPI_RECORD).arg("/usr/bin/python3");
        let stdout = run_quietly(python.arg(source("seq_mumps.py")).words(order)).stdout;
        assert_eq!(
            stdout.matches("parallel sum 3").count() + stdout.matches("serial solve 4.0").count(),
            4,
            "{stdout}"
        );
        assert_eq!(Recorded::whole(&folder, 2).visits(0)["MPI_Allreduce"], 1);
    }
}
