//! Finding the exchanges that a program repeats, from a profile alone.

use result_reader::exchanges::ProgramExchange;

use crate::launch::scratch;
use crate::recorded::Recorded;
use crate::support::{MPI_RECORD, assert_one_message, c_program, launch, run_quietly};

/// On a ring of three ranks, the largest messages first.
fn exchanges_of(name: &str) -> Vec<ProgramExchange> {
    let folder = scratch();
    run_quietly(launch(&folder).ranks(3).arg(MPI_RECORD).arg(c_program("exchanges")).arg(name));
    let mut exchanges = Recorded::whole(&folder, 3).exchanges();
    exchanges.sort_by_key(|exchange| std::cmp::Reverse(exchange.messages[0].bytes));
    exchanges
}

/// How often it ran, and each message's sender, receiver and size.
type Shape = (u64, Vec<(u32, u32, u64)>);

fn shapes(exchanges: &[ProgramExchange]) -> Vec<Shape> {
    let shape = |it: &ProgramExchange| {
        (it.count, it.messages.iter().map(|it| (it.from, it.to, it.bytes)).collect())
    };
    exchanges.iter().map(shape).collect()
}

fn both_ways(count: u64, bytes: u64) -> Shape {
    let half = bytes / 2;
    (
        count,
        vec![(0, 1, bytes), (0, 2, half), (1, 0, half), (1, 2, bytes), (2, 0, bytes), (2, 1, half)],
    )
}

fn ring(count: u64) -> Shape {
    (count, vec![(0, 1, 640), (1, 2, 640), (2, 0, 640)])
}

#[test]
fn the_levels_of_a_multigrid_cycle_stay_apart() {
    let exchanges = exchanges_of("levels");
    assert_eq!(
        shapes(&exchanges),
        [both_ways(20, 16_000), both_ways(40, 4000), both_ways(20, 1000)]
    );
    assert_eq!(exchanges[0].call_sites[0].function.as_deref(), Some("both_ways"));
    // It sleeps for 2 ms between start and wait.
    assert!(exchanges[0].ranks.iter().all(|part| part.compute_s >= 20.0 * 0.002));
}

#[test]
fn sizes_that_drift_are_alike_only_within_a_tenth() {
    let exchanges = exchanges_of("drift");
    assert!(exchanges.len() > 3, "{exchanges:?}");
    for message in exchanges.iter().flat_map(|exchange| &exchange.messages) {
        assert!(10 * message.most_bytes <= 11 * message.least_bytes, "{message:?}");
    }
}

#[test]
fn nothing_is_found_where_nothing_repeats() {
    assert_eq!(exchanges_of("once"), []);
}

#[test]
fn a_ring_is_one_exchange_however_it_is_written() {
    for name in ["blocking", "put", "early_receives", "late_waits", "standing_receive"] {
        assert_eq!(shapes(&exchanges_of(name)), [ring(20)], "{name}");
    }
}

#[test]
fn no_part_of_too_large_a_set_passes_for_an_exchange() {
    let folder = scratch();
    let launch = launch(&folder).arg(MPI_RECORD).arg(c_program("exchanges")).arg("flood");
    assert_one_message(&launch.run().succeeds(), "more than 1,024 messages");
    let recorded = Recorded::within(&folder);
    assert_eq!(recorded.mpi(0).exchanges, []);
    assert_eq!(recorded.traffic(), [((0, 0), (3300, 3300))].into());
}
