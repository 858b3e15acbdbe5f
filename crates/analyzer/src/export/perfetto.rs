//! Timelines as a Perfetto trace: a process for each rank, and a track for each thread and stream.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use profile_format::timeline::{EventKind, Timeline};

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
    pub(super) const TEXT: u64 = 6;
    pub(super) const NAME: u64 = 10;
}

pub(super) fn write(timelines: &[Timeline], path: &Path) -> anyhow::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    // After a loss the n-th send is no longer the n-th receive, and arrows would lie.
    let draws_arrows = timelines.iter().all(|timeline| timeline.lost_events == 0);
    for timeline in timelines {
        let attached = vec![None; timeline.locations.len()];
        let mut rank =
            Rank { timeline, file: &mut file, draws_arrows, messages: HashMap::new(), attached };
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
    /// How many have gone from one rank to another, by whether this rank sent them and by peer.
    messages: HashMap<(bool, u32), u64>,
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

    fn step(&mut self, Step { location, time_ns, kind, phase }: Step<'_>) -> io::Result<()> {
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
            EventKind::Send { peer, bytes } => self.message(event, true, peer, bytes),
            EventKind::Receive { peer, bytes } => self.message(event, false, peer, bytes),
            _ => return Ok(()),
        };
        let packet = Message::default().number(packet::TIMESTAMP, time_ns);
        self.packet(packet::NEEDS_STATE, packet.message(packet::TRACK_EVENT, event))
    }

    /// An instant. The two ends of a message share a flow, which the viewer draws as an arrow.
    fn message(&mut self, event: Message, sends: bool, peer: u32, bytes: u64) -> Message {
        let name = if sends { "send" } else { "receive" };
        let event = event.number(event::TYPE, event::INSTANT).text(event::NAME, name);
        let event = annotate(event, (Some(peer), bytes));
        let (rank, count) =
            (self.timeline.origin.rank, self.messages.entry((sends, peer)).or_default());
        *count += 1;
        let message = if sends { (rank, peer, *count) } else { (peer, rank, *count) };
        let flow = BuildHasherDefault::<DefaultHasher>::new().hash_one(message);
        if self.draws_arrows { event.fixed64(event::FLOW_IDS, flow) } else { event }
    }
}

fn named(name: &str) -> Message {
    Message::default().text(annotation::NAME, name)
}

fn annotate(event: Message, (peer, bytes): (Option<u32>, u64)) -> Message {
    let values = [("bytes", bytes)].into_iter().chain(peer.map(|peer| ("peer", peer.into())));
    values.fold(event, |event, (name, value)| {
        event.message(event::ANNOTATIONS, named(name).number(annotation::NUMBER, value))
    })
}
