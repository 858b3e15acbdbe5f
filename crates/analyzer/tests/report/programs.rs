//! The report, the score and the diff of a program that ran under `mpi-record`.

use std::fs;

use profile_format::conditions::CpuWait;
use profile_format::mpi_calls::Volume;
use profile_format::profile::Location;
use profile_format::warning::{Cause, Warning};
use serde_json::json;

use crate::mpi_profile::{Rank, save_recording, two_levels};
use crate::*;

fn run_of(ranks: u32, program: impl Fn(&mut Rank)) -> Value {
    let dir = scratch();
    save_recording(dir.path(), "first", ranks, program);
    report(dir.path())["runs"][0].take()
}

#[test]
fn it_leads_with_communication_then_call_sites_imbalance_sizes_and_traffic() {
    let dir = scratch();
    save_recording(dir.path(), "first", 4, two_levels);
    let run = &report(dir.path())["runs"][0];
    assert_near(&run["breakdown"][0]["mean"]["communication_share"], 0.25, 1e-9);
    for words in [
        "Communication takes 25.0% of the mean rank's 10.0 s, apart from 1.50 s of start-up",
        "Waiting for the slowest rank is at least 15.0% of the run",
        "The costliest call is MPI_Waitall from Grid::swap (halo.c:41), at 19.0% of the run",
    ] {
        assert_says(&run["answer"], words);
    }
    let sites = items(&run["call_sites"]);
    assert_near(&json!(0.25), sites.iter().map(|it| it["share"].as_f64().unwrap()).sum(), 1e-9);
    for (key, expected) in [("min_s", 0.4), ("mean_s", 1.9), ("max_s", 2.4), ("visits", 400.0)] {
        assert_near(&sites[0][key], expected, 1e-9);
    }
    assert_eq!(run["slowest_ranks"][0]["rank"], 3);
    let sizes =
        json!({"least_bytes": 4096, "most_bytes": 8191, "messages": 400, "bytes": 2_000_000});
    assert_eq!(run["message_sizes"][1], sizes);

    let page = fs::read_to_string(dir.path().join("report/report.md")).unwrap();
    let parts = [
        "-parts.svg",
        "What to try",
        "call sites that cost",
        "load balance",
        "Message sizes",
        "-traffic.svg",
    ];
    assert!(parts.map(|part| page.find(part).expect(part)).is_sorted(), "{page}");
    for (table, rows) in [("call_sites", 5), ("message_sizes", 2), ("exchange_messages", 8)] {
        let file = dir.path().join(format!("report/{table}.csv"));
        assert_eq!(csv::Reader::from_path(file).unwrap().records().flatten().count(), rows);
    }
}

#[test]
fn exchanges_are_listed_with_the_costliest_first() {
    let run = run_of(4, two_levels);
    let [fine, coarse] = items(&run["exchanges"]) else { panic!("{run}") };
    assert!(fine["number"] == 1 && fine["count"] == 100 && fine["bytes"] == 20_000, "{fine}");
    assert_eq!(fine["calls"], json!(["MPI_Isend", "MPI_Waitall"]));
    assert_says(&fine["place"], "halo.c:40");
    for (value, expected) in
        [(&fine["share"], 0.2), (&fine["compute_s"], 5e-3), (&coarse["calls_s"], 2e-3)]
    {
        assert_near(value, expected, 1e-9);
    }
    let last = &run["exchange_messages"][7];
    assert_eq!(["exchange", "from", "to", "bytes"].map(|key| &last[key]), [2, 3, 0, 100]);
    let finding = find(&run["findings"], "kind", "exchange");
    assert_says(&finding["text"], "2 exchanges, in 22.0% of the run");
    // The rank that is least in MPI spends 10% there, and no backend saves more than that.
    let replay = find(&run["advice"], "kind", "replay");
    assert_near(&replay["most_share"], 0.1, 1e-9);
    assert_says(&replay["advice"], "--pattern");
    assert_eq!(run["advice"][0]["kind"], "imbalance");
}

#[test]
fn exchanges_that_take_little_are_not_worth_a_replay() {
    let run = run_of(2, |it| it.exchange(10, [1 - it.rank; 2], 100, 0.2));
    assert_says(
        &find(&run["findings"], "kind", "exchange")["text"],
        "No backend can save more than 3.0%",
    );
    assert!(!run.to_string().contains("--pattern"));
}

#[test]
fn where_nothing_repeats_it_says_so_unless_the_recording_has_gaps() {
    let dir = scratch();
    let said =
        || find(&report(dir.path())["runs"][0]["findings"], "kind", "no_exchange")["text"].clone();
    save_recording(dir.path(), "first", 2, |_| ());
    assert_says(&said(), "Nothing repeats");
    assert_says(&report(dir.path())["answer"], "takes 0.0% of the mean rank's 10.0 s");
    fs::remove_file(dir.path().join("2ranks/first/rank-00001.profile.json")).unwrap();
    assert_says(&said(), "may lack some");
    let message = "A set had too many messages.".to_owned();
    let warning = Warning { cause: Cause::Adapter { message }, count: 1 };
    save_recording(dir.path(), "first", 2, |it| it.tree.profile.warnings.push(warning.clone()));
    assert_says(&said(), "may lack some");
}

#[test]
fn traffic_is_one_launchs_with_each_pair_once_and_a_get_from_its_owner() {
    let dir = scratch();
    for launch in ["first", "second"] {
        save_recording(dir.path(), launch, 2, |it| {
            let [sent, put, got] =
                [1, 10, 100].map(|n| Volume { messages: 1, bytes: n << it.rank });
            let peer = it.peer(1 - it.rank);
            (peer.sent, peer.received, peer.put, peer.got) = (sent, sent, put, got);
        });
    }
    let pair = |from, to, bytes| json!({"from": from, "to": to, "bytes": bytes, "messages": 3});
    let run = &report(dir.path())["runs"][0];
    assert_eq!(run["traffic"], json!([pair(0, 1, 211), pair(1, 0, 122)]));
    assert!(items(&run["warnings"]).is_empty());

    save_recording(dir.path(), "third", 2, |it| it.peer(2).sent.messages = 1);
    assert_says(&report(dir.path())["damage"][0]["cause"], "a rank that does not exist");
}

#[test]
fn one_line_is_one_call_site_and_file_io_is_own_work() {
    let run = run_of(2, |it| {
        (0..2).for_each(|_| _ = it.call("MPI_Bcast", 5, 0.5));
        (it.rank == 1).then(|| it.call("MPI_File_write", 9, 6.0));
    });
    assert_near(&run["breakdown"][0]["mean"]["communication_share"], 0.1, 1e-9);
    let [write, bcast] = items(&run["call_sites"]) else { panic!("{run}") };
    assert!(write["is_communication"] == false && write["min_s"] == 0.0 && write["max_rank"] == 1);
    assert!(write["share"] == 0.3 && bcast["share"] == 0.1 && bcast["visits"] == 400);
}

#[test]
fn ranks_that_lacked_their_cores_are_not_blamed_for_imbalance() {
    let run = run_of(4, |it| {
        two_levels(it);
        let waited_s = if it.rank == 3 { 2.0 } else { 0.1 };
        it.tree.profile.cpu_wait = Some(CpuWait { elapsed_s: 10.0, waited_s });
    });
    assert_says(&find(&run["warnings"], "kind", "busy")["text"], "rank 3 waited for a core");
    assert_says(&run["answer"], "do not rely on these times");
    assert_eq!(Vec::from_iter(items(&run["findings"]).iter().map(|it| &it["kind"])), ["exchange"]);
}

#[test]
fn a_function_with_many_small_call_sites_is_named_too() {
    let run = run_of(1, |it| {
        it.call("MPI_Waitall", 1, 1.0);
        (10..20).for_each(|line| _ = it.call("MPI_Allreduce", line, 0.5));
    });
    assert_says(&run["answer"], "From all its call sites, MPI_Allreduce takes 50.0%.");
}

#[test]
fn threads_in_mpi_side_by_side_give_call_sites_no_share_beyond_the_clock() {
    let run = run_of(1, |it| {
        for thread in 0..3 {
            it.tree
                .profile
                .locations
                .push(Location { name: thread.to_string(), ..Location::default() });
            it.call("MPI_Recv", 5, 9.0);
        }
        it.tree.profile.communication_chain_s = Some(9.0);
    });
    assert!(run["call_sites"][0]["share"].is_null());
    assert_says(&run["answer"], "27.0 s a rank, summed over its threads");
}

#[test]
fn a_rewrite_is_compared_as_a_whole_and_not_averaged_in_silence() {
    let dir = scratch();
    for (folder, send_s, wait_s, elapsed_s) in
        [("before", 3.0, 0.6, 11.5), ("after", 0.0, 1.5, 9.5)]
    {
        for launch in 0..4 {
            save_recording(&dir.path().join(folder), &format!("{folder}{launch}"), 2, |it| {
                it.exchange(10, [1 - it.rank; 2], 800, wait_s);
                if send_s > 0.0 {
                    let site = it.call("MPI_Send", 20, send_s);
                    it.calls.call_sites[site].sent_bytes = 8;
                }
                it.tree.profile.elapsed_s = elapsed_s + 0.01 * f64::from(launch);
            });
        }
    }
    let mut diff = analyzer("diff", &dir.path().join("before"));
    let diff = json(diff.arg(dir.path().join("after")).arg("--threshold=5"));
    assert_says(&diff["answer"], "Nothing got measurably slower");
    assert_near(&named(&diff["runs"][0]["changes"], "whole program")["change"], -0.2, 0.01);
    assert_eq!(named(&diff["runs"][0]["changes"], "MPI_Waitall")["verdict"], "slower");
    find(&report(dir.path())["runs"][0]["warnings"], "kind", "unlike_launches");
}

#[test]
fn score_counts_the_messages_of_a_timeline_and_keeps_every_mpi_call() {
    let dir = scratch();
    save_recording(dir.path(), "first", 4, |it| {
        two_levels(it);
        it.tree.profile.visit_cost_s = 1e-3;
    });
    let score = json(&mut analyzer("score", dir.path()));
    // A rank has 200 sends, 200 receives and 100 collectives.
    assert_eq!(score["message_trace_bytes"], 4.0 * 500.0 * 32.0);
    assert_eq!(named(&score["regions"], "MPI_Isend")["exclude"], false);
}
