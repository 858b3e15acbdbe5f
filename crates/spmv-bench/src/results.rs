//! The folder that a launch writes to, and the recording that goes with it.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use profile_format::{Document, LaunchFolder, Origin};
use tracing_regions::{Recording, Settings};

use crate::world::World;
use crate::{environment, watchdog};

/// Collective. Reads `TRACE` and its relatives.
pub(crate) fn recording_settings(world: &World) -> Result<Settings> {
    let settings = world.agree(Settings::from_env().map_err(Into::into))?;
    world
        .expect_alike("TRACE (mpirun needs `-x TRACE` for other nodes)", &settings.is_enabled())?;
    Ok(settings.rank(world.rank(), world.size()))
}

/// A name that no other launch has, and that sorts by time.
pub(crate) fn new_launch_name() -> String {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    format!("{}-{:08x}", now.replace(['-', ':'], ""), fastrand::u32(..))
}

/// This launch's own, new folder.
pub(crate) struct Results {
    root: PathBuf,
    folder: LaunchFolder,
    pub(crate) origin: Origin,
}

impl Results {
    /// Collective. The launch gets a new name unless it was given one.
    pub(crate) fn create(world: &World, root: &Path, name: Option<String>) -> Result<Self> {
        let launch = world.broadcast(0, &name.unwrap_or_else(new_launch_name));
        let folder = LaunchFolder::create(root, world.size(), &launch)
            .with_context(|| format!("cannot write results to {}", root.display()));
        let host = environment::host();
        let folder = world.agree(folder)?;
        watchdog::share_status_in(folder.path(), world.rank(), world.size());
        Ok(Self {
            root: root.to_owned(),
            folder,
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

    /// Holds this much of the folder's disk until the file is dropped, if there is room.
    pub(crate) fn reserve(&self, bytes: usize) -> Option<File> {
        // Random bytes keep their size on a file system that compresses.
        let mut filling = vec![0; bytes];
        fastrand::fill(&mut filling);
        let mut file = tempfile::tempfile_in(self.folder.path()).ok()?;
        file.write_all(&filling).ok().map(|()| file)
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

/// Runs `work`, and then finishes the recording. Should the watchdog end the launch first, the
/// recording is saved with the cause. The outcome of its last save comes second.
pub(crate) fn while_recording<T>(
    recording: Recording,
    work: impl FnOnce(&Recording) -> Result<T>,
) -> Result<(T, Result<()>)> {
    let recording = Arc::new(recording);
    let watched = Arc::clone(&recording);
    let on_stop = watchdog::on_stop(move |stop| watched.abandon(&stop.cause));
    let outcome = work(&recording).inspect_err(|error| recording.abandon(&format!("{error:#}")))?;
    watchdog::preparing("while saving the results");
    drop(on_stop);
    let recording = Arc::into_inner(recording).expect("the watchdog has let go of it");
    Ok((outcome, recording.finish().map_err(Into::into)))
}

/// Collective. Measures how far this rank's clock is from rank 0's, if a timeline is kept.
pub(crate) fn align_clock(world: &World, recording: &Recording) {
    use mpi::traits::{Communicator, Destination, Source};
    recording.align_clock(
        |peer, value| world.process_at_rank(peer as i32).send(&value),
        |peer| world.process_at_rank(peer as i32).receive().0,
    );
}
