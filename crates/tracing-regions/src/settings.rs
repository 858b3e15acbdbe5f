//! The environment's variables.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use profile_format::filter::Filter;

use crate::{Error, Recording, RegionLayer, subscriber};

const DEFAULT_MEMORY: usize = 64 << 20;
const LEAST_MEMORY: usize = 16 << 10;
const MODE: &str = "off, profile or trace";
const SWITCH: &str = "true or false";
const SIZE: &str = "a size such as 512K, 48M or 2G";
const MEMORY: &str = "a size of 16K or more, such as 256M or 2G";
const CUDA: &str = "yes, no, or Score-P's features, such as kernel,memcpy";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Off,
    Profile,
    Trace,
}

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
pub struct Settings {
    pub(crate) mode: Mode,
    pub(crate) filter: Option<(PathBuf, Filter)>,
    pub(crate) memory: usize,
    pub(crate) streams: bool,
    pub(crate) stream_buffer: usize,
    pub(crate) rank: Option<(u32, u32)>,
    pub(crate) results_dir: Option<PathBuf>,
    pub(crate) launch: Option<String>,
}

impl Settings {
    /// Checks the variables and reads the filter. It writes nothing.
    pub fn from_env() -> Result<Self, Error> {
        let memory = |text: &str| size(text).filter(|&bytes| bytes >= LEAST_MEMORY);
        let results_dir = first_set(&["TRACE_DIR", "SCOREP_EXPERIMENT_DIRECTORY"]);
        Ok(Self {
            mode: mode()?,
            filter: filter()?,
            memory: parse(&["TRACE_MEMORY", "SCOREP_TOTAL_MEMORY"], MEMORY, memory)?
                .unwrap_or(DEFAULT_MEMORY),
            streams: parse(&["SCOREP_CUDA_ENABLE"], CUDA, cuda)?.unwrap_or(true),
            stream_buffer: parse(&["SCOREP_CUDA_BUFFER"], SIZE, size)?.unwrap_or(0),
            rank: None,
            results_dir: results_dir.map(|(_, path)| path.into()),
            launch: None,
        })
    }

    /// Whether anything will be recorded.
    pub fn is_enabled(&self) -> bool {
        self.mode != Mode::Off
    }

    /// Where results were asked to go, whether or not anything will be recorded.
    pub fn results_dir(&self) -> Option<&Path> {
        self.results_dir.as_deref()
    }

    /// Says which rank this process is, in place of the launcher's variables.
    #[must_use]
    pub fn rank(self, rank: u32, ranks: u32) -> Self {
        Self { rank: Some((rank, ranks)), ..self }
    }

    /// Puts the files in `<results_dir>/<N>ranks/<name>/`. All ranks give the same new name.
    #[must_use]
    pub fn launch(self, results_dir: &Path, name: &str) -> Self {
        Self { results_dir: Some(results_dir.to_owned()), launch: Some(name.to_owned()), ..self }
    }

    /// Starts recording, as the program's global subscriber. This is the cheapest way to record.
    /// When recording is off, it installs nothing.
    pub fn init(self) -> Result<Recording, Error> {
        Recording::start(self, subscriber::install)
    }

    /// Starts recording through a layer for the program's own subscriber. When recording is off,
    /// the layer is `None`, which is a layer too.
    pub fn layer(self) -> Result<(Option<RegionLayer>, Recording), Error> {
        let recording = Recording::start(self, |_| Ok(()))?;
        Ok((recording.recorder().map(RegionLayer::new), recording))
    }
}

pub(crate) fn first_set(names: &[&'static str]) -> Option<(&'static str, OsString)> {
    names
        .iter()
        .find_map(|&name| Some((name, env::var_os(name).filter(|value| !value.is_empty())?)))
}

/// Reads the first of `names` that is set, in lower case and without blanks around it.
pub(crate) fn parse<T>(
    names: &[&'static str],
    expected: &'static str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Error> {
    let Some((name, value)) = first_set(names) else { return Ok(None) };
    let value = value.to_string_lossy().into_owned();
    read(&value.trim().to_lowercase()).map(Some).ok_or(Error::Variable { name, value, expected })
}

fn mode() -> Result<Mode, Error> {
    let ours = parse(&["TRACE"], MODE, |text| match text {
        "off" => Some(Mode::Off),
        "profile" => Some(Mode::Profile),
        "trace" => Some(Mode::Trace),
        _ => None,
    })?;
    if let Some(mode) = ours {
        return Ok(mode);
    }
    let is_on = |name| parse(&[name], SWITCH, switch).map(|on| on == Some(true));
    Ok(match (is_on("SCOREP_ENABLE_PROFILING")?, is_on("SCOREP_ENABLE_TRACING")?) {
        (_, true) => Mode::Trace,
        (true, false) => Mode::Profile,
        (false, false) => Mode::Off,
    })
}

fn filter() -> Result<Option<(PathBuf, Filter)>, Error> {
    let Some((variable, path)) = first_set(&["TRACE_FILTER", "SCOREP_FILTERING_FILE"]) else {
        return Ok(None);
    };
    let path = PathBuf::from(path);
    match Filter::load(&path) {
        Ok(filter) => Ok(Some((path, filter))),
        Err(cause) => Err(Error::Filter { variable, path, cause }),
    }
}

fn switch(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn size(text: &str) -> Option<usize> {
    let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let shift = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.parse::<usize>().ok()?.checked_mul(1 << shift)
}

/// Score-P takes a list of features. Any of them turns stream work on, and `~` takes one away.
fn cuda(text: &str) -> Option<bool> {
    const FEATURES: &str = "all default runtime driver kernel kernel_serial kernel_counter \
        kernel_callsite memcpy malloc sync idle pure_idle gpumemusage references flushatexit \
        dontflushatexit";
    let is_feature = |word| FEATURES.split(' ').any(|feature| feature == word);
    let mut words = text.split([',', ';', ':', ' ']).filter(|word| !word.is_empty());
    words.try_fold(false, |on, word| match word.strip_prefix('~') {
        Some(removed) => is_feature(removed).then_some(on),
        None if word == "none" => Some(false),
        None => switch(word).or(is_feature(word).then_some(true)),
    })
}
