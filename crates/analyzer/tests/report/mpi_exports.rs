//! What the exports carry of a program that ran under `mpi-record`.

use std::collections::BTreeMap;

use profile_format::timeline::{Mark, Operation};

use crate::export::{export, read_with};
use crate::mpi_profile::{save_recording, two_levels};
use crate::mpi_timeline::{ACROSS, EVEN_OR_ODD, WORLD, collective, receive, save_launch, send};
use crate::*;

/// Rank 0 sends rank 2 two messages, which that receives in the other order.
fn save_timelines(folder: &Path) {
    save_launch(folder, 4, |rank, calls| {
        if rank == 0 {
            calls.call("MPI_Send", 1..2, &[send(2, EVEN_OR_ODD, 7, 0)]);
            calls.call("MPI_Send", 3..4, &[send(2, WORLD, 8, 1)]);
            calls.call("MPI_Put", 5..6, &[Mark::Put { peer: 3, bytes: 24, communicator: WORLD }]);
        } else if rank == 2 {
            calls.call("MPI_Recv", 1..5, &[receive(0, WORLD, 8, 0)]);
            calls.call("MPI_Recv", 6..7, &[receive(0, EVEN_OR_ODD, 7, 1)]);
        }
        let halves = collective(Operation::Reduce, EVEN_OR_ODD, 0, Some(rank % 2), true);
        calls.call("MPI_Reduce", 10..12, &[halves]);
        let across = collective(Operation::Bcast, ACROSS, 0, (rank != 2).then_some(0), true);
        calls.call("MPI_Bcast", 13..14, &[across]);
        calls.call(
            "MPI_Ibarrier",
            15..16,
            &[collective(Operation::Barrier, WORLD, 0, None, false)],
        );
        calls.call(
            "MPI_Wait",
            17..18,
            &[Mark::CollectiveCompleted { communicator: WORLD, order: 0 }],
        );
    });
}

#[test]
#[cfg(feature = "otf2")]
fn otf2_print_finds_communicators_tags_collectives_and_puts() {
    let (results, out) = (scratch(), scratch());
    save_timelines(results.path());
    let file = export(results.path(), "otf2", out.path());
    crate::export::assert_otf2_has(
        &file,
        &[
            (&["COMM ", "Name: \"MPI_COMM_WORLD\""], 1),
            (&["COMM ", "Name: \"half\""], 2),
            (&["INTER_COMM ", "\"across\""], 1),
            // Rank 2 is the first of its half.
            (&["MPI_SEND ", "Receiver: 0 (\"main\" <2>)", "\"half\"", "Tag: 7"], 1),
            (&["MPI_RECV ", "Sender: 1 (\"main\" <0>)", "\"half\"", "Tag: 7"], 1),
            (&["MPI_RECV ", "Sender: 0 (\"main\" <0>)", "MPI_COMM_WORLD", "Tag: 8"], 1),
            (&["RMA_PUT ", "Remote: 3 (\"main\" <3>)", "Bytes: 24"], 1),
            (&["MPI_COLLECTIVE_BEGIN ", " 10000"], 4),
            (
                &[
                    "MPI_COLLECTIVE_END ",
                    " 12000 ",
                    "REDUCE",
                    "Root: 1 (",
                    "Sent: 16, Received: 32",
                ],
                4,
            ),
            (&["MPI_COLLECTIVE_END ", "BCAST", "Root: 1 (\"main\" <0>)"], 2),
            (&["MPI_COLLECTIVE_END ", "BCAST", "Root: SELF"], 1),
            (&["MPI_COLLECTIVE_END ", "BCAST", "Root: THIS_GROUP"], 1),
            (&["NON_BLOCKING_COLLECTIVE_COMPLETE ", " 18000 ", "BARRIER"], 4),
            (&["REGION ", "\"MPI_Reduce\"", "COLL_ALL2ONE"], 1),
            (&["REGION ", "\"MPI_Put\"", "RMA"], 1),
        ],
    );
}

#[test]
fn perfetto_joins_the_ends_of_a_message_by_its_envelope() {
    let (results, out) = (scratch(), scratch());
    save_timelines(results.path());
    let file = export(results.path(), "perfetto", out.path());
    let Some(trace) = read_with("perfetto", "pftrace.py", &file) else { return };
    let events = items(&trace["packet"]).iter().map(|packet| &packet["track_event"]);
    let called = |name: &'static str| events.clone().filter(move |event| event["name"] == name);
    let argument = |event: &Value, name| named(&event["debug_annotations"], name).clone();
    let tags_by_flow = |name| {
        let flow = |event: &Value| event["flow_ids"][0].to_string();
        BTreeMap::from_iter(called(name).map(|event| (flow(event), argument(event, "tag"))))
    };
    assert_eq!((tags_by_flow("send").len(), tags_by_flow("send")), (2, tags_by_flow("receive")));
    let counts = ["put", "collective", "collective completed"].map(|name| called(name).count());
    assert_eq!(counts, [1, 12, 4]);
    let first = called("collective").next().unwrap();
    assert_eq!(argument(first, "operation")["string_value"], "Reduce");
    assert_says(&argument(first, "communicator")["string_value"], "half");
}

#[test]
fn cube_has_the_same_share_and_the_call_sites_peers_and_sizes() {
    let (results, out) = (scratch(), scratch());
    save_recording(results.path(), "first", 4, two_levels);
    let file = export(results.path(), "cube", out.path());
    let whole = &report(&file)["runs"][0]["breakdown"][0]["mean"];
    assert_near(&whole["communication_share"], 0.25, 1e-9);
    let Some(rows) = read_with("pycubexr", "cube.py", &file) else { return };
    for (name, metric, expected) in [
        ("MPI_Waitall from Grid::swap (halo.c:41)", "site_time", [2.4, 2.4, 2.4, 0.4]),
        ("MPI_Isend from Grid::swap (halo.c:10)", "bytes_sent", [1e4; 4]),
        ("rank 1", "bytes_to", [510e3, 0.0, 0.0, 0.0]),
        ("rank 1", "messages_from", [0.0, 0.0, 200.0, 0.0]),
        ("64 to 127 bytes", "messages_of_size", [100.0; 4]),
    ] {
        let values = items(&rows).iter().filter(|row| row["name"] == name).map(|row| &row[metric]);
        assert_eq!(Vec::from_iter(values), expected, "{metric} of {name}");
    }
}
