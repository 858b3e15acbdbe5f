//! Timelines as an OTF2 archive.

mod communicators;

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use otf2_sys::{Archive, Collective, Event, Location, Region, RegionId, RegionKind};
use profile_format::profile::Role;
use profile_format::timeline::{self, EventKind, Timeline};

use super::purpose::{Purpose, Purposes};
use super::steps::{self, Step};
use super::{CREATOR, location_name};
use crate::load::Launch;
use communicators::{Communicators, Defined};

pub(super) fn write(
    launch: &Launch,
    timelines: &[Timeline],
    folder: &Path,
    name: &str,
) -> anyhow::Result<()> {
    let mut archive = Archive::create(folder, name, CREATOR)?;
    let (ranks, purposes) = (launch.ranks, &Purposes::new(&launch.profiles));
    let mut all = Communicators::default();
    let mut timelines =
        timelines.iter().filter(|timeline| !timeline.locations.is_empty()).peekable();
    for rank in 0..ranks {
        let Some(timeline) = timelines.next_if(|timeline| timeline.origin.rank == rank) else {
            // Messages name ranks by their place, so a missing one keeps its place.
            archive.next_rank("unknown", &[Location { name: "missing", device: None }])?;
            continue;
        };
        let tracks = &timeline.locations;
        let names = Vec::from_iter(tracks.iter().map(|it| location_name(&it.name, it.device)));
        let locations =
            names.iter().zip(tracks).map(|(name, track)| Location { name, device: track.device });
        archive.next_rank(&timeline.origin.host, &Vec::from_iter(locations))?;
        let communicators = timeline.communicators.iter();
        let mut rank = Rank {
            communicators: communicators.map(|it| all.define(&mut archive, it, ranks)).collect(),
            archive: &mut archive,
            timeline,
            ranks,
            purposes,
            regions: vec![[None; 2]; timeline.regions.len()],
            open: vec![Vec::new(); tracks.len()],
            requests: HashMap::new(),
        };
        steps::walk(timeline, |step| {
            let mut events = rank.events(&step).into_iter().flatten();
            events.try_for_each(|event| rank.archive.write(step.location, step.time_ns, event))
        })?;
    }
    Ok(archive.finish()?)
}

/// Turns one rank's steps into OTF2's events.
struct Rank<'a> {
    archive: &'a mut Archive,
    timeline: &'a Timeline,
    ranks: u32,
    purposes: &'a Purposes<'a>,
    communicators: Vec<Option<Rc<Defined>>>,
    /// Each region as it is on a thread and on a stream, defined when it is first used there.
    regions: Vec<[Option<RegionId>; 2]>,
    /// By location, each open region with the blocking collective that ends with it.
    open: Vec<Vec<(u32, Option<Collective>)>>,
    /// The non-blocking collectives under way.
    requests: HashMap<u64, Collective>,
}

impl Rank<'_> {
    fn events<'a>(&mut self, step: &Step<'a>) -> [Option<Event<'a>>; 2] {
        let &Step { location, kind, phase, envelope, .. } = step;
        let transfer = |communicator: u32, peer, bytes| {
            self.communicators[communicator as usize].as_ref()?.transfer(peer, bytes)
        };
        let event = match (kind, envelope) {
            (EventKind::Enter { region }, _) => {
                self.open[location].push((region, None));
                let enter = Event::Enter(self.region(location, region));
                return [Some(enter), phase.map(|phase| Event::Text("phase", phase))];
            }
            (EventKind::Leave { region, .. }, _) => {
                let ends = self.open[location].pop().and_then(|(_, collective)| collective);
                let leave = Event::Leave(self.region(location, region));
                return [ends.map(Event::CollectiveEnd), Some(leave)];
            }
            (EventKind::Attach { peer, bytes }, _) => {
                let peer = peer.map(|peer| Event::Number("peer", peer.into()));
                return [Some(Event::Number("bytes", bytes)), peer];
            }
            (EventKind::Collective(it), _) => return self.collective(location, it),
            (EventKind::CollectiveCompleted { communicator, order }, _) => {
                let request = request(communicator, order);
                self.requests.remove(&request).map(|it| Event::CollectiveComplete(it, request))
            }
            (EventKind::Send { peer, bytes }, Some(it)) => transfer(it.communicator, peer, bytes)
                .map(|transfer| Event::TaggedSend(transfer, it.tag as u32)),
            (EventKind::Receive { peer, bytes }, Some(it)) => {
                transfer(it.communicator, peer, bytes)
                    .map(|transfer| Event::TaggedReceive(transfer, it.tag as u32))
            }
            (EventKind::Send { peer, bytes }, None) if peer < self.ranks => {
                Some(Event::Send(peer, bytes))
            }
            (EventKind::Receive { peer, bytes }, None) if peer < self.ranks => {
                Some(Event::Receive(peer, bytes))
            }
            (EventKind::Put { peer, bytes, communicator }, _) => {
                transfer(communicator, peer, bytes).map(Event::Put)
            }
            (EventKind::Get { peer, bytes, communicator }, _) => {
                transfer(communicator, peer, bytes).map(Event::Get)
            }
            _ => None,
        };
        [event, None]
    }

    fn collective(
        &mut self,
        location: usize,
        it: timeline::Collective,
    ) -> [Option<Event<'static>>; 2] {
        let communicator = self.communicators[it.communicator as usize].as_ref();
        let collective = communicator.and_then(|on| on.collective(self.timeline.origin.rank, it));
        let Some(collective) = collective else { return [None, None] };
        if !it.is_blocking {
            let request = request(it.communicator, it.order);
            self.requests.insert(request, collective);
            return [Some(Event::CollectiveRequest(request)), None];
        }
        let role = |region: u32| self.timeline.regions[region as usize].role;
        match self.open[location].last_mut() {
            Some((call, ends @ None)) if role(*call) == Some(Role::Communication) => {
                *ends = Some(collective);
                [Some(Event::CollectiveBegin), None]
            }
            // A filter has left out its call.
            _ => [Some(Event::CollectiveBegin), Some(Event::CollectiveEnd(collective))],
        }
    }

    fn region(&mut self, location: usize, region: u32) -> RegionId {
        let on_stream = self.timeline.locations[location].device.is_some();
        *self.regions[region as usize][usize::from(on_stream)].get_or_insert_with(|| {
            let region = &self.timeline.regions[region as usize];
            let kind = if on_stream { RegionKind::Cuda } else { kind(self.purposes.of(region)) };
            let (file, line) =
                (region.file.as_deref().unwrap_or_default(), region.line.unwrap_or(0));
            self.archive.region(Region { name: &region.name, file, line, kind })
        })
    }
}

fn request(communicator: u32, order: u32) -> u64 {
    u64::from(communicator) << 32 | u64::from(order)
}

fn kind(purpose: Option<Purpose>) -> RegionKind {
    match purpose {
        None => RegionKind::User,
        Some(Purpose::PointToPoint) => RegionKind::Mpi,
        Some(Purpose::Barrier) => RegionKind::MpiBarrier,
        Some(Purpose::OneToAll) => RegionKind::MpiOneToAll,
        Some(Purpose::AllToOne) => RegionKind::MpiAllToOne,
        Some(Purpose::AllToAll) => RegionKind::MpiAllToAll,
        Some(Purpose::OtherCollective) => RegionKind::MpiOtherCollective,
        Some(Purpose::OneSided) => RegionKind::MpiOneSided,
        Some(Purpose::FileIo) => RegionKind::MpiFile,
        Some(Purpose::Other) => RegionKind::MpiOther,
    }
}
