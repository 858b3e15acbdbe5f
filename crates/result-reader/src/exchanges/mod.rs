//! The exchanges that a recorded program repeats, joined from the rounds that its ranks stored.
//!
//! An exchange has at most one sending round from each rank, and they all ran about as often. Its
//! count is the least of theirs. So no message is counted twice, and whatever belongs to no exchange
//! is the rest of the traffic.

mod groups;
mod joined;

pub use joined::{PairMessage, ProgramExchange, RankPart};
use profile_format::exchange::{Exchange, Message, Transfer};
use profile_format::mpi_calls::{CallSite, MpiCalls, Volume};

/// Together they are all of a launch's traffic.
#[derive(Debug, Default)]
pub struct Exchanges {
    /// The one that took the most time comes first.
    pub repeated: Vec<ProgramExchange>,
    /// What ran only once, what a limit of the recorder dropped, and what some ranks ran more often
    /// than others.
    pub rest: Volume,
}

/// One rank's stored round.
#[derive(Clone, Copy)]
struct Part<'a> {
    rank: u32,
    /// How many of the rank's rounds first ran before it.
    turn: usize,
    calls: &'a MpiCalls,
    round: &'a Exchange,
}

impl<'a> Part<'a> {
    /// Its sends, puts and gets.
    fn transfers(&self) -> impl Iterator<Item = &'a Message> + use<'a> {
        self.round.messages.iter().filter(|message| message.transfer != Transfer::Receive)
    }

    fn sends(&self) -> bool {
        self.transfers().next().is_some()
    }

    fn call_site(&self, place: u32) -> Option<&'a CallSite> {
        self.calls.call_sites.get(place as usize)
    }

    /// The call that begins its first transfer.
    fn first_site(&self) -> Option<&'a CallSite> {
        self.call_site(self.transfers().next()?.call_site)
    }
}

/// `ranks` are in rising order. Ranks that did not finish have saved at different times.
pub fn join<'a>(
    ranks: impl IntoIterator<Item = (u32, &'a MpiCalls)>,
    is_finished: bool,
) -> Exchanges {
    let (mut parts, mut rest) = (Vec::new(), Volume::default());
    for (rank, calls) in ranks {
        let rounds = calls.exchanges.iter().filter(|round| round.count > 0);
        parts.extend(rounds.enumerate().map(|(turn, round)| Part { rank, turn, calls, round }));
        for (.., volume) in calls.traffic(rank) {
            rest.messages = rest.messages.saturating_add(volume.messages);
            rest.bytes = rest.bytes.saturating_add(volume.bytes);
        }
    }
    let least_ratio = if is_finished { 0.9 } else { 0.5 };
    let groups = groups::of(&parts, least_ratio);
    let mut repeated = Vec::from_iter(groups.iter().filter_map(|it| ProgramExchange::of(it)));
    repeated.sort_by(|a, b| b.calls_s().total_cmp(&a.calls_s()));
    for exchange in &repeated {
        let messages = exchange.count.saturating_mul(exchange.messages.len() as u64);
        rest.messages = rest.messages.saturating_sub(messages);
        rest.bytes = rest.bytes.saturating_sub(exchange.total_bytes);
    }
    Exchanges { repeated, rest }
}
