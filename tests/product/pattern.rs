//! `spmv-bench --pattern`, on recordings that are written out here.

use std::fs;

use profile_format::Document;
use profile_format::profile::Profile;
use profile_format::study::{Status, Study};
use serde_json::{Value, json};
use spmv_core::Backend;
use tempfile::TempDir;

use crate::launch::{Launch, SPMV_BENCH, analyzer, documents, scratch};

const COUNT: u64 = 100;
const REPLAY: &str = "--pattern recorded --out replayed --rounds 2 --times 3";
/// From, to and bytes: with two between one pair, one to the sender itself, an empty one, and a
/// size that is no whole number of doubles. Rank 3 takes no part.
const COSTLY: [(u32, u32, u64); 7] =
    [(0, 1, 80_000), (0, 1, 24), (1, 0, 800), (1, 2, 13), (2, 0, 0), (2, 1, 64), (2, 2, 16)];
const CHEAP: [(u32, u32, u64); 2] = [(0, 3, 8), (3, 0, 8)];

/// A rank's side of these messages, if it has one.
fn side(rank: u32, messages: &[(u32, u32, u64)], call_site: u32, calls_s: f64) -> Option<Value> {
    let mut own = Vec::new();
    for (place, &(from, to, bytes)) in messages.iter().enumerate() {
        let ordinal = messages[..place].iter().filter(|it| (it.0, it.1) == (from, to)).count();
        for (transfer, at, peer) in [("send", from, to), ("receive", to, from)] {
            own.extend((at == rank).then(|| {
                json!({"transfer": transfer, "peer": peer, "call_site": call_site,
                    "bytes": bytes * COUNT, "least_bytes": bytes, "most_bytes": bytes,
                    "last_ordinal": 500 + ordinal})
            }));
        }
    }
    let compute_s = 1e-4 * (COUNT * u64::from(rank)) as f64;
    (!own.is_empty()).then(|| {
        json!({"count": COUNT, "messages": own, "completed_at": call_site, "calls_s": calls_s,
            "least_calls_s": 1e-5, "compute_s": compute_s})
    })
}

/// A recording with a rank on each of `hosts`.
fn recording(hosts: &str, exchanges: &[&[(u32, u32, u64)]]) -> TempDir {
    let folder = scratch();
    let launch = folder.path().join("recorded/ranks/first");
    fs::create_dir_all(&launch).unwrap();
    for (host, rank) in hosts.chars().zip(0..) {
        let sides = exchanges.iter().zip(0..);
        let sides =
            sides.filter_map(|(messages, site)| side(rank, messages, site, 1.0 + f64::from(site)));
        let site =
            |line| json!({"call": "MPI_Isend", "offset": line, "file": "halo.c", "line": line});
        let dot = json!({"call": "MPI_Allreduce", "visits": 2 * COUNT, "time_s": 0.5});
        let calls =
            json!({"call_sites": [site(7), site(41), dot], "exchanges": Vec::from_iter(sides)});
        let mut full =
            Profile { mpi: serde_json::from_value(calls).unwrap(), ..Profile::default() };
        let origin = &mut full.origin;
        (origin.launch, origin.host) = ("first".to_owned(), host.to_string());
        (origin.rank, origin.ranks) = (rank, hosts.len() as u32);
        (full.program, full.elapsed_s) = ("solver".to_owned(), 10.0);

        full.save(&launch).unwrap();
    }
    folder
}

fn replays(folder: &TempDir) -> Vec<Study> {
    documents(folder.path().join("replayed"))
}

#[test]
fn one_exchange_is_replayed_and_verified_under_every_backend() {
    let folder = recording("aaaa", &[&CHEAP, &COSTLY]);
    let ended = Launch::bench(4, REPLAY)
        .words("--exchange 1")
        .env("TRACE", "profile")
        .within(&folder)
        .run()
        .succeeds();
    assert!(ended.stdout.contains("solver, exchange 1 of 2, at halo.c:41"), "{}", ended.stdout);
    assert!(!ended.stderr.contains("placed otherwise"), "{}", ended.stderr);

    let mut sent = Vec::new();
    for study in replays(&folder) {
        let conditions = study.conditions.clone();
        let (rank, replay) = (study.origin.rank, conditions.replay.unwrap());
        assert_eq!(study.backends.iter().filter(|it| it.verified).count(), Backend::ALL.len());
        assert_eq!(
            (replay.count, replay.running_s, conditions.allreduces_s.len()),
            (COUNT, 10.0, 2)
        );
        assert_eq!((replay.allreduces, replay.allreduces_s), (2 * COUNT, 0.5));
        let compute_s = [0.0, 1e-4, 2e-4, 0.0][rank as usize];
        assert!((replay.compute_s - compute_s).abs() < 1e-12, "{replay:?}");
        let trials = study.rounds.iter().flat_map(|round| &round.trials);
        assert!(trials.into_iter().all(|trial| trial.products_s >= 2.99 * compute_s));
        sent.extend(study.share.sends.iter().map(|it| (rank, it.peer, it.bytes)));
    }
    assert_eq!(sent, COSTLY);

    let Some(report) = analyzer("report replayed --json") else { return };
    let run = &report.within(&folder).run().json()["runs"][0];
    assert!(run["complete"] == true && run["backends"][6]["product_s"].is_number(), "{run}");
}

#[test]
fn one_launch_replays_the_exchanges_with_most_of_the_time() {
    let folder = recording("aaaa", &[&CHEAP, &COSTLY]);
    Launch::bench(4, REPLAY).words("--backends P2P,MPI_PUT").within(&folder).run().succeeds();
    let mut sent = Vec::new();
    for study in replays(&folder) {
        assert!(study.backends.iter().all(|it| it.verified));
        sent.extend(study.share.sends.iter().map(|it| (study.origin.rank, it.peer, it.bytes)));
    }
    let mut recorded = [&CHEAP[..], &COSTLY].concat();
    sent.sort_unstable();
    recorded.sort_unstable();
    assert_eq!(sent, recorded);

    let Some(report) = analyzer("report replayed --json") else { return };
    let replay = &report.within(&folder).run().json()["runs"][0]["replay"];
    assert!(replay["count"] == 2 * COUNT && replay["covered_share"] == 1.0, "{replay}");
    assert_eq!([&replay["parts"][0]["number"], &replay["parts"][1]["number"]], [1, 2]);
}

#[test]
fn another_exchange_can_be_chosen_and_another_placement_is_warned_of() {
    let folder = recording("aabb", &[&CHEAP, &COSTLY]);
    let ended = Launch::bench(4, REPLAY).words("--exchange 2 --backends P2P").within(&folder).run();
    assert!(ended.succeeds().stderr.contains("they were on 2 hosts and are on 1 host"));
    let first = replays(&folder).remove(0);
    assert_eq!(first.share.sends[0].peer, 3);
    assert!(first.conditions.replay.unwrap().other_placement.is_some());
}

#[test]
fn one_flipped_bit_fails_the_backend() {
    let folder = recording("aa", &[&[(0, 1, 800), (1, 0, 800)]]);
    let launch = Launch::new().ranks(2).faulty("flips MPI_Put 1 1").arg(SPMV_BENCH).words(REPLAY);
    let ended = launch.words("--backends P2P,MPI_PUT").within(&folder).run();
    ended.fails(1, "MPI_PUT: wrong result: a message from rank 1 arrived changed");
    let backends = replays(&folder).remove(0).backends;
    assert_eq!([backends[0].status, backends[1].status], [Status::Ok, Status::Failed]);
}

#[test]
fn what_cannot_be_replayed_is_refused_with_the_cause() {
    let pair: &[_] = &[(0, 1, 8), (1, 0, 8)];
    let refused = |folder: &TempDir, flags, code, cause| {
        Launch::bench(2, REPLAY).words(flags).within(folder).run().fails(code, cause);
        assert!(!folder.path().join("replayed").exists() || replays(folder).is_empty());
    };
    refused(&recording("aaa", &[pair]), "", 1, "recorded on 3 ranks, and this launch has 2");
    refused(&recording("aa", &[]), "", 1, "repeats no exchange");
    refused(&recording("", &[]), "", 1, "holds no recording");
    refused(&recording("aa", &[&[(0, 1, 1 << 50), (1, 0, 8)]]), "", 1, "buffers need about");

    let folder = recording("aa", &[pair]);
    refused(&folder, "--exchange 2", 1, "no exchange 2; the recording has 1");
    refused(&folder, "--dim 4", 2, "cannot be used with");
    refused(&folder, "--gpu=TRUE", 2, "takes no --gpu");
    fs::remove_file(folder.path().join("recorded/ranks/first/rank-00001.profile.json")).unwrap();
    refused(&folder, "", 1, "only 1 of its 2 ranks");
}
