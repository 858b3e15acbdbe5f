//! Gives a message the same name on its sender's timeline and on its receiver's.

use profile_format::Error;
use profile_format::timeline::{Communicator, Event, EventKind, Timeline};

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
    let mut numbers = numbers(timeline)?.into_iter();
    Ok(timeline.events()?.map(move |event| {
        let event = event?;
        let name = |channel| Some(MessageId { channel, number: numbers.next()? });
        Ok((event, channel(timeline, &event).and_then(name)))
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

/// The number of each send and receive, in the order of the events. MPI matches receives in the
/// order in which they were posted, and a timeline has them as they completed.
fn numbers(timeline: &Timeline) -> Result<Vec<usize>, Error> {
    let mut messages = Vec::new();
    // Sends and receives may be counted apart, and each count wraps around.
    let mut latest = [0i64; 2];
    for event in timeline.events()? {
        let event = event?;
        let Some(channel) = channel(timeline, &event) else { continue };
        let sends = matches!(event.kind, EventKind::Send { .. });
        let posted = event.envelope.map(|envelope| {
            let latest = &mut latest[usize::from(sends)];
            *latest += i64::from(envelope.order.wrapping_sub(*latest as u32) as i32);
            *latest
        });
        messages.push(((channel, sends), posted, messages.len()));
    }
    messages.sort_unstable();
    let mut numbers = vec![0; messages.len()];
    for of_channel in messages.chunk_by(|a, b| a.0 == b.0) {
        of_channel.iter().enumerate().for_each(|(number, &(.., place))| numbers[place] = number);
    }
    Ok(numbers)
}
