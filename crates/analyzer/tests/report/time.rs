//! Where the time goes.

use profile_format::Document;
use profile_format::profile::{Location, Region, Role};
use profile_format::timeline::{Encoder, Mark, Note, Writer};

use crate::made_up::{Plan, Tree};
use crate::*;

#[test]
fn a_study_is_split_into_its_parts_without_its_set_up() {
    let dir = scratch();
    Plan::default().save(dir.path());
    let run = &report(dir.path())["runs"][0];
    let p2p = named(&run["breakdown"], "P2P");
    assert_near(&p2p["mean"]["compute_s"], 70e-6, 1e-9);
    assert_near(&p2p["mean"]["wait_s"], 23e-6, 1e-9);
    assert_near(&p2p["slowest"]["wait_s"], 14e-6, 1e-9);
    assert_near(&p2p["slowest"]["total_s"], 100e-6, 1e-9);
    assert!(p2p["mean"]["communication_s"].is_null() && p2p["mean"]["copies_s"].is_null());

    assert_near(&named(&run["backends"], "P2P")["exposed_s"], 20e-6, 0.03);
    assert_near(&named(&run["backends"], "P2P")["hidden_share"], 0.5, 0.03);
    let efficiency = named(&run["efficiency"], "P2P");
    assert_near(&efficiency["load_balance"], 0.875, 0.01);
    assert_near(&efficiency["communication_efficiency"], 0.8, 0.01);
    assert_near(&efficiency["parallel_efficiency"], 0.7, 0.01);
    assert_near(&run["bandwidth"]["share"], 0.5, 0.01);
    assert_says(&find(&run["findings"], "kind", "imbalance")["text"], "Rank 1 on node000");

    let owned = named(&run["regions"], "kernel::owned");
    assert_eq!((&owned["visits"], &owned["stream"]), (&10_000.into(), &Value::Null));
    assert_near(&owned["inclusive_s"], 0.7, 1e-9);
    let path = named(&run["call_tree"], "kernel::owned");
    for (key, time) in
        [("min_s", 0.06), ("mean_s", 0.07), ("max_s", 0.08), ("max_rank", 1.0), ("depth", 2.0)]
    {
        assert_near(&path[key], time, 1e-9);
    }
}

#[test]
fn a_program_has_regions_streams_and_no_backends() {
    let dir = scratch();
    for rank in 0..2 {
        let mut tree = Tree::new(Plan::default().origin(rank), "solver");
        let outer = tree.add(None, "cg::solve", None, 1, 1.0);
        let inner = tree.add(outer, "cg::solve", None, 1, 1.0);
        tree.add(inner, "cg::kernel", Some(Role::Compute), 100, 1.0);
        let reduce = tree.add(inner, "cg::reduce", Some(Role::Communication), 10, 0.5);
        tree.add(reduce, "cg::helper", None, 10, 0.5);
        if rank == 1 {
            tree.profile.locations.push(Location {
                name: "compute".into(),
                device: Some(0),
                paths: Vec::new(),
            });
            tree.add(None, "cg::kernel", None, 100, 3.0);
        }
        tree.profile.save(dir.path()).unwrap();
    }
    let run = &report(dir.path())["runs"][0];
    assert!(items(&run["backends"]).is_empty());
    assert_says(&run["answer"], "Communication takes 25.0% of the mean rank's 4.00 s");
    assert_eq!(named(&run["regions"], "cg::solve")["inclusive_s"], 8.0, "recursion counts once");
    assert_eq!(find(&run["regions"], "stream", "compute")["inclusive_s"], 3.0);
    assert_eq!([&run["streams"][0]["launch_s"], &run["streams"][0]["device_s"]], [0.01, 0.03]);
    assert_eq!(
        find(&run["call_tree"], "location", "stream compute")["min_s"],
        0.0,
        "rank 0 has no stream"
    );
}

/// 50 exchanges. A rank sends as it begins a start of 400 ns, and then waits; rank 1 does so
/// `delay_ns` after rank 0. Both finish 5 µs into rank 1's wait. Its clock is `skew_ns` ahead.
pub(crate) fn save_timelines(
    plan: &Plan,
    folder: &Path,
    wait_region: &str,
    delay_ns: u64,
    skew_ns: u64,
) {
    for (rank, peer) in [(0, 1), (1, 0)] {
        let mut writer = Writer::create(folder, &plan.origin(rank), "spmv-bench").unwrap();
        let skew_ns = skew_ns * u64::from(rank);
        let offset = profile_format::timeline::ClockOffset {
            at_ns: skew_ns,
            offset_ns: -(skew_ns as i64),
            uncertainty_ns: 100,
        };
        let start =
            Region { name: "halo::start".into(), role: Some(Role::Start), ..Region::default() };
        let wait = Region { name: wait_region.into(), role: Some(Role::Wait), ..Region::default() };
        let thread = Note::Location { name: "main".into(), device: None };
        for note in [
            Note::Region(wait),
            Note::Region(start),
            Note::Phase("MPI_PUT".into()),
            thread,
            Note::Offset(offset),
            Note::End,
        ] {
            writer.note(&note).unwrap();
        }
        let (mut encoder, mut words) = (Encoder::default(), Vec::new());
        let mut mark =
            |time_ns, mark| encoder.encode(time_ns + skew_ns, mark, |word| words.push(word));
        mark(0, Mark::Phase(Some(0)));
        for start_ns in (0..50).map(|exchange| exchange * 1_000_000) {
            let started_ns = start_ns + 1000 + delay_ns * u64::from(rank);
            let done_ns = start_ns + 6000 + delay_ns;
            mark(started_ns - 400, Mark::Enter { region: 1 });
            mark(started_ns - 400, Mark::Send { peer, bytes: 8 });
            mark(started_ns, Mark::Leave);
            mark(started_ns, Mark::Enter { region: 0 });
            mark(done_ns, Mark::Receive { peer, bytes: 8 });
            mark(done_ns, Mark::Leave);
        }
        writer.marks(0, words).unwrap();
    }
}

#[test]
fn a_planted_delay_is_a_late_neighbour_and_the_rest_is_transfer() {
    for (delay_ns, late_s, in_start_s, transfer_s, finding) in
        [(300_400, 150e-6, 200e-9, 5.2e-6, "late_neighbour"), (0, 0.0, 0.0, 5e-6, "transfer")]
    {
        let (dir, plan) = (scratch(), Plan::default());
        save_timelines(&plan, &plan.save(dir.path()), "halo::wait", delay_ns, 7_000_000);
        let run = &report(dir.path())["runs"][0];
        let waiting = named(&run["waiting"], "MPI_PUT");
        // Only rank 0's half of the waits has a late neighbour.
        assert_near(&waiting["late_s"], late_s, 1e-9);
        assert_near(&waiting["late_in_start_s"], in_start_s, 1e-9);
        assert_near(&waiting["transfer_s"], transfer_s, 1e-9);
        assert_eq!(waiting["waits"], 100);
        assert_eq!(waiting["latest_rank"].as_u64(), (delay_ns > 0).then_some(1));
        find(&run["findings"], "kind", finding);
    }
}
