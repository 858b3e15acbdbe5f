//! Timelines as a Perfetto trace: a process for each rank, and a track for each thread and stream.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use profile_format::timeline::{Collective, EventKind, Timeline};

use super::location_name;
use super::protobuf::Message;
use super::steps::{self, Step};

// Field numbers and values from perfetto_trace.proto.
const TRACE_PACKET: u64 = 1;

mod packet {
    pub(super) const TIMESTAMP: u64 = 8;
    pub(super) const SEQUENCE_ID: u64 = 10;
    pub(super) const TRACK_EVENT: u64 = 11;
    pub(super) const INTERNED_DATA: u64 = 12;
    pub(super) const SEQUENCE_FLAGS: u64 = 13;
    pub(super) const TRACK_DESCRIPTOR: u64 = 60;
    pub(super) const CLEARS_STATE: u64 = 1;
    pub(super) const NEEDS_STATE: u64 = 2;
}

mod interned {
    pub(super) const EVENT_NAMES: u64 = 2;
    pub(super) const ID: u64 = 1;
    pub(super) const NAME: u64 = 2;
}

mod track {
    pub(super) const UUID: u64 = 1;
    pub(super) const NAME: u64 = 2;
    pub(super) const PROCESS: u64 = 3;
    pub(super) const PARENT_UUID: u64 = 5;
    pub(super) const SIBLING_MERGE_BEHAVIOR: u64 = 15;
    pub(super) const NEVER_MERGE: u64 = 2;
    pub(super) const PID: u64 = 1;
    pub(super) const PROCESS_NAME: u64 = 6;
}

mod event {
    pub(super) const ANNOTATIONS: u64 = 4;
    pub(super) const TYPE: u64 = 9;
    pub(super) const NAME_ID: u64 = 10;
    pub(super) const TRACK_UUID: u64 = 11;
    pub(super) const NAME: u64 = 23;
    pub(super) const FLOW_IDS: u64 = 47;
    pub(super) const BEGIN: u64 = 1;
    pub(super) const END: u64 = 2;
    pub(super) const INSTANT: u64 = 3;
}

mod annotation {
    pub(super) const NUMBER: u64 = 3;
    pub(super) const SIGNED: u64 = 4;
    pub(super) const TEXT: u64 = 6;
    pub(super) const NAME: u64 = 10;
}

pub(super) fn write(timelines: &[Timeline], path: &Path) -> anyhow::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    // After a loss the n-th send is no longer the n-th receive, and arrows would lie.
    let draws_arrows = timelines.iter().all(|timeline| timeline.lost_events == 0);
    for timeline in timelines {
        let attached = vec![None; timeline.locations.len()];
        let mut rank = Rank { timeline, file: &mut file, draws_arrows, attached };
        rank.describe()?;
        steps::walk(timeline, |step| rank.step(step))?;
    }
    Ok(file.flush()?)
}

/// Writes one rank's packets, as a sequence of their own.
struct Rank<'a> {
    timeline: &'a Timeline,
    file: &'a mut BufWriter<File>,
    draws_arrows: bool,
    /// By location, the peer and bytes that the next leave carries.
    attached: Vec<Option<(Option<u32>, u64)>>,
}

impl Rank<'_> {
    /// Perfetto keeps 0 for itself, among processes and sequences alike.
    fn id(&self) -> u64 {
        u64::from(self.timeline.origin.rank) + 1
    }

    fn track(&self, location: Option<usize>) -> u64 {
        self.id() << 32 | location.map_or(0, |location| location as u64 + 1)
    }

    fn packet(&mut self, flags: u64, packet: Message) -> io::Result<()> {
        let packet =
            packet.number(packet::SEQUENCE_ID, self.id()).number(packet::SEQUENCE_FLAGS, flags);
        self.file.write_all(&Message::default().message(TRACE_PACKET, packet).0)
    }

    fn describe(&mut self) -> io::Result<()> {
        let Timeline { origin, regions, locations, .. } = self.timeline;
        let names = regions.iter().zip(1u64..).fold(Message::default(), |names, (region, id)| {
            let name =
                Message::default().number(interned::ID, id).text(interned::NAME, &region.name);
            names.message(interned::EVENT_NAMES, name)
        });
        let name = format!("rank {} on {}", origin.rank, origin.host);
        let process =
            Message::default().number(track::PID, self.id()).text(track::PROCESS_NAME, &name);
        let process = Message::default()
            .number(track::UUID, self.track(None))
            .message(track::PROCESS, process);
        let first = Message::default().message(packet::INTERNED_DATA, names);
        self.packet(packet::CLEARS_STATE, first.message(packet::TRACK_DESCRIPTOR, process))?;
        for (place, location) in locations.iter().enumerate() {
            let track = Message::default()
                .number(track::UUID, self.track(Some(place)))
                .number(track::PARENT_UUID, self.track(None))
                .number(track::SIBLING_MERGE_BEHAVIOR, track::NEVER_MERGE)
                .text(track::NAME, &location_name(&location.name, location.device));
            self.packet(0, Message::default().message(packet::TRACK_DESCRIPTOR, track))?;
        }
        Ok(())
    }

    fn step(&mut self, step: Step<'_>) -> io::Result<()> {
        let Step { location, time_ns, kind, phase, .. } = step;
        let event = Message::default().number(event::TRACK_UUID, self.track(Some(location)));
        let event = match kind {
            EventKind::Enter { region } => {
                let begin =
                    event.number(event::TYPE, event::BEGIN).number(event::NAME_ID, region + 1);
                phase.into_iter().fold(begin, |begin, phase| {
                    begin.message(event::ANNOTATIONS, named("phase").text(annotation::TEXT, phase))
                })
            }
            EventKind::Leave { .. } => {
                let end = event.number(event::TYPE, event::END);
                self.attached[location].take().into_iter().fold(end, annotate)
            }
            EventKind::Attach { peer, bytes } => {
                self.attached[location] = Some((peer, bytes));
                return Ok(());
            }
            EventKind::Send { peer, bytes } => {
                self.message(transfer(event, "send", peer, bytes), &step)
            }
            EventKind::Receive { peer, bytes } => {
                self.message(transfer(event, "receive", peer, bytes), &step)
            }
            EventKind::Put { peer, bytes, communicator } => {
                self.on(transfer(event, "put", peer, bytes), communicator)
            }
            EventKind::Get { peer, bytes, communicator } => {
                self.on(transfer(event, "get", peer, bytes), communicator)
            }
            EventKind::Collective(collective) => self.collective(event, collective),
            EventKind::CollectiveCompleted { communicator, order } => {
                let event = self.on(instant(event, "collective completed"), communicator);
                with_numbers(event, [("order", order.into())])
            }
            _ => return Ok(()),
        };
        let packet = Message::default().number(packet::TIMESTAMP, time_ns);
        self.packet(packet::NEEDS_STATE, packet.message(packet::TRACK_EVENT, event))
    }

    /// The two ends of a message share a flow, which the viewer draws as an arrow.
    fn message(&self, mut event: Message, step: &Step<'_>) -> Message {
        if let Some(envelope) = step.envelope {
            let tag = named("tag").number(annotation::SIGNED, i64::from(envelope.tag) as u64);
            event = self.on(event.message(event::ANNOTATIONS, tag), envelope.communicator);
        }
        let flow = BuildHasherDefault::<DefaultHasher>::new().hash_one(step.message);
        if self.draws_arrows { event.fixed64(event::FLOW_IDS, flow) } else { event }
    }

    fn collective(&self, event: Message, it: Collective) -> Message {
        let operation = named("operation").text(annotation::TEXT, &format!("{:?}", it.operation));
        let event = instant(event, "collective").message(event::ANNOTATIONS, operation);
        let numbers = [("order", it.order.into()), ("sent", it.sent), ("received", it.received)];
        let root = it.root.map(|root| ("root", root.into()));
        with_numbers(self.on(event, it.communicator), numbers.into_iter().chain(root))
    }

    /// Names need not differ, so the key is added.
    fn on(&self, event: Message, communicator: u32) -> Message {
        let it = &self.timeline.communicators[communicator as usize];
        let name = format!("{} ({:x})", it.name, it.key);
        event.message(event::ANNOTATIONS, named("communicator").text(annotation::TEXT, &name))
    }
}

fn instant(event: Message, name: &str) -> Message {
    event.number(event::TYPE, event::INSTANT).text(event::NAME, name)
}

fn transfer(event: Message, name: &str, peer: u32, bytes: u64) -> Message {
    annotate(instant(event, name), (Some(peer), bytes))
}

fn named(name: &str) -> Message {
    Message::default().text(annotation::NAME, name)
}

fn annotate(event: Message, (peer, bytes): (Option<u32>, u64)) -> Message {
    with_numbers(
        event,
        [("bytes", bytes)].into_iter().chain(peer.map(|peer| ("peer", peer.into()))),
    )
}

fn with_numbers<'a>(event: Message, values: impl IntoIterator<Item = (&'a str, u64)>) -> Message {
    values.into_iter().fold(event, |event, (name, value)| {
        event.message(event::ANNOTATIONS, named(name).number(annotation::NUMBER, value))
    })
}
