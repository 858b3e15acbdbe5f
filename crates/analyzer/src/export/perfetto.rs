//! Timelines as a Perfetto trace: a process for each rank, and a track for each thread and stream.

use prost::Message;
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use profile_format::timeline::{Collective, EventKind, Timeline};

use super::location_name;
use super::perfetto_messages::*;
use super::steps::{self, Step};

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
    fn id(&self) -> u32 {
        self.timeline.origin.rank.saturating_add(1)
    }

    fn track(&self, location: Option<usize>) -> u64 {
        u64::from(self.id()) << 32 | location.map_or(0, |location| location as u64 + 1)
    }

    fn packet(&mut self, sequence_flags: u32, packet: Packet) -> io::Result<()> {
        let packet = Some(Packet { sequence_id: self.id(), sequence_flags, ..packet });
        self.file.write_all(&Trace { packet }.encode_to_vec())
    }

    fn describe(&mut self) -> io::Result<()> {
        let Timeline { origin, regions, locations, .. } = self.timeline;
        let names = regions
            .iter()
            .zip(1..)
            .map(|(region, id)| EventName { id, name: region.name.to_string() });
        let process =
            Process { pid: self.id(), name: format!("rank {} on {}", origin.rank, origin.host) };
        let first = Packet {
            interned: Some(Interned { event_names: names.collect() }),
            track: Some(Track {
                uuid: self.track(None),
                process: Some(process),
                ..Track::default()
            }),
            ..Packet::default()
        };
        self.packet(CLEARS_STATE, first)?;
        for (place, location) in locations.iter().enumerate() {
            let track = Track {
                uuid: self.track(Some(place)),
                name: location_name(&location.name, location.device),
                process: None,
                parent_uuid: self.track(None),
                sibling_merge_behavior: NEVER_MERGE,
            };
            self.packet(0, Packet { track: Some(track), ..Packet::default() })?;
        }
        Ok(())
    }

    fn step(&mut self, step: Step<'_>) -> io::Result<()> {
        let Step { location, time_ns, kind, phase, .. } = step;
        let mut event = match kind {
            EventKind::Enter { region } => {
                let annotations =
                    Vec::from_iter(phase.map(|phase| text("phase", phase.to_owned())));
                Event {
                    kind: BEGIN,
                    name_id: u64::from(region) + 1,
                    annotations,
                    ..Event::default()
                }
            }
            EventKind::Leave { .. } => {
                let attached =
                    self.attached[location].take().map(|(peer, bytes)| volume(peer, bytes));
                Event { kind: END, annotations: attached.unwrap_or_default(), ..Event::default() }
            }
            EventKind::Attach { peer, bytes } => {
                self.attached[location] = Some((peer, bytes));
                return Ok(());
            }
            EventKind::Send { peer, bytes } => {
                self.message(instant("send", volume(Some(peer), bytes)), &step)
            }
            EventKind::Receive { peer, bytes } => {
                self.message(instant("receive", volume(Some(peer), bytes)), &step)
            }
            EventKind::Put { peer, bytes, communicator } => {
                self.on(instant("put", volume(Some(peer), bytes)), communicator)
            }
            EventKind::Get { peer, bytes, communicator } => {
                self.on(instant("get", volume(Some(peer), bytes)), communicator)
            }
            EventKind::Collective(it) => self.on(collective(it), it.communicator),
            EventKind::CollectiveCompleted { communicator, order } => self.on(
                instant("collective completed", vec![number("order", order.into())]),
                communicator,
            ),
            _ => return Ok(()),
        };
        event.track_uuid = self.track(Some(location));
        self.packet(
            NEEDS_STATE,
            Packet { timestamp: Some(time_ns), event: Some(event), ..Packet::default() },
        )
    }

    /// The two ends of a message share a flow, which the viewer draws as an arrow.
    fn message(&self, mut event: Event, step: &Step<'_>) -> Event {
        if let Some(envelope) = step.envelope {
            event
                .annotations
                .push(Annotation { signed: Some(envelope.tag.into()), ..named("tag") });
            event = self.on(event, envelope.communicator);
        }
        if self.draws_arrows {
            event.flow_id = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(step.message));
        }
        event
    }

    /// Names need not differ, so the key is added.
    fn on(&self, mut event: Event, communicator: u32) -> Event {
        let it = &self.timeline.communicators[communicator as usize];
        event.annotations.push(text("communicator", format!("{} ({:x})", it.name, it.key)));
        event
    }
}

fn collective(it: Collective) -> Event {
    let mut annotations = vec![
        text("operation", format!("{:?}", it.operation)),
        number("order", it.order.into()),
        number("sent", it.sent),
        number("received", it.received),
    ];
    annotations.extend(it.root.map(|root| number("root", root.into())));
    instant("collective", annotations)
}

fn instant(name: &str, annotations: Vec<Annotation>) -> Event {
    Event { kind: INSTANT, name: name.to_owned(), annotations, ..Event::default() }
}

fn volume(peer: Option<u32>, bytes: u64) -> Vec<Annotation> {
    let mut annotations = vec![number("bytes", bytes)];
    annotations.extend(peer.map(|peer| number("peer", peer.into())));
    annotations
}

fn named(name: &str) -> Annotation {
    Annotation { name: name.to_owned(), ..Annotation::default() }
}

fn number(name: &str, value: u64) -> Annotation {
    Annotation { number: Some(value), ..named(name) }
}

fn text(name: &str, value: String) -> Annotation {
    Annotation { text: Some(value), ..named(name) }
}
