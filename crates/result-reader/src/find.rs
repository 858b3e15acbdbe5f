//! Sorts the files under a folder by what their names say they are.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use profile_format::Document;
use profile_format::formats::Comparison;
use profile_format::plan::Plan;
use profile_format::profile::Profile;
use profile_format::study::Study;
use profile_format::timeline::Timeline;
use walkdir::WalkDir;

use crate::damage::{Damage, Harm};

#[derive(Debug, Default)]
pub struct Files {
    pub studies: Vec<PathBuf>,
    pub profiles: Vec<PathBuf>,
    pub comparisons: Vec<PathBuf>,
    pub plans: Vec<PathBuf>,
    pub timelines: Vec<PathBuf>,
    pub printouts: Vec<PathBuf>,
    /// Whatever else a job may have printed to, and so may hold a printout.
    pub job_outputs: Vec<PathBuf>,
    pub cubes: Vec<PathBuf>,
}

pub fn files(root: &Path, damage: &mut Vec<Damage>) -> anyhow::Result<Files> {
    fs::metadata(root).with_context(|| format!("cannot read {}", root.display()))?;
    let mut files = Files::default();
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    // Hidden entries are unfinished drafts, or belong to other tools.
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if !entry.file_type().is_file() => {}
            Ok(entry) => match files.list_for(entry.path()) {
                Some(list) => list.push(entry.into_path()),
                None if entry.depth() == 0 || is_job_output(entry.path()) => {
                    files.job_outputs.push(entry.into_path())
                }
                None => damage.extend(stray(entry.path())),
            },
            // Without an I/O error it is a link back to a folder that is being read anyway.
            Err(error) => damage.extend(
                error
                    .io_error()
                    .map(|io| Damage::new(error.path().unwrap_or(root), Harm::Unreadable, io)),
            ),
        }
    }
    Ok(files)
}

impl Files {
    fn list_for(&mut self, path: &Path) -> Option<&mut Vec<PathBuf>> {
        match name(path) {
            _ if Study::is_named(path) => Some(&mut self.studies),
            _ if Profile::is_named(path) => Some(&mut self.profiles),
            _ if Comparison::is_named(path) => Some(&mut self.comparisons),
            _ if Plan::is_named(path) => Some(&mut self.plans),
            _ if Timeline::is_named(path) => Some(&mut self.timelines),
            name if name.ends_with(".cubex") => Some(&mut self.cubes),
            "run.out" => Some(&mut self.printouts),
            _ => None,
        }
    }
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn folder(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn is_hidden(path: &Path) -> bool {
    name(path).starts_with('.')
}

fn extension(path: &Path) -> &str {
    name(path).rsplit('.').next().unwrap_or_default()
}

/// Whether it is named as Slurm, LSF or PBS (`job.o123`) name a job's output, or as people do.
fn is_job_output(path: &Path) -> bool {
    let extension = extension(path).to_lowercase();
    let job = extension.strip_prefix('o');
    job.is_some_and(|job| job.parse::<u64>().is_ok())
        || matches!(&*extension, "out" | "ou" | "output" | "stdout" | "log" | "txt")
}

/// What to say of a file that holds no result.
pub fn stray(path: &Path) -> Option<Damage> {
    (!is_companion(path)).then(|| Damage::new(path, Harm::Stray, "not a result; ignored"))
}

/// Whether a launch, a search, Score-P, Scalasca or a report leaves this file beside the results.
fn is_companion(path: &Path) -> bool {
    match extension(path) {
        "log" | "filt" | "filter" | "otf2" | "def" | "evt" | "pftrace" | "folded" => true,
        _ if matches!(name(path), "sweep.json" | "tune.json" | "scorep.cfg" | "MANIFEST.md") => {
            true
        }
        _ if matches!(name(path), "scorep.score" | "trace.stat" | "scout.err") => true,
        "html" | "md" | "svg" | "csv" => folder(path).join("report.html").is_file(),
        _ => false,
    }
}
