//! Gives a message the same name on its sender's timeline and on its receiver's.

use profile_format::Error;
use profile_format::timeline::{Communicator, Event, EventKind, Timeline};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// The messages that cannot overtake one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Channel {
    pub(crate) from: u32,
    pub(crate) to: u32,
    /// The communicator's key and the tag, where they were recorded.
    envelope: Option<(u64, i32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MessageId {
    pub(crate) channel: Channel,
    /// How many messages of its channel were posted before it.
    pub(crate) number: usize,
}

/// A communicator's key and lowest member. Two that share no member may have the same key.
pub(crate) type CommunicatorId = (u64, Option<u32>);

pub(crate) fn communicator_id(communicator: &Communicator) -> CommunicatorId {
    let members = communicator.members.iter().chain(&communicator.remote_members);
    (communicator.key, members.min().copied())
}

/// The events of `timeline`, with a name for each send and receive.
pub(crate) fn events(
    timeline: &Timeline,
) -> Result<impl Iterator<Item = Result<(Event, Option<MessageId>), Error>>, Error> {
    let mut numbers = Numbers::new(timeline, timeline.events()?.fuse());
    Ok(timeline.events()?.map(move |event| {
        let event = event?;
        let Some(channel) = channel(timeline, &event) else { return Ok((event, None)) };
        let number = numbers.next(matches!(event.kind, EventKind::Send { .. }));
        Ok((event, number.map(|number| MessageId { channel, number })))
    }))
}

fn channel(timeline: &Timeline, event: &Event) -> Option<Channel> {
    let (from, to) = match event.kind {
        EventKind::Send { peer, .. } => (timeline.origin.rank, peer),
        EventKind::Receive { peer, .. } => (peer, timeline.origin.rank),
        _ => return None,
    };
    let key = |communicator: u32| timeline.communicators[communicator as usize].key;
    Some(Channel { from, to, envelope: event.envelope.map(|it| (key(it.communicator), it.tag)) })
}

/// How many later messages may complete before one that was posted ahead of them.
const LOOK_AHEAD: usize = 1 << 16;

/// Numbers the sends and receives in the order of their events. MPI matches receives in the order in
/// which they were posted, and a timeline has them as they completed, so this reads ahead.
struct Numbers<'a, Events> {
    timeline: &'a Timeline,
    ahead: Events,
    /// The messages that have been read and not asked for, with their numbers once known.
    window: VecDeque<Option<usize>>,
    asked: usize,
    /// Receives, then sends.
    sides: [Side; 2],
}

#[derive(Default)]
struct Side {
    /// The recorder's count of postings, which wraps around in the file.
    latest: i64,
    /// By posting, the messages without a number, each with its place among all.
    unnumbered: BinaryHeap<Reverse<(Option<i64>, usize, Channel)>>,
    counts: FxHashMap<Channel, usize>,
}

impl<'a, Events: Iterator<Item = Result<Event, Error>>> Numbers<'a, Events> {
    fn new(timeline: &'a Timeline, ahead: Events) -> Self {
        Self { timeline, ahead, window: VecDeque::new(), asked: 0, sides: Default::default() }
    }

    /// The number of the next message.
    fn next(&mut self, sends: bool) -> Option<usize> {
        self.read_ahead();
        let side = &mut self.sides[usize::from(sends)];
        while self.window.front()?.is_none() {
            let Reverse((_, place, channel)) = side.unnumbered.pop()?;
            let count = side.counts.entry(channel).or_default();
            self.window[place - self.asked] = Some(*count);
            *count += 1;
        }
        self.asked += 1;
        self.window.pop_front()?
    }

    /// An error ends it quietly: the reader behind it comes to the same one.
    fn read_ahead(&mut self) {
        while self.window.len() < LOOK_AHEAD
            && let Some(Ok(event)) = self.ahead.next()
        {
            let Some(channel) = channel(self.timeline, &event) else { continue };
            let side = &mut self.sides[usize::from(matches!(event.kind, EventKind::Send { .. }))];
            let posted = event.envelope.map(|envelope| {
                side.latest += i64::from(envelope.order.wrapping_sub(side.latest as u32) as i32);
                side.latest
            });
            side.unnumbered.push(Reverse((posted, self.asked + self.window.len(), channel)));
            self.window.push_back(None);
        }
    }
}
