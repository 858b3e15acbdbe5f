//! What ranks wait for, from their timelines.

use profile_format::profile::{Region, Role};
use profile_format::timeline::{Encoder, Mark, Note, Operation, Writer};

use crate::made_up::Plan;
use crate::mpi_timeline::{Calls, EVEN_OR_ODD, WORLD, collective, receive, save_launch, send};
use crate::*;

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
        [(300_400, 150.2e-6, 200e-9, 5e-6, "late_neighbour"), (0, 0.0, 0.0, 5e-6, "transfer")]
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

/// The row of `call`, with times in microseconds: late sender, late receiver, at a collective, and
/// transfer. Each is a sum over the ranks.
#[track_caller]
fn assert_split(run: &Value, call: &str, expected: [f64; 4], latest: Option<u64>) {
    let row = named(&run["waiting_by_call"], call);
    let parts = ["late_sender_s", "late_receiver_s", "late_at_collective_s", "transfer_s"];
    let total = |key| (1e6 * row[key].as_f64().unwrap() * row["waits"].as_f64().unwrap()).round();
    assert_eq!((parts.map(total), row["latest_rank"].as_u64()), (expected, latest), "{call}");
}

fn run_of(ranks: u32, program: impl Fn(u32, &mut Calls)) -> Value {
    let dir = scratch();
    save_launch(dir.path(), ranks, program);
    report(dir.path())["runs"][0].take()
}

#[test]
fn a_peer_that_has_sent_but_still_computes_is_a_late_receiver() {
    // Rank 0 is the last to send, and then waits 60 µs for rank 1 to call MPI again.
    let run = run_of(2, |rank, calls| {
        let (start, wait) = if rank == 0 { (12, 20) } else { (10, 80) };
        calls.call("MPI_Isend", start..start + 1, &[send(1 - rank, WORLD, 0, 0)]);
        calls.call("MPI_Waitall", wait..86, &[receive(1 - rank, WORLD, 0, 1)]);
    });
    assert_split(&run, "MPI_Waitall", [0.0, 60.0, 0.0, 12.0], Some(1));
    let finding = &find(&run["findings"], "kind", "late_neighbour")["text"];
    assert_says(finding, "late receiver");
    assert_says(finding, "Rank 1 is waited for");
}

#[test]
fn a_send_blames_its_receiver_only_if_it_lasts_until_that_arrives() {
    for (returns, expected, latest) in
        [(105, [0.0, 90.0, 0.0, 5.0], Some(1)), (12, [0.0, 0.0, 0.0, 2.0], None)]
    {
        let run = run_of(2, |rank, calls| match rank {
            0 => calls.call("MPI_Send", 10..returns, &[send(1, WORLD, 0, 0)]),
            _ => calls.call("MPI_Recv", 100..105, &[receive(0, WORLD, 0, 0)]),
        });
        assert_split(&run, "MPI_Send", expected, latest);
    }
}

#[test]
fn messages_pair_by_communicator_tag_and_the_order_of_posting() {
    // What is sent second is waited for first, so pairing in sequence would find no late sender.
    let (first, last) = (u32::MAX, 0);
    for [early, late] in [
        [(WORLD, 1, last), (WORLD, 2, first)],
        [(WORLD, 1, last), (EVEN_OR_ODD, 1, first)],
        [(WORLD, 1, first), (WORLD, 1, last)],
    ] {
        let run = run_of(3, |rank, calls| match rank {
            0 => {
                calls.call("MPI_Send", 5..6, &[send(2, early.0, early.1, 0)]);
                calls.call("MPI_Send", 50..51, &[send(2, late.0, late.1, 1)]);
            }
            1 => {}
            _ => {
                calls.call("MPI_Wait", 10..53, &[receive(0, late.0, late.1, late.2)]);
                calls.call("MPI_Wait", 60..61, &[receive(0, early.0, early.1, early.2)]);
            }
        });
        assert_split(&run, "MPI_Wait", [40.0, 0.0, 0.0, 4.0], Some(0));
    }
}

#[test]
fn polling_is_one_wait_with_the_receive_that_ends_it() {
    let run = run_of(2, |rank, calls| match rank {
        0 => calls.call("MPI_Send", 50..51, &[send(1, WORLD, 0, 0)]),
        _ => {
            (10..52).step_by(2).for_each(|at| calls.call("MPI_Iprobe", at..at + 1, &[]));
            calls.call("MPI_Recv", 52..53, &[receive(0, WORLD, 0, 0)]);
        }
    });
    assert_split(&run, "MPI_Iprobe", [40.0, 0.0, 0.0, 3.0], Some(0));
}

#[test]
fn a_collective_waits_for_the_last_of_its_own_members_or_for_its_root() {
    let run = run_of(4, |rank, calls| {
        // The two halves of a split have the same key.
        let (enters, leaves) = [(10, 32), (10, 92), (30, 32), (90, 92)][rank as usize];
        let halves = collective(Operation::Allreduce, EVEN_OR_ODD, 0, None, true);
        calls.call("MPI_Allreduce", enters..leaves, &[halves]);
        let (enters, leaves) = [(100, 125), (120, 121), (100, 125), (124, 125)][rank as usize];
        calls.call(
            "MPI_Bcast",
            enters..leaves,
            &[collective(Operation::Bcast, WORLD, 0, Some(1), true)],
        );
        let starts = if rank == 2 { 250 } else { 200 };
        let barrier = collective(Operation::Barrier, WORLD, 1, None, false);
        calls.call("MPI_Ibarrier", starts..starts + 1, &[barrier]);
        let completed = Mark::CollectiveCompleted { communicator: WORLD, order: 1 };
        calls.call("MPI_Wait", starts + 1..255, &[completed]);
    });
    assert_split(&run, "MPI_Allreduce", [0.0, 0.0, 100.0, 8.0], Some(3));
    assert_split(&run, "MPI_Bcast", [0.0, 0.0, 40.0, 12.0], Some(1));
    assert_split(&run, "MPI_Wait", [0.0, 0.0, 147.0, 19.0], Some(2));
    assert_says(&find(&run["findings"], "kind", "late_at_collective")["text"], "Rank 2");
}

#[test]
fn a_root_that_is_held_up_by_its_receivers_is_not_transferring() {
    let run = run_of(2, |rank, calls| {
        let bcast = collective(Operation::Bcast, WORLD, 0, Some(0), true);
        calls.call("MPI_Bcast", if rank == 0 { 10 } else { 90 }..95, &[bcast]);
    });
    assert_split(&run, "MPI_Bcast", [0.0, 0.0, 80.0, 10.0], Some(1));
}
