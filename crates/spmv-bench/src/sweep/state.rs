//! `sweep.json`: every launch that a sweep has tried, so that a rerun can go on from there.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fs, process};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

const KIND: &str = "sweep";
const VERSION: u32 = 1;

/// One launch of a sweep. Other flags, variables or matrices make other points, which may share a folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Point {
    pub(super) ranks: u32,
    pub(super) ranks_per_node: Option<u32>,
    /// Counts the repetitions, from 1.
    pub(super) launch: u32,
    pub(super) flags: Vec<String>,
    /// As `NAME=value`.
    pub(super) variables: Vec<String>,
    /// When the matrix's file was last written, in seconds since 1970.
    pub(super) matrix_modified: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    Ok,
    Failed,
    Hung,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Attempt {
    #[serde(flatten)]
    pub(super) point: Point,
    pub(super) status: Status,
    pub(super) cause: Option<String>,
    pub(super) command: String,
    pub(super) seconds: f64,
    /// Relative to the sweep's folder.
    pub(super) log: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    attempts: Vec<Attempt>,
}

/// The same as that of the other result files.
#[derive(Serialize, Deserialize)]
struct Envelope<Body> {
    haloscope: String,
    version: u32,
    data: Body,
}

fn path(folder: &Path) -> PathBuf {
    folder.join("sweep.json")
}

impl State {
    pub(super) fn load(folder: &Path) -> Result<Self> {
        let path = path(folder);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => read.map_err(Into::into).and_then(|json| Self::from_json(&json)),
        }
        .with_context(|| format!("cannot resume from {}", path.display()))
    }

    fn from_json(json: &[u8]) -> Result<Self> {
        let file: Envelope<serde_json::Value> = serde_json::from_slice(json)?;
        ensure!(file.haloscope == KIND, "it holds a {}", file.haloscope);
        ensure!(file.version <= VERSION, "a later release wrote it, as version {}", file.version);
        Ok(serde_json::from_value(file.data)?)
    }

    /// The logs of the attempts at `point` that succeeded.
    pub(super) fn successes(&self, point: &Point) -> impl Iterator<Item = &Path> {
        let successes = self.attempts.iter().filter(|attempt| attempt.status == Status::Ok);
        successes.filter(move |attempt| attempt.point == *point).map(|attempt| &*attempt.log)
    }

    /// Adds to the file as it is now, since other jobs may be sweeping into the same folder.
    pub(super) fn record(folder: &Path, attempt: Attempt) -> Result<()> {
        let mut data = Self::load(folder)?;
        data.attempts.push(attempt);
        let file = Envelope { haloscope: KIND.to_owned(), version: VERSION, data };
        let (json, path) = (serde_json::to_string_pretty(&file)?, path(folder));
        let draft = folder.join(format!(".sweep-{}", process::id()));
        fs::File::create(&draft)
            .and_then(|mut file| writeln!(file, "{json}"))
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"{"haloscope": "sweep", "version": 1, "data": {"attempts": [{
        "ranks": 2, "ranks_per_node": null, "launch": 1, "flags": ["--dim=4"], "variables": [],
        "status": "ok", "cause": null, "command": "", "seconds": 1.5, "log": "2ranks/launch-1.log"}]}}"#;

    #[test]
    fn version_1_is_read_and_a_later_one_refused() {
        let state = State::from_json(VERSION_1.as_bytes()).unwrap();
        let point = &state.attempts[0].point;
        assert!(state.successes(point).eq([Path::new("2ranks/launch-1.log")]));
        assert_eq!(state.successes(&Point { launch: 2, ..point.clone() }).count(), 0);
        let later = VERSION_1.replace(r#""version": 1"#, r#""version": 2"#);
        assert!(State::from_json(later.as_bytes()).is_err());
    }
}
