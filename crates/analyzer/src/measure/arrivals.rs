//! When each rank arrived for its messages and collectives, and so whom a wait was for.

use super::stretches::Stretches;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use profile_format::Error;
use profile_format::timeline::{Operation, Timeline};

use super::waits::{self, Arrival, CollectiveId, Observation, Wait};
use crate::message_ids::{Channel, MessageId};
use crate::model::Lateness;

/// A rank that arrived at this time. Of two at the same time, the later kind of lateness explains more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Latecomer {
    pub(super) time_ns: u64,
    pub(super) lateness: Lateness,
    pub(super) rank: u32,
}

/// Each channel's arrivals, by the messages' numbers.
type ByChannel = HashMap<Channel, BTreeMap<usize, Arrival>>;

pub(super) struct Arrivals {
    /// Only the arrivals near these are kept.
    pub(super) stretches: Stretches,
    senders: ByChannel,
    receivers: ByChannel,
    collectives: HashMap<CollectiveId, Entries>,
}

/// When the members of a collective entered it.
#[derive(Clone, Copy)]
struct Entries {
    operation: Operation,
    members: usize,
    entered: usize,
    last: Latecomer,
    root: Option<Latecomer>,
}

impl Arrivals {
    pub(super) fn new(stretches: Stretches) -> Self {
        Self {
            stretches,
            senders: HashMap::new(),
            receivers: HashMap::new(),
            collectives: HashMap::new(),
        }
    }

    /// One rank's, for its collectives and for its messages to and from the `waiting` ranks.
    pub(super) fn of(
        timeline: &Timeline,
        waiting: &BTreeSet<u32>,
        stretches: Stretches,
    ) -> Result<Self, Error> {
        let keep = |arrivals: &mut ByChannel, MessageId { channel, number }, arrival: Arrival| {
            if stretches.is_near(arrival.started_ns) {
                arrivals.entry(channel).or_default().insert(number, arrival);
            }
        };
        let (mut all, rank) = (Self::new(stretches), timeline.origin.rank);
        waits::follow(timeline, |observation| match observation {
            Observation::Sent(id, at) if waiting.contains(&id.channel.to) => {
                keep(&mut all.senders, id, at)
            }
            Observation::Received(id, at) if waiting.contains(&id.channel.from) => {
                keep(&mut all.receivers, id, at)
            }
            Observation::Entered { id, operation, is_root, members, time_ns }
                if stretches.is_near(time_ns) =>
            {
                let last = Latecomer { time_ns, lateness: Lateness::Collective, rank };
                let root = is_root.then_some(last);
                all.collectives.insert(id, Entries { operation, members, entered: 1, last, root });
            }
            _ => {}
        })?;
        Ok(all)
    }

    pub(super) fn joined(mut self, other: Self) -> Self {
        self.senders.extend(other.senders);
        self.receivers.extend(other.receivers);
        for (id, theirs) in other.collectives {
            let add = |ours: &mut Entries| {
                ours.entered += theirs.entered;
                (ours.last, ours.root) = (ours.last.max(theirs.last), ours.root.max(theirs.root));
            };
            self.collectives.entry(id).and_modify(add).or_insert(theirs);
        }
        self
    }

    /// The last sender to start a message that `wait` received, and then the last of all the ranks
    /// that it waited for. It was on `rank`. Nothing where their timelines are missing.
    pub(super) fn latecomers(&self, rank: u32, wait: &Wait) -> Option<[Option<Latecomer>; 2]> {
        let arrival =
            |of: &ByChannel, id: &MessageId| of.get(&id.channel)?.get(&id.number).copied();
        // A rank that arrives after the wait has ended was not needed, as for an eager send.
        let is_needed = |late: &Latecomer| late.time_ns < wait.time_ns.end;
        let (mut sender, mut last) = (None, None);
        for id in &wait.received {
            let Arrival { started_ns, blocked_ns } = arrival(&self.senders, id)?;
            let at =
                |time_ns| Latecomer { time_ns, lateness: Lateness::Sender, rank: id.channel.from };
            sender = sender.max(Some(at(started_ns)));
            last = last.max(Some(at(blocked_ns)).filter(is_needed));
        }
        let mut is_known = !wait.received.is_empty();
        for id in &wait.sent {
            let Some(it) = arrival(&self.receivers, id) else { continue };
            let at =
                |time_ns| Latecomer { time_ns, lateness: Lateness::Receiver, rank: id.channel.to };
            last = last
                .max([it.started_ns, it.blocked_ns].map(at).into_iter().filter(is_needed).max());
            is_known = true;
        }
        for entries in wait.collectives.iter().filter_map(|id| self.collectives.get(id)) {
            is_known = true;
            last = last.max(match entries.operation {
                _ if entries.entered < entries.members => return None,
                // These need every member, even if an error of the clocks says otherwise.
                Operation::Barrier
                | Operation::Allreduce
                | Operation::Allgather
                | Operation::Alltoall => Some(entries.last),
                Operation::Bcast | Operation::Scatter | Operation::Scatterv
                    if entries.root.is_some_and(|root| root.rank != rank) =>
                {
                    entries.root
                }
                _ => [Some(entries.last), entries.root].into_iter().flatten().find(is_needed),
            });
        }
        is_known.then_some([sender, last])
    }
}
