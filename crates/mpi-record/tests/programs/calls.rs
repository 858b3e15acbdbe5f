//! Every kind of call, against the account that the program keeps itself.

use std::collections::BTreeMap;
use std::fs;

use profile_format::warning::Cause;

use crate::launch::scratch;
use crate::recorded::{Recorded, Traffic, add};
use crate::support::{MPI_RECORD, c_program, launch, run_quietly, situation};

#[test]
fn every_call_counts_once_at_its_line_with_its_bytes() {
    let folder = scratch();
    let launch = launch(&folder).env("TRACE", "trace").ranks(3);
    run_quietly(launch.arg(MPI_RECORD).arg(c_program("every_call")));
    let (recorded, mut traffic) = (Recorded::whole(&folder, 3), Traffic::new());
    for rank in 0..3 {
        let (mut calls, mut sizes) = (BTreeMap::new(), BTreeMap::new());
        for line in
            fs::read_to_string(folder.path().join(format!("ledger-{rank}"))).unwrap().lines()
        {
            let (kind, rest) = line.split_once(' ').unwrap();
            let numbers = rest.split(' ').flat_map(str::parse).collect::<Vec<u64>>();
            if let ("move", &[from, to, bytes]) = (kind, &numbers[..]) {
                add(&mut traffic, (from as u32, to as u32), 1, bytes);
                *sizes.entry(bytes.checked_ilog2().map_or(0, |log| 1 << log)).or_insert(0) += 1;
            } else {
                *calls.entry(rest.to_owned()).or_insert(0) += 1;
            }
        }
        let mut sites = BTreeMap::new();
        for site in &recorded.mpi(rank).call_sites {
            assert!(site.file.as_ref().unwrap().ends_with("every_call.c"), "{site:?}");
            let (function, line) = (site.function.as_ref().unwrap(), site.line.unwrap());
            if function != "main" {
                *sites.entry(format!("{} {function} {line}", site.call)).or_insert(0) +=
                    site.visits;
            }
        }
        assert_eq!(sites, calls);
        let bins =
            recorded.mpi(rank).sizes.iter().map(|bin| (bin.least_bytes, bin.volume.messages));
        assert_eq!(BTreeMap::from_iter(bins), sizes);
    }
    assert_eq!(recorded.traffic(), traffic);

    // The ints that ranks 0, 1 and 2 give and get.
    for (call, expected) in [
        ("MPI_Allreduce", [(5, 5); 3]),
        ("MPI_Bcast", [(0, 4), (4, 0), (0, 0)]),
        ("MPI_Gatherv", [(1, 0), (2, 6), (3, 0)]),
        ("MPI_Scatter", [(0, 2), (6, 2), (0, 2)]),
        ("MPI_Allgather", [(2, 6); 3]),
        ("MPI_Alltoallv", [(6, 3), (6, 6), (6, 9)]),
        ("MPI_Reduce_scatter", [(6, 1), (6, 2), (6, 3)]),
        ("MPI_File_write_at_all", [(25, 0); 3]),
        ("MPI_File_read_at", [(0, 25); 3]),
    ] {
        let sites = [0, 1, 2].map(|rank| recorded.sites(rank, call)[0]);
        assert_eq!(sites.map(|it| (it.sent_bytes / 4, it.received_bytes / 4)), expected, "{call}");
    }
    recorded.assert_timelines_agree();
    recorded.assert_analyzer_agrees();
}

/// MPICH has these functions, and on Open MPI the ordinary ones stand in for them.
#[test]
fn large_count_forms_count_under_the_ordinary_names() {
    let folder = scratch();
    run_quietly(launch(&folder).ranks(2).arg(MPI_RECORD).arg(c_program("large_counts")));
    let recorded = Recorded::whole(&folder, 2);
    for (call, ints) in [
        ("MPI_Gatherv", (2, 3)),
        ("MPI_Ialltoallv", (3, 4)),
        ("MPI_Neighbor_alltoallv", (2, 2)),
        ("MPI_Reduce_scatter", (3, 2)),
        ("MPI_Bcast", (2, 0)),
    ] {
        let [site] = recorded.sites(1, call)[..] else { panic!("{call} has one call site") };
        assert_eq!(
            (site.visits, (site.sent_bytes / 4, site.received_bytes / 4)),
            (1, ints),
            "{call}"
        );
    }
}

#[test]
fn threads_that_call_at_once_lose_nothing() {
    let folder = scratch();
    let launch = launch(&folder).env("TRACE", "trace").ranks(2).words("--bind-to none");
    run_quietly(launch.arg(MPI_RECORD).arg(c_program("threads")));
    let recorded = Recorded::whole(&folder, 2);
    let each_way = (2000, 500 * 4 * (1 + 2 + 3 + 4));
    assert_eq!(recorded.traffic(), [((0, 1), each_way), ((1, 0), each_way)].into());
    let visits = recorded.visits(1);
    assert_eq!(["MPI_Irecv", "MPI_Isend", "MPI_Waitall"].map(|call| visits[call]), [2000; 3]);
    recorded.assert_timelines_agree();
    recorded.assert_analyzer_agrees();
}

#[test]
fn a_call_from_the_programs_callback_lies_inside_the_call_that_ran_it() {
    let folder = scratch();
    run_quietly(situation(launch(&folder), "callback"));
    let visits = Recorded::whole(&folder, 1).visits(0);
    assert_eq!((visits["MPI_Barrier"], visits["MPI_Comm_free/MPI_Barrier"]), (3, 1));
}

#[test]
fn a_filter_takes_calls_out_and_leaves_their_traffic() {
    let folder = scratch();
    fs::write(folder.path().join("f.filt"), "SCOREP_REGION_NAMES_BEGIN EXCLUDE MPI_I*").unwrap();
    let launch = launch(&folder).env("TRACE", "trace").env("TRACE_FILTER", "f.filt").ranks(2);
    run_quietly(launch.arg(MPI_RECORD).arg(c_program("exchanges")).arg("drift"));
    let recorded = Recorded::whole(&folder, 2);
    let lifetime = [("MPI_Init", 1), ("mpi-record::align_clocks", 1), ("MPI_Finalize", 1)];
    recorded.assert_visits(0, &[&lifetime[..], &[("MPI_Waitall", 20)]].concat());
    assert_eq!(recorded.traffic()[&(0, 1)], (40, 58_500));
    recorded.assert_timelines_agree();
}

#[test]
fn what_does_not_fit_the_memory_is_a_stored_loss() {
    let folder = scratch();
    let launch = launch(&folder).env("TRACE_MEMORY", "16K").ranks(3);
    let ended = launch.arg(MPI_RECORD).arg(c_program("every_call")).run().succeeds();
    assert!(ended.stderr.contains("raise TRACE_MEMORY"), "{}", ended.stderr);
    let (recorded, section) = (Recorded::within(&folder), "MPI call sites".to_owned());
    let cause = Cause::SectionMemory { section };
    assert!(recorded.profiles[2].warnings.iter().any(|warning| warning.cause == cause));
    let ledger = fs::read_to_string(folder.path().join("ledger-2")).unwrap();
    let counted = recorded.visits(2).values().sum::<u64>() + recorded.profiles[2].losses.visits;
    // The ledger has neither `MPI_Init` nor `MPI_Finalize`.
    assert_eq!(counted, ledger.matches("call ").count() as u64 + 2);
}

#[test]
fn ranks_that_share_a_core_are_stored_as_having_waited_for_it() {
    let folder = scratch();
    // SAFETY: the call has no preconditions.
    let core = unsafe { libc::sched_getcpu() };
    let launch = launch(&folder).ranks(2).words("--bind-to none taskset -c").arg(core.to_string());
    run_quietly(situation(launch, "compute"));
    let recorded = Recorded::whole(&folder, 2);
    // Whichever finishes its tenth of a second last has waited for most of the other's.
    assert!((0..2).any(|rank| recorded.profiles[rank].cpu_wait.unwrap().waited_s > 0.03));
}
