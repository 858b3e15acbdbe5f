//! Where the time goes.

use profile_format::Document;
use profile_format::profile::{Location, Role};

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
                lifetime: None,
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
