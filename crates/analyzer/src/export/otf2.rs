//! Timelines as an OTF2 archive.

use std::io;
use std::path::Path;

use otf2_sys::{Archive, Event, Location, Region, RegionKind};
use profile_format::profile::Role;
use profile_format::timeline::{EventKind, Timeline};

use super::steps::{self, Step};
use super::{CREATOR, location_name};

pub(super) fn write(
    ranks: u32,
    timelines: &[Timeline],
    folder: &Path,
    name: &str,
) -> anyhow::Result<()> {
    let mut archive = Archive::create(folder, name, CREATOR)?;
    let mut timelines =
        timelines.iter().filter(|timeline| !timeline.locations.is_empty()).peekable();
    for rank in 0..ranks {
        match timelines.next_if(|timeline| timeline.origin.rank == rank) {
            Some(timeline) => write_rank(&mut archive, timeline, ranks)?,
            // Messages name ranks by their place, so a missing one keeps its place.
            None => archive.next_rank("unknown", &[Location { name: "missing", device: None }])?,
        }
    }
    Ok(archive.finish()?)
}

fn write_rank(archive: &mut Archive, timeline: &Timeline, ranks: u32) -> anyhow::Result<()> {
    let tracks = &timeline.locations;
    let names = Vec::from_iter(tracks.iter().map(|track| location_name(&track.name, track.device)));
    let locations =
        names.iter().zip(tracks).map(|(name, track)| Location { name, device: track.device });
    archive.next_rank(&timeline.origin.host, &Vec::from_iter(locations))?;
    // Each region as it is on a thread and on a stream, defined when it is first used there.
    let mut ids = vec![[None; 2]; timeline.regions.len()];
    steps::walk(timeline, |Step { location, time_ns, kind, phase }| -> io::Result<()> {
        let on_stream = tracks[location].device.is_some();
        let mut id = |region: u32| {
            *ids[region as usize][usize::from(on_stream)].get_or_insert_with(|| {
                archive.region(describe(&timeline.regions[region as usize], on_stream))
            })
        };
        let events = match kind {
            EventKind::Enter { region } => {
                [Some(Event::Enter(id(region))), phase.map(|phase| Event::Text("phase", phase))]
            }
            EventKind::Leave { region, .. } => [Some(Event::Leave(id(region))), None],
            EventKind::Attach { peer, bytes } => [
                Some(Event::Number("bytes", bytes)),
                peer.map(|peer| Event::Number("peer", peer.into())),
            ],
            EventKind::Send { peer, bytes } if peer < ranks => {
                [Some(Event::Send(peer, bytes)), None]
            }
            EventKind::Receive { peer, bytes } if peer < ranks => {
                [Some(Event::Receive(peer, bytes)), None]
            }
            _ => [None, None],
        };
        events.into_iter().flatten().try_for_each(|event| archive.write(location, time_ns, event))
    })
}

fn describe(region: &profile_format::profile::Region, on_stream: bool) -> Region<'_> {
    let kind = match region.role {
        _ if on_stream => RegionKind::Cuda,
        Some(Role::Communication | Role::Start | Role::Wait) => RegionKind::Mpi,
        _ => RegionKind::User,
    };
    let (file, line) = (region.file.as_deref().unwrap_or_default(), region.line.unwrap_or(0));
    Region { name: &region.name, file, line, kind }
}
