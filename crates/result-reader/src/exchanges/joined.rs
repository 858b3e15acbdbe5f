//! An exchange over all its ranks.

use std::collections::BTreeSet;

use profile_format::exchange::Transfer;
use profile_format::mpi_calls::CallSite;

use super::Part;
use crate::telling_callers;

/// A set of messages that a program repeats together.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramExchange {
    /// How often it ran.
    pub count: u64,
    /// The messages of one repetition, by sender and then by receiver. Two ranks may have several,
    /// and a rank may send to itself.
    pub messages: Vec<PairMessage>,
    /// Of all messages in all repetitions.
    pub total_bytes: u64,
    /// The calls that it is made of, with one that begins a transfer first. Their totals are one
    /// rank's, and may include other exchanges.
    pub call_sites: Vec<CallSite>,
    /// The functions that it runs under, the innermost first.
    pub callers: Vec<String>,
    /// The ranks that take part, in rising order.
    pub ranks: Vec<RankPart>,
}

/// One message of an exchange, between ranks of `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PairMessage {
    pub from: u32,
    pub to: u32,
    /// Its mean size, rounded down.
    pub bytes: u64,
    pub least_bytes: u64,
    pub most_bytes: u64,
}

/// One rank's time in an exchange.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RankPart {
    pub rank: u32,
    /// In its calls, over all repetitions.
    pub calls_s: f64,
    /// The least in its calls in one repetition.
    pub least_calls_s: f64,
    /// The compute between start and wait, over all repetitions.
    pub compute_s: f64,
}

impl ProgramExchange {
    /// The time in its calls, summed over its ranks and repetitions.
    pub fn calls_s(&self) -> f64 {
        self.ranks.iter().map(|part| part.calls_s).sum()
    }

    /// Where the program starts it. A line of source says more than callers do, but a library's
    /// offset says less.
    pub fn place(&self) -> String {
        match (self.call_sites.first(), telling_callers(&self.callers)) {
            (Some(site), _) if site.line.is_some() => site.to_string(),
            (_, Some(callers)) => callers,
            (site, None) => site.map(ToString::to_string).unwrap_or_default(),
        }
    }

    /// `parts` are in the order of their ranks. Nothing if none of them sends.
    pub(super) fn of(parts: &[Part]) -> Option<Self> {
        let senders = || parts.iter().filter(|part| part.sends());
        let (first, count) = (senders().next()?, senders().map(|part| part.round.count).min()?);
        let mut exchange =
            Self { count, callers: first.calls.named(&first.round.callers), ..Self::default() };
        let mut seen = BTreeSet::new();
        for part in [first].into_iter().chain(parts) {
            let starts = part.round.messages.iter().map(|message| message.call_site);
            let sites = starts.chain([part.round.completed_at]).filter_map(|it| part.call_site(it));
            let new = part.first_site().into_iter().chain(sites).filter(|it| seen.insert(it.key()));
            exchange.call_sites.extend(new.cloned());
        }
        for part in parts {
            exchange.add_messages(part);
            exchange.add_times(part);
        }
        exchange.messages.sort_by_key(|message| (message.from, message.to));
        Some(exchange)
    }

    fn add_messages(&mut self, part: &Part) {
        for message in part.transfers() {
            let is_get = message.transfer == Transfer::Get;
            let (from, to) =
                if is_get { (message.peer, part.rank) } else { (part.rank, message.peer) };
            let (least_bytes, most_bytes) = (message.least_bytes, message.most_bytes);
            // A rank that saves while it runs may have added a size, and not yet its count.
            let all = message.bytes.min(most_bytes.saturating_mul(part.round.count));
            let bytes = all / part.round.count;
            self.messages.push(PairMessage { from, to, bytes, least_bytes, most_bytes });
            let ours = u128::from(all) * u128::from(self.count) / u128::from(part.round.count);
            self.total_bytes = self.total_bytes.saturating_add(ours as u64);
        }
    }

    fn add_times(&mut self, &Part { rank, round, .. }: &Part) {
        if self.ranks.last().is_none_or(|last| last.rank != rank) {
            self.ranks.push(RankPart { rank, ..RankPart::default() });
        }
        let Some(own) = self.ranks.last_mut() else { return };
        let share = (self.count as f64 / round.count as f64).min(1.0);
        own.calls_s += share * round.calls_s;
        own.compute_s += share * round.compute_s;
        own.least_calls_s += round.least_calls_s;
    }
}
