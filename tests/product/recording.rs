//! The conjugate-gradient example from its run to its exports, and the filters that we ship.

use std::path::Path;

use profile_format::filter::{Filter, Subject};
use profile_format::profile::Profile;
use profile_format::timeline::{EventKind, Timeline};
use tempfile::TempDir;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, scratch, workspace};

/// Runs the example with a timeline, and returns its iterations.
fn solve(ranks: usize, filter: &str, folder: &TempDir) -> Option<u64> {
    let example = Path::new(SPMV_BENCH).with_file_name("examples/cg");
    if !example.exists() {
        eprintln!("skipped: the cg example is not built; scripts/test builds it first");
        return None;
    }
    let launch = Launch::new().env("TRACE", "trace").env("TRACE_DIR", "results").within(folder);
    let launch = launch.env("TRACE_FILTER", workspace().join("filters").join(filter));
    let ended = launch.ranks(ranks).arg(example).arg("10").run().succeeds();
    assert!(!ended.stderr.contains("tracing-regions"), "{}", ended.stderr);
    let after = |words: &str| ended.stdout.split_once(words)?.1.split_whitespace().next();
    assert!(after("relative error: ").unwrap().parse::<f64>().unwrap() < 1e-8);
    Some(after(&format!("on {ranks} ranks converged in ")).unwrap().parse().unwrap())
}

/// The times of a timeline's sends to `peer`, or of its receives from it.
fn messages(timeline: &Timeline, sends: bool, with: u32) -> Vec<u64> {
    let events = timeline.events().unwrap().map(Result::unwrap);
    let wanted = events.filter(|event| match event.kind {
        EventKind::Send { peer, .. } => sends && peer == with,
        EventKind::Receive { peer, .. } => !sends && peer == with,
        _ => false,
    });
    wanted.map(|event| event.time_ns).collect()
}

#[test]
fn the_solver_converges_and_its_messages_pair_up() {
    for ranks in 1..=4 {
        let folder = scratch();
        let Some(iterations) = solve(ranks, "default.filt", &folder) else { return };
        let profiles = documents::<Profile>(&folder);
        assert!(profiles.len() == ranks && profiles.iter().all(|profile| profile.complete));
        let launch =
            folder.path().join(format!("results/{ranks}ranks/{}", profiles[0].origin.launch));
        let open = |rank| Timeline::open(&launch.join(format!("rank-{rank:05}.timeline"))).unwrap();
        for rank in 1..ranks as u32 {
            let (sender, receiver) = (open(rank - 1), open(rank));
            let (sent, received) =
                (messages(&sender, true, rank), messages(&receiver, false, rank - 1));
            assert_eq!([sent.len() as u64, received.len() as u64], [iterations + 1; 2]);
            assert_eq!(receiver.offsets.len(), 2);
            let doubt_ns = sender.uncertainty_ns().unwrap() + receiver.uncertainty_ns().unwrap();
            assert!(sent.iter().zip(received).all(|(&sent, received)| sent <= received + doubt_ns));
        }
    }
}

#[test]
fn the_solvers_results_report_and_export() {
    let folder = scratch();
    let Some(iterations) = solve(3, "main-thread.filt", &folder) else { return };
    let Some(report) = analyzer("report results --json") else { return };
    let run = &report.within(&folder).run().json()["runs"][0];
    assert!(
        run["ranks"] == 3 && run["complete"] == true && run["backends"] == serde_json::json!([])
    );
    let regions = run["regions"].as_array().unwrap();
    let visits =
        |name: &str| &regions.iter().find(|region| region["name"] == name).unwrap()["visits"];
    assert_eq!(
        [visits("cg::iteration"), visits("halo::wait")],
        [3 * iterations, 3 * iterations + 3]
    );

    let export = |format| {
        let launch = analyzer("export results --out exports --format").unwrap();
        launch.arg(format).within(&folder).run()
    };
    for format in ["cube", "perfetto"] {
        assert!(folder.path().join(export(format).succeeds().stdout.trim()).is_file());
    }
    let otf2 = export("otf2");
    if otf2.stderr.contains("built without OTF2") {
        return eprintln!("skipped: the analyzer was built without OTF2");
    }
    let print = Launch::new().words("otf2-print -Werror").arg(otf2.succeeds().stdout.trim());
    let printed = print.within(&folder).run().succeeds().stdout;
    assert_eq!(printed.matches("MPI_SEND").count() as u64, 4 * (iterations + 1));
}

#[test]
fn the_report_says_when_a_filter_hid_communication() {
    for (filter, hides) in [("products.filt", true), ("communication.filt", false)] {
        let folder = scratch();
        let Some(report) = solve(2, filter, &folder).and(analyzer("report results --json")) else {
            return;
        };
        let report = report.within(&folder).run().succeeds().stdout;
        assert_eq!(
            report.contains("filtered_communication") && report.contains("left out halo::"),
            hides,
            "{filter}"
        );
    }
}

#[test]
fn the_default_filter_keeps_every_region_of_the_library() {
    let filter = Filter::load(&workspace().join("filters/default.filt")).unwrap();
    let kept = "spmv::product kernel::owned kernel::ghost kernel::worker halo::setup halo::pack \
                halo::start halo::wait halo::close copy::d2h copy::h2d device::wait study::block";
    for region in kept.split(' ') {
        assert!(!filter.judge(&Subject::new(region)).is_excluded(), "{region}");
    }
    assert!(filter.judge(&Subject::new("hyper::client")).is_excluded());
}
