//! The folder that a launch writes to, and the recording that goes with it.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use profile_format::{Document, LaunchFolder, Origin};
use tracing_regions::{Recording, Settings};

use crate::environment;
use crate::world::World;

/// Collective. Reads `TRACE` and its relatives.
pub(crate) fn recording_settings(world: &World) -> Result<Settings> {
    let settings = world.agree(Settings::from_env().map_err(Into::into))?;
    world
        .expect_alike("TRACE (mpirun needs `-x TRACE` for other nodes)", &settings.is_enabled())?;
    Ok(settings.rank(world.rank(), world.size()))
}

/// This launch's own, new folder.
pub(crate) struct Results {
    root: PathBuf,
    folder: LaunchFolder,
    pub(crate) origin: Origin,
}

impl Results {
    /// Collective.
    pub(crate) fn create(world: &World, root: &Path) -> Result<Self> {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let name = format!("{}-{:08x}", now.replace(['-', ':'], ""), fastrand::u32(..));
        let launch = world.broadcast(0, &name);
        let folder = LaunchFolder::create(root, world.size(), &launch)
            .with_context(|| format!("cannot write results to {}", root.display()));
        let host = environment::host();
        Ok(Self {
            root: root.to_owned(),
            folder: world.agree(folder)?,
            origin: Origin { launch, rank: world.rank(), ranks: world.size(), host },
        })
    }

    /// Collective. Starts a recording into this folder, paused.
    pub(crate) fn record(&self, world: &World, settings: Settings) -> Result<Recording> {
        let recording = settings.launch(&self.root, self.folder.launch()).init();
        let recording = world.agree(recording.map_err(Into::into))?;
        recording.pause();
        Ok(recording)
    }

    pub(crate) fn save(&self, document: &impl Document) -> Result<()> {
        let folder = self.folder.path();
        document
            .save(folder)
            .with_context(|| format!("cannot write results to {}", folder.display()))?;
        Ok(())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Results {
    /// A launch that failed before it wrote anything leaves no folder.
    fn drop(&mut self) {
        // This removes only an empty one.
        let _ = std::fs::remove_dir(self.folder.path());
    }
}

/// Collective. Measures how far this rank's clock is from rank 0's, if a timeline is kept.
pub(crate) fn align_clock(world: &World, recording: &Recording) {
    use mpi::traits::{Communicator, Destination, Source};
    recording.align_clock(
        |peer, value| world.process_at_rank(peer as i32).send(&value),
        |peer| world.process_at_rank(peer as i32).receive().0,
    );
}
