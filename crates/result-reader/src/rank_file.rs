//! The kinds of file that each rank of a launch writes.

use std::path::Path;

use anyhow::ensure;
use profile_format::formats::Comparison;
use profile_format::profile::CallPath;
use profile_format::profile::Profile;
use profile_format::study::Study;
use profile_format::{Document, Origin};

use crate::launch::Launch;

/// A file that claims more ranks than this is damaged.
const MAX_RANKS: u32 = 1 << 24;
/// The rank count in the files of a launch whose launcher did not tell it.
const UNKNOWN_SIZE: u32 = 0;
const UNKNOWN_CAUSE: &str = "killed, or still running";

pub(crate) trait RankFile: Document + Send {
    /// Checks what its syntax cannot.
    fn check(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Why the rank did not finish, if it did not.
    fn stopped(&self) -> Option<String> {
        None
    }

    fn add_to(self, launch: &mut Launch);

    fn read(path: &Path) -> anyhow::Result<Self> {
        let file = Self::load(path)?;
        let Origin { rank, ranks, .. } = *file.origin();
        let size = if ranks == UNKNOWN_SIZE { MAX_RANKS } else { ranks };
        ensure!(rank < size && size <= MAX_RANKS, "it claims to be rank {rank} of {ranks}");
        file.check()?;
        Ok(file)
    }
}

impl RankFile for Study {
    fn check(&self) -> anyhow::Result<()> {
        let Study { share, origin, .. } = self;
        let peers_exist = share.sends.iter().all(|send| send.peer < origin.ranks);
        ensure!(peers_exist, "it sends to a rank that does not exist");
        Ok(())
    }

    fn stopped(&self) -> Option<String> {
        let cause = self.stopped.as_deref().unwrap_or(UNKNOWN_CAUSE);
        let backend = self.conditions.stopped_in.as_ref();
        let backend = backend.map(|name| format!(" (that is not counted against {name})"));
        (!self.complete).then(|| cause.to_owned() + &backend.unwrap_or_default())
    }

    fn add_to(self, launch: &mut Launch) {
        launch.studies.push(self);
    }
}

impl RankFile for Comparison {
    fn add_to(self, launch: &mut Launch) {
        launch.comparisons.push(self);
    }
}

impl RankFile for Profile {
    fn check(&self) -> anyhow::Result<()> {
        let profile = self;
        let in_range = |(place, path): (usize, &CallPath)| {
            path.parent.is_none_or(|parent| (parent as usize) < place)
                && (path.region as usize) < profile.regions.len()
                && path.launched_by.is_none_or(|region| (region as usize) < profile.regions.len())
                && path.phase.is_none_or(|phase| (phase as usize) < profile.phases.len())
        };
        let mut paths = profile.locations.iter().flat_map(|it| it.paths.iter().enumerate());
        ensure!(
            paths.all(in_range),
            "a call path names a caller, region or phase that does not exist"
        );
        ensure!(
            self.samples.iter().all(|it| it.is_consistent()),
            "a sample's frame does not exist"
        );
        let mut peers = self.mpi.iter().flat_map(|calls| &calls.peers);
        let peers_exist = peers.all(|peer| peer.rank < profile.origin.ranks);
        ensure!(peers_exist, "it sends to a rank that does not exist");
        Ok(())
    }

    fn stopped(&self) -> Option<String> {
        (!self.complete).then(|| self.ending.to_string())
    }

    fn add_to(self, launch: &mut Launch) {
        launch.profiles.push(self);
    }
}
