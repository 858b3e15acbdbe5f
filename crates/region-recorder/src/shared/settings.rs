//! The environment's variables.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use profile_format::filter::Filter;
use serde::{Deserialize, Serialize};

use crate::shared::error::Error;

const DEFAULT_MEMORY: usize = 256 << 20;
const DEFAULT_DISK: usize = 1 << 30;
/// One sample for each tick of most kernels.
const DEFAULT_SAMPLE_HZ: u32 = 250;
const LEAST_MEMORY: usize = 16 << 10;
const MODE: &str = "off, profile or trace";
const SWITCH: &str = "true or false";
const SIZE: &str = "a size such as 512K, 48M or 2G";
const MEMORY: &str = "a size of 16K or more, such as 256M or 2G";
const RATE: &str = "off, or a rate in Hz from 1 to 10000";
const CUDA: &str = "yes, no, or Score-P's features, such as kernel,memcpy";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Off,
    Profile,
    Trace,
}

/// What to record and where to keep it. `docs/mpi-record.md` lists the variables.
#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) adapter: &'static str,
    pub(crate) mode: Mode,
    pub(crate) filter: Option<(PathBuf, Filter)>,
    pub(crate) memory: usize,
    pub(crate) disk: usize,
    sample_hz: Option<u32>,
    pub(crate) cuda: Option<bool>,
    pub(crate) stream_buffer: usize,
    pub(crate) destination: Destination,
}

/// Where a rank's files go, as far as the program or the user has said.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Destination {
    pub(crate) rank: Option<(u32, u32)>,
    results_dir: Option<OsString>,
    pub(crate) launch: Option<String>,
}

impl Destination {
    pub(crate) fn results_dir(&self) -> Option<&Path> {
        self.results_dir.as_deref().map(Path::new)
    }
}

impl Settings {
    /// Checks the variables and reads the filter. It writes nothing. Warnings will begin with the
    /// name of the `adapter`.
    pub fn from_env(adapter: &'static str) -> Result<Self, Error> {
        let memory = |text: &str| size(text).filter(|&bytes| bytes >= LEAST_MEMORY);
        let results_dir = first_set(&["TRACE_DIR", "SCOREP_EXPERIMENT_DIRECTORY"]);
        Ok(Self {
            adapter,
            mode: mode()?,
            filter: filter()?,
            memory: parse(&["TRACE_MEMORY", "SCOREP_TOTAL_MEMORY"], MEMORY, memory)?
                .unwrap_or(DEFAULT_MEMORY),
            disk: parse(&["TRACE_DISK"], SIZE, size)?.unwrap_or(DEFAULT_DISK),
            sample_hz: parse(&["TRACE_SAMPLE"], RATE, rate)?.unwrap_or(Some(DEFAULT_SAMPLE_HZ)),
            cuda: parse(&["SCOREP_CUDA_ENABLE"], CUDA, cuda)?,
            stream_buffer: parse(&["SCOREP_CUDA_BUFFER"], SIZE, size)?.unwrap_or(0),
            destination: Destination {
                results_dir: results_dir.map(|(_, path)| path),
                ..Destination::default()
            },
        })
    }

    /// Whether anything will be recorded.
    pub fn is_enabled(&self) -> bool {
        self.mode != Mode::Off
    }

    /// How often a second each thread is to be sampled, if at all.
    pub fn sample_hz(&self) -> Option<u32> {
        self.sample_hz
    }

    /// If `SCOREP_CUDA_ENABLE` asks for CUDA, the bytes of `SCOREP_CUDA_BUFFER`, or 0.
    pub fn cuda_buffer(&self) -> Option<usize> {
        (self.cuda == Some(true)).then_some(self.stream_buffer)
    }

    /// The filter in force.
    pub fn filter(&self) -> Option<&Filter> {
        self.filter.as_ref().map(|(_, filter)| filter)
    }

    /// Where results were asked to go, whether or not anything will be recorded.
    pub fn results_dir(&self) -> Option<&Path> {
        self.destination.results_dir()
    }

    /// Says which rank this process is, in place of the launcher's variables.
    #[must_use]
    pub fn rank(mut self, rank: u32, ranks: u32) -> Self {
        self.destination.rank = Some((rank, ranks));
        self
    }

    /// Puts the files in `<results_dir>/<N>ranks/<name>/`. All ranks give the same new name.
    #[must_use]
    pub fn launch(mut self, results_dir: &Path, name: &str) -> Self {
        self.destination.results_dir = Some(results_dir.into());
        self.destination.launch = Some(name.to_owned());
        self
    }
}

fn first_set(names: &[&'static str]) -> Option<(&'static str, OsString)> {
    names
        .iter()
        .find_map(|&name| Some((name, env::var_os(name).filter(|value| !value.is_empty())?)))
}

/// Reads the first of `names` that is set, in lower case and without blanks around it.
fn parse<T>(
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

fn rate(text: &str) -> Option<Option<u32>> {
    match text.trim_end_matches("hz").trim_end().parse() {
        Ok(rate @ 1..=10_000) => Some(Some(rate)),
        _ if switch(text) == Some(false) => Some(None),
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
