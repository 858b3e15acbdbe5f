//! What a region is for, in the classes by which Score-P's viewers group and colour regions.

use std::collections::HashMap;

use profile_format::profile::Profile;
use profile_format::profile::RegionKind;
use profile_format::profile::{Region, Role};

/// The classes of MPI's calls. The program's own regions have none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    PointToPoint,
    Barrier,
    OneToAll,
    AllToOne,
    AllToAll,
    OtherCollective,
    OneSided,
    FileIo,
    Other,
}

pub(super) struct Purposes<'a>(HashMap<&'a str, RegionKind>);

impl<'a> Purposes<'a> {
    pub(super) fn new(profiles: &'a [Profile]) -> Self {
        let regions = profiles.iter().flat_map(|profile| &profile.regions);
        Self(regions.filter_map(|region| Some((region.name.as_str(), region.kind?))).collect())
    }

    pub(super) fn of(&self, region: &Region) -> Option<Purpose> {
        let communicates =
            matches!(region.role, Some(Role::Communication | Role::Start | Role::Wait));
        match self.0.get(region.name.as_str()) {
            Some(RegionKind::Collective) => Some(of_collective(&region.name.to_lowercase())),
            Some(RegionKind::OneSided) => Some(Purpose::OneSided),
            Some(RegionKind::FileIo) => Some(Purpose::FileIo),
            Some(RegionKind::Startup | RegionKind::Shutdown | RegionKind::Management) => {
                region.name.starts_with("MPI_").then_some(Purpose::Other)
            }
            _ => communicates.then_some(Purpose::PointToPoint),
        }
    }
}

fn of_collective(name: &str) -> Purpose {
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match () {
        _ if has(&["neighbor", "scan"]) => Purpose::OtherCollective,
        _ if has(&["barrier"]) => Purpose::Barrier,
        _ if has(&["all", "reduce_scatter"]) => Purpose::AllToAll,
        _ if has(&["bcast", "scatter"]) => Purpose::OneToAll,
        _ if has(&["gather", "reduce"]) => Purpose::AllToOne,
        _ => Purpose::OtherCollective,
    }
}
