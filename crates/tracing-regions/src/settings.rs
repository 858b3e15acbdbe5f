//! Starting a recording.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use region_recorder::{Error, Scope};

use crate::layer::RegionLayer;
use crate::recording::Recording;
use crate::subscriber;

/// What to record and where to keep it.
///
/// | Variable | Meaning | Read when that is unset or empty |
/// |---|---|---|
/// | `TRACE` | `off` (the default), `profile`, or `trace` for a timeline too | `SCOREP_ENABLE_PROFILING`, `SCOREP_ENABLE_TRACING` |
/// | `TRACE_FILTER` | A Score-P filter file | `SCOREP_FILTERING_FILE` |
/// | `TRACE_DIR` | Where results go; `haloscope-results` by default | `SCOREP_EXPERIMENT_DIRECTORY` |
/// | `TRACE_MEMORY` | The bound on a rank's buffers; `64M` by default | `SCOREP_TOTAL_MEMORY` |
/// | `SCOREP_CUDA_ENABLE` | `no` leaves stream work out | |
/// | `SCOREP_CUDA_BUFFER` | Enlarges the timeline buffer that stream work passes through | |
///
/// ```
/// let recording = tracing_regions::Settings::from_env()?.rank(3, 8).init()?;
/// tracing::info_span!("solve").in_scope(|| { /* … */ });
/// recording.finish()?;
/// # Ok::<(), tracing_regions::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Settings(region_recorder::Settings);

impl Settings {
    /// Checks the variables and reads the filter. It writes nothing.
    pub fn from_env() -> Result<Self, Error> {
        region_recorder::Settings::from_env(env!("CARGO_PKG_NAME")).map(Self)
    }

    /// Whether anything will be recorded.
    pub fn is_enabled(&self) -> bool {
        self.0.is_enabled()
    }

    /// Where results were asked to go, whether or not anything will be recorded.
    pub fn results_dir(&self) -> Option<&Path> {
        self.0.results_dir()
    }

    /// Says which rank this process is, in place of the launcher's variables.
    #[must_use]
    pub fn rank(self, rank: u32, ranks: u32) -> Self {
        Self(self.0.rank(rank, ranks))
    }

    /// Puts the files in `<results_dir>/<N>ranks/<name>/`. All ranks give the same new name.
    #[must_use]
    pub fn launch(self, results_dir: &Path, name: &str) -> Self {
        Self(self.0.launch(results_dir, name))
    }

    /// Starts recording, as the program's global subscriber. This is the cheapest way to record.
    /// When recording is off, it installs nothing.
    pub fn init(self) -> Result<Recording, Error> {
        self.start(subscriber::install)
    }

    /// Starts recording through a layer for the program's own subscriber. When recording is off,
    /// the layer is `None`, which is a layer too.
    pub fn layer(self) -> Result<(Option<RegionLayer>, Recording), Error> {
        let recording = self.start(|_| Ok(()))?;
        Ok((recording.0.as_ref().map(|recording| RegionLayer(recording.scope())), recording))
    }

    /// `attach` connects the recorder to `tracing`, before any file is made.
    fn start(&self, attach: impl FnOnce(Scope) -> Result<(), Error>) -> Result<Recording, Error> {
        static HAS_STARTED: AtomicBool = AtomicBool::new(false);
        if !self.is_enabled() {
            return Ok(Recording(None));
        }
        if HAS_STARTED.swap(true, Relaxed) {
            return Err(Error::SecondRecording);
        }
        let recording = region_recorder::Recording::begin(&self.0)?;
        attach(recording.scope())?;
        recording.open(&self.0).inspect_err(|_| subscriber::disable_spans(true))?;
        Ok(Recording(Some(recording)))
    }
}
