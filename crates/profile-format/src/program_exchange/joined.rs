//! An exchange over all its ranks.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::part::Part;
use crate::exchange::{Exchange, Message, Transfer};
use crate::mpi_calls::CallSite;

/// A set of messages that a program repeats together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ProgramExchange {
    /// How often it ran.
    pub count: u64,
    /// The messages of one repetition, by sender and then by receiver. Two ranks may have several,
    /// and a rank may send to itself.
    pub messages: Vec<PairMessage>,
    /// The calls that it is made of, with one that begins a transfer first. Their totals are one
    /// rank's, and may include other exchanges.
    pub call_sites: Vec<CallSite>,
    /// The ranks that take part, in rising order.
    pub ranks: Vec<RankPart>,
}

/// One message of a [`ProgramExchange`], between ranks of `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PairMessage {
    /// The rank that the data leaves.
    pub from: u32,
    /// The rank that it reaches.
    pub to: u32,
    /// Its mean size, rounded.
    pub bytes: u64,
    /// Its smallest size.
    pub least_bytes: u64,
    /// Its largest size.
    pub most_bytes: u64,
}

/// One rank's time in a [`ProgramExchange`]. The fields are those of [`Exchange`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct RankPart {
    /// The rank.
    pub rank: u32,
    /// The time in its calls, over all repetitions.
    pub calls_s: f64,
    /// The part of that in calls that only wait or test.
    pub wait_s: f64,
    /// The least time in its calls in one repetition.
    pub least_calls_s: f64,
    /// The compute between start and wait, over all repetitions.
    pub compute_s: f64,
}

impl ProgramExchange {
    /// The time in its calls, summed over its ranks and repetitions.
    pub fn calls_s(&self) -> f64 {
        self.ranks.iter().map(|part| part.calls_s).sum()
    }

    /// `parts` are in the order of their ranks.
    pub(super) fn of(parts: &[Part]) -> Self {
        let by_rank = || parts.chunk_by(|a, b| a.rank == b.rank);
        let most = parts.iter().map(|part| part.exchange.count).max();
        let count = most.max(by_rank().map(repetitions).min()).unwrap_or(0).max(1);
        let mut messages = Vec::from_iter(by_rank().flat_map(|parts| messages(parts, count)));
        messages.sort_by_key(|message| (message.from, message.to));
        let ranks = by_rank().map(|parts| rank_part(parts, count)).collect();
        Self { count, messages, call_sites: call_sites(parts), ranks }
    }
}

/// One rank's parts that differ only in their sizes took turns, so their counts add up.
fn repetitions(parts: &[Part]) -> u64 {
    let mut counts: BTreeMap<Vec<_>, u64> = BTreeMap::new();
    for Part { exchange, .. } in parts {
        let shape = exchange.messages.iter().map(|it| (it.transfer, it.peer, it.call_site));
        let count = counts.entry(shape.collect()).or_default();
        *count = count.saturating_add(exchange.count);
    }
    counts.into_values().max().unwrap_or(0)
}

fn begins_a_transfer(message: &&Message) -> bool {
    message.transfer != Transfer::Receive
}

/// The transfers that one rank begins.
fn messages(parts: &[Part], count: u64) -> Vec<PairMessage> {
    let mut sums: BTreeMap<_, (PairMessage, u64)> = BTreeMap::new();
    for &Part { rank, exchange, .. } in parts {
        let mut earlier: BTreeMap<_, usize> = BTreeMap::new();
        for message in exchange.messages.iter().filter(begins_a_transfer) {
            let &Message { transfer, peer, call_site, least_bytes, most_bytes, .. } = message;
            let (from, to) = if transfer == Transfer::Get { (peer, rank) } else { (rank, peer) };
            let number = earlier.entry((from, to, call_site)).or_default();
            let first = PairMessage { from, to, bytes: 0, least_bytes, most_bytes };
            let (sum, times) = sums.entry((from, to, call_site, *number)).or_insert((first, 0));
            *number += 1;
            *times = times.saturating_add(exchange.count);
            sum.bytes = sum.bytes.saturating_add(message.bytes);
            sum.least_bytes = sum.least_bytes.min(least_bytes);
            sum.most_bytes = sum.most_bytes.max(most_bytes);
        }
    }
    let mean = |(sum, times): (PairMessage, u64)| {
        let times = times.clamp(1, count);
        PairMessage { bytes: sum.bytes.saturating_add(times / 2) / times, ..sum }
    };
    sums.into_values().map(mean).collect()
}

fn rank_part(parts: &[Part], count: u64) -> RankPart {
    let sum = |time: fn(&Exchange) -> f64| parts.iter().map(|it| time(it.exchange)).sum::<f64>();
    RankPart {
        rank: parts[0].rank,
        calls_s: sum(|it| it.calls_s),
        wait_s: sum(|it| it.wait_s),
        least_calls_s: sum(|it| it.least_calls_s * it.count as f64) / count as f64,
        compute_s: sum(|it| it.compute_s),
    }
}

fn call_sites(parts: &[Part]) -> Vec<CallSite> {
    let leading = parts.iter().find_map(|part| {
        part.call_site(part.exchange.messages.iter().find(begins_a_transfer)?.call_site)
    });
    let mut seen = BTreeSet::new();
    let all = leading.into_iter().chain(parts.iter().flat_map(|part| part.call_sites()));
    all.filter(|site| seen.insert(site.key())).cloned().collect()
}
