//! Joining the ranks' exchanges.

use std::collections::HashMap;

use profile_format::exchange::Transfer::{self, Get, Receive, Send};
use profile_format::exchange::{Exchange, Message};
use profile_format::mpi_calls::{CallSite, MpiCalls};
use profile_format::program_exchange::{ProgramExchange, join};

const WAIT: u32 = 3;

/// Stores one rank's exchanges, each of which runs all its repetitions before the next.
#[derive(Default)]
struct Rank {
    calls: MpiCalls,
    ordinals: HashMap<(Transfer, u32), u64>,
}

impl Rank {
    /// Each message is a transfer, a peer and a size. A byte takes a second.
    fn repeat(&mut self, count: u64, messages: &[(Transfer, u32, u64)]) -> &mut Exchange {
        let mut exchange = Exchange::default();
        for &(transfer, peer, bytes) in messages {
            let ordinal = self.ordinals.entry((transfer, peer)).or_default();
            *ordinal += count;
            let mut it = Message::default();
            (it.transfer, it.peer, it.call_site) = (transfer, peer, transfer as u32);
            (it.bytes, it.least_bytes, it.most_bytes) = (count * bytes, bytes, bytes);
            it.last_ordinal = *ordinal - 1;
            exchange.calls_s += it.bytes as f64;
            exchange.messages.push(it);
        }
        (exchange.count, exchange.completed_at) = (count, WAIT);
        self.calls.exchanges.push(exchange);
        self.calls.exchanges.last_mut().unwrap()
    }

    fn swap(&mut self, count: u64, peers: &[(u32, u64)]) -> &mut Exchange {
        let both = |&(peer, bytes): &(u32, u64)| [(Receive, peer, bytes), (Send, peer, bytes)];
        self.repeat(count, &Vec::from_iter(peers.iter().flat_map(both)))
    }
}

fn joined(ranks: u32, program: impl Fn(u32, &mut Rank)) -> Vec<ProgramExchange> {
    let site = |call: &str| {
        let mut site = CallSite::default();
        site.call = call.into();
        site
    };
    let recorded = Vec::from_iter((0..ranks).map(|number| {
        let mut rank = Rank::default();
        rank.calls.call_sites = ["send", "receive", "put", "wait"].map(site).to_vec();
        program(number, &mut rank);
        rank.calls
    }));
    join((0..).zip(&recorded))
}

/// Each exchange as its count and its messages, such as `10: 0>1 8, 1>0 8`.
fn told(exchanges: &[ProgramExchange]) -> Vec<String> {
    let tell = |exchange: &ProgramExchange| {
        let messages =
            exchange.messages.iter().map(|it| format!("{}>{} {}", it.from, it.to, it.bytes));
        format!("{}: {}", exchange.count, Vec::from_iter(messages).join(", "))
    };
    exchanges.iter().map(tell).collect()
}

#[test]
fn multigrid_levels_stay_apart_with_the_costliest_first() {
    let exchanges = joined(3, |number, rank| {
        let peers = [number.checked_sub(1), Some(number + 1).filter(|&peer| peer < 3)];
        for bytes in [8, 800] {
            rank.swap(10, &Vec::from_iter(peers.iter().flatten().map(|&peer| (peer, bytes))));
        }
    });
    let expected = ["10: 0>1 800, 1>0 800, 1>2 800, 2>1 800", "10: 0>1 8, 1>0 8, 1>2 8, 2>1 8"];
    assert_eq!(told(&exchanges), expected);
    let calls = Vec::from_iter(exchanges[0].call_sites.iter().map(|site| site.call.as_str()));
    assert_eq!(calls, ["send", "receive", "wait"]);
    assert_eq!(exchanges[0].calls_s(), 64_000.0);
}

#[test]
fn the_rows_of_a_grid_are_one_exchange_and_its_columns_another() {
    let exchanges = joined(4, |number, rank| {
        rank.swap(10, &[(number ^ 1, 8)]);
        rank.swap(10, &[(number ^ 2, 8)]);
    });
    assert_eq!(
        told(&exchanges),
        ["10: 0>1 8, 1>0 8, 2>3 8, 3>2 8", "10: 0>2 8, 1>3 8, 2>0 8, 3>1 8"]
    );
}

#[test]
fn a_jump_in_size_that_only_some_ranks_see_leaves_one_exchange() {
    let exchanges = joined(3, |number, rank| match number {
        0 => _ = rank.swap(10, &[(1, 8)]),
        _ => {
            for (count, bytes) in [(4, 100), (6, 600)] {
                let peers = [(3 - number, bytes), (0, 8)];
                rank.swap(count, &peers[..3 - number as usize]);
            }
        }
    });
    assert_eq!(told(&exchanges), ["10: 0>1 8, 1>0 8, 1>2 400, 2>1 400"]);
    let drifting = exchanges[0].messages[2];
    assert_eq!((drifting.least_bytes, drifting.most_bytes), (100, 600));
}

#[test]
fn ranks_that_were_killed_at_different_times_keep_their_sizes_and_exchanges() {
    let exchanges = joined(2, |number, rank| {
        rank.swap(100 + u64::from(number), &[(1 - number, 800)]);
        rank.swap(51 - u64::from(number), &[(1 - number, 800)]);
    });
    assert_eq!(told(&exchanges), ["101: 0>1 800, 1>0 800", "51: 0>1 800, 1>0 800"]);
}

#[test]
fn blocking_calls_are_one_exchange_unless_compute_separates_them() {
    for (gap_s, expected) in
        [(0.01, &["10: 0>1 80, 1>0 8"][..]), (1.0, &["10: 0>1 80", "10: 1>0 8"])]
    {
        let exchanges = joined(2, |number, rank| {
            let order = if number == 0 { [Send, Receive] } else { [Receive, Send] };
            for (transfer, bytes, follows, gap_s) in
                [(order[0], 80, 1, 1.0), (order[1], 8, 0, gap_s)]
            {
                let it = rank.repeat(10, &[(transfer, 1 - number, bytes)]);
                (it.completed_at, it.follows, it.gap_s) = (transfer as u32, Some(follows), gap_s);
            }
        });
        assert_eq!(told(&exchanges), expected);
    }
}

#[test]
fn a_get_moves_data_towards_the_rank_that_calls_it() {
    let exchanges = joined(3, |number, rank| _ = rank.repeat(5, &[(Get, (number + 1) % 3, 16)]));
    assert_eq!(told(&exchanges), ["5: 0>2 16, 1>0 16, 2>1 16"]);
}

#[test]
fn numbers_that_refer_to_nothing_do_no_harm() {
    let exchanges = joined(1, |_, rank| {
        let it = rank.repeat(2, &[(Send, 7, 8)]);
        (it.count, it.completed_at, it.messages[0].call_site, it.follows) = (0, 9, 9, Some(9));
    });
    assert!(exchanges[0].call_sites.is_empty());
    assert!(joined(2, |_, _| {}).is_empty());
}
