//! The kinds of file that each rank of a launch writes.

use std::path::Path;

use anyhow::ensure;
use profile_format::conditions::WithConditions;
use profile_format::details::FullProfile;
use profile_format::formats::Comparison;
use profile_format::profile::CallPath;
use profile_format::study::Study;
use profile_format::{Document, Origin};

use super::launch::{Launch, mpi_calls};

/// A file that claims more ranks than this is damaged.
const MAX_RANKS: u32 = 1 << 24;
/// The rank count in the files of a launch whose launcher did not tell it.
const UNKNOWN_SIZE: u32 = 0;
const UNKNOWN_CAUSE: &str = "killed, or still running";

pub(super) trait RankFile: Document + Send {
    /// Brings it up to date, and checks what its syntax cannot.
    fn prepare(&mut self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Why the rank did not finish, if it did not.
    fn stopped(&self) -> Option<String> {
        None
    }

    fn add_to(self, launch: &mut Launch);

    fn read(path: &Path) -> anyhow::Result<Self> {
        let mut file = Self::load(path)?;
        let Origin { rank, ranks, .. } = *file.origin();
        let size = if ranks == UNKNOWN_SIZE { MAX_RANKS } else { ranks };
        ensure!(rank < size && size <= MAX_RANKS, "it claims to be rank {rank} of {ranks}");
        file.prepare()?;
        Ok(file)
    }
}

impl RankFile for WithConditions<Study> {
    fn prepare(&mut self) -> anyhow::Result<()> {
        self.migrate();
        let Study { share, origin, .. } = &self.document;
        let peers_exist = share.sends.iter().all(|send| send.peer < origin.ranks);
        ensure!(peers_exist, "it sends to a rank that does not exist");
        Ok(())
    }

    fn stopped(&self) -> Option<String> {
        let cause = self.document.stopped.as_deref().unwrap_or(UNKNOWN_CAUSE);
        let backend = self.conditions.stopped_in.as_ref();
        let backend = backend.map(|name| format!(" (that is not counted against {name})"));
        (!self.document.complete).then(|| cause.to_owned() + &backend.unwrap_or_default())
    }

    fn add_to(self, launch: &mut Launch) {
        launch.cpu_waits.extend(Some(self.origin().rank).zip(self.conditions.cpu_wait));
        launch.allreduces_s.insert(self.origin().rank, self.conditions.allreduces_s);
        launch.matrix_warnings = self.conditions.matrix_warnings;
        launch.replays.extend(self.conditions.replay);
        let preparations_s = launch.preparation_s.into_iter().chain(self.conditions.preparation_s);
        launch.preparation_s = preparations_s.reduce(f64::max);
        launch.is_screening |= self.conditions.is_screening;
        launch.calibration = launch.calibration.take().or(self.conditions.calibration);
        launch.studies.push(self.document);
    }
}

impl RankFile for WithConditions<Comparison> {
    fn add_to(self, launch: &mut Launch) {
        launch.cpu_waits.extend(Some(self.origin().rank).zip(self.conditions.cpu_wait));
        launch.comparisons.push(self.document);
    }
}

impl RankFile for FullProfile {
    fn prepare(&mut self) -> anyhow::Result<()> {
        let profile = &self.profile;
        let in_range = |(place, path): (usize, &CallPath)| {
            path.parent.is_none_or(|parent| (parent as usize) < place)
                && (path.region as usize) < profile.regions.len()
                && path.phase.is_none_or(|phase| (phase as usize) < profile.phases.len())
        };
        let mut paths = profile.locations.iter().flat_map(|it| it.paths.iter().enumerate());
        ensure!(
            paths.all(in_range),
            "a call path names a caller, region or phase that does not exist"
        );
        let mut peers = mpi_calls(self).into_iter().flat_map(|calls| &calls.peers);
        let peers_exist = peers.all(|peer| peer.rank < profile.origin.ranks);
        ensure!(peers_exist, "it sends to a rank that does not exist");
        Ok(())
    }

    fn stopped(&self) -> Option<String> {
        (!self.profile.complete).then(|| match &self.details {
            Some(details) => details.ending.to_string(),
            None => self.profile.stopped.as_deref().unwrap_or(UNKNOWN_CAUSE).to_owned(),
        })
    }

    fn add_to(self, launch: &mut Launch) {
        launch.profiles.push(self);
    }
}
