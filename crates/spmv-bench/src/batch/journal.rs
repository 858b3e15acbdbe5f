//! `sweep.json` and `tune.json`: every launch that was tried, so that a rerun can go on from there.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use profile_format::Plain;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::launcher::{self, Ending};
use crate::shell;

const VERSION: u32 = 1;

/// What a command keeps to know a launch again.
pub(crate) trait Point: Clone + Serialize + DeserializeOwned {
    /// The command, after which its file is named.
    const KIND: &str;

    fn ranks(&self) -> u32;
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Ok,
    Failed,
    Hung,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attempt<P> {
    #[serde(flatten)]
    pub(crate) point: P,
    pub(crate) status: Status,
    pub(crate) cause: Option<String>,
    command: String,
    pub(crate) seconds: f64,
    /// Relative to the journal's folder.
    log: PathBuf,
}

impl<P: Point> Attempt<P> {
    /// Runs `command` for at most `limit`, and adds it to the journal in `folder`.
    pub(crate) fn run(
        point: P,
        mut command: Command,
        folder: &Path,
        limit: Duration,
    ) -> Result<Self> {
        let (file, log) = new_log(point.ranks(), folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let began = Instant::now();
        let (status, cause) = match launcher::run(&mut command, &file, limit)? {
            Ending::Exited(status) if status.success() => (Status::Ok, None),
            Ending::Exited(status) => {
                let output = fs::read(folder.join(&log))?;
                let cause = launcher::cause_in(&String::from_utf8_lossy(&output));
                let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
                (Status::Failed, Some(format!("failed ({status}){cause}")))
            }
            Ending::Hung => {
                let limit = limit.as_secs_f64();
                (Status::Hung, Some(format!("hung, and was stopped after {limit:.1} s")))
            }
        };
        let (command, seconds) = (shell::command_line(&command), began.elapsed().as_secs_f64());
        let attempt = Self { point, status, cause, command, seconds, log };
        Journal::record(folder, attempt.clone())?;
        Ok(attempt)
    }

    /// What went wrong and where to read more, if anything did.
    pub(crate) fn trouble(&self, folder: &Path) -> Option<String> {
        let cause = Plain(self.cause.as_ref()?);
        Some(format!("{cause}; see {}", Plain(folder.join(&self.log).display())))
    }
}

/// A file that no earlier attempt has, and its path under `out`.
fn new_log(ranks: u32, out: &Path) -> io::Result<(File, PathBuf)> {
    let folder = PathBuf::from(format!("{ranks}ranks"));
    fs::create_dir_all(out.join(&folder))?;
    let mut number = 1;
    loop {
        let log = folder.join(format!("launch-{number}.log"));
        match File::create_new(out.join(&log)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => return Ok((file?, log)),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Journal<P> {
    pub(crate) attempts: Vec<Attempt<P>>,
}

/// The same as that of the other result files.
#[derive(Serialize, Deserialize)]
struct Envelope<Body> {
    haloscope: String,
    version: u32,
    data: Body,
}

impl<P: Point> Journal<P> {
    /// The attempts whose results are still there. A log lies beside them, and goes with them.
    pub(crate) fn kept(folder: &Path) -> Result<Vec<Attempt<P>>> {
        let mut attempts = Self::load(folder)?.attempts;
        attempts.retain(|attempt| folder.join(&attempt.log).exists());
        Ok(attempts)
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        let file: Envelope<serde_json::Value> = serde_json::from_slice(json)?;
        ensure!(file.haloscope == P::KIND, "it holds a {}", file.haloscope);
        ensure!(file.version <= VERSION, "a later release wrote it, as version {}", file.version);
        Ok(serde_json::from_value(file.data)?)
    }

    fn path(folder: &Path) -> PathBuf {
        folder.join(format!("{}.json", P::KIND))
    }

    fn load(folder: &Path) -> Result<Self> {
        let path = Self::path(folder);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self { attempts: Vec::new() }),
            read => read.map_err(Into::into).and_then(|json| Self::from_json(&json)),
        }
        .with_context(|| format!("cannot resume from {}", path.display()))
    }

    /// Adds to the file as it is now, since other jobs may be writing into the same folder.
    fn record(folder: &Path, attempt: Attempt<P>) -> Result<()> {
        let mut data = Self::load(folder)?;
        data.attempts.push(attempt);
        let file = Envelope { haloscope: P::KIND.to_owned(), version: VERSION, data };
        let (json, path) = (serde_json::to_string_pretty(&file)?, Self::path(folder));
        let draft = folder.join(format!(".{}-{}", P::KIND, process::id()));
        File::create(&draft)
            .and_then(|mut file| writeln!(file, "{json}"))
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}
