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

    /// Gives back the room that its long lists took to grow, which counts at thousands of ranks.
    fn shrink(&mut self) {}

    fn add_to(self, launch: &mut Launch);

    fn read(path: &Path) -> anyhow::Result<Self> {
        let mut file = Self::load(path)?;
        let Origin { rank, ranks, .. } = *file.origin();
        let size = if ranks == UNKNOWN_SIZE { MAX_RANKS } else { ranks };
        ensure!(rank < size && size <= MAX_RANKS, "it claims to be rank {rank} of {ranks}");
        file.check()?;
        file.shrink();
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

    fn shrink(&mut self) {
        self.share.sends.shrink_to_fit();
        self.rounds.iter_mut().for_each(|round| round.trials.shrink_to_fit());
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
        if self.complete {
            return None;
        }
        // In a deadlock, this says who waited where.
        let open =
            self.mpi.iter().flat_map(|calls| &calls.call_sites).find(|site| site.open_s.is_some());
        Some(match open {
            Some(site) => format!("{}, while in {} from {site:#}", self.ending, site.call),
            None => self.ending.to_string(),
        })
    }

    fn shrink(&mut self) {
        self.regions.shrink_to_fit();
        self.locations.iter_mut().for_each(|location| location.paths.shrink_to_fit());
        if let Some(calls) = &mut self.mpi {
            calls.call_sites.shrink_to_fit();
            calls.exchanges.shrink_to_fit();
        }
        if let Some(samples) = &mut self.samples {
            samples.names.shrink_to_fit();
        }
    }

    fn add_to(self, launch: &mut Launch) {
        launch.profiles.push(self);
    }
}
