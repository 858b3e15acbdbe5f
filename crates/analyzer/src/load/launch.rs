//! Gathers Haloscope's own files into launches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use profile_format::formats::Comparison;
use profile_format::profile::{CallPath, Profile};
use profile_format::study::Study;
use profile_format::{Document, Origin};
use rayon::prelude::*;

use super::damage::{Damage, Harm};
use super::find::{Files, folder};
use crate::words::{list, named_ranks};

/// A file that claims more ranks than this is damaged.
const MAX_RANKS: u32 = 1 << 24;

/// The files of one launch. Each list is in rank order, holds a rank at most once, and may be
/// empty. Every index within a profile is in range, and callers come before their callees.
#[derive(Debug, Default)]
pub(crate) struct Launch {
    pub(crate) name: String,
    pub(crate) ranks: u32,
    pub(crate) folder: PathBuf,
    pub(crate) studies: Vec<Study>,
    pub(crate) profiles: Vec<Profile>,
    pub(crate) comparisons: Vec<Comparison>,
    /// The timeline files in the launch's folder. They can be large, so they are left unread.
    pub(crate) timelines: Vec<PathBuf>,
    pub(crate) damage: Vec<Damage>,
}

/// A kind of file that each rank of a launch writes.
trait RankFile: Document + Send {
    fn list(launch: &mut Launch) -> &mut Vec<Self>;

    /// Checks what the file's syntax cannot.
    fn check(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Why the rank did not finish, if it did not.
    fn stopped(&self) -> Option<&str> {
        None
    }
}

const UNKNOWN_CAUSE: &str = "killed, or still running";

impl RankFile for Study {
    fn list(launch: &mut Launch) -> &mut Vec<Self> {
        &mut launch.studies
    }

    fn check(&self) -> anyhow::Result<()> {
        let peers_exist = self.share.sends.iter().all(|send| send.peer < self.origin.ranks);
        ensure!(peers_exist, "it sends to a rank that does not exist");
        Ok(())
    }

    fn stopped(&self) -> Option<&str> {
        (!self.complete).then(|| self.stopped.as_deref().unwrap_or(UNKNOWN_CAUSE))
    }
}

impl RankFile for Profile {
    fn list(launch: &mut Launch) -> &mut Vec<Self> {
        &mut launch.profiles
    }

    fn check(&self) -> anyhow::Result<()> {
        let in_range = |(place, path): (usize, &CallPath)| {
            path.parent.is_none_or(|parent| (parent as usize) < place)
                && (path.region as usize) < self.regions.len()
                && path.phase.is_none_or(|phase| (phase as usize) < self.phases.len())
        };
        let mut paths =
            self.locations.iter().flat_map(|location| location.paths.iter().enumerate());
        ensure!(
            paths.all(in_range),
            "a call path names a caller, region or phase that does not exist"
        );
        Ok(())
    }

    fn stopped(&self) -> Option<&str> {
        (!self.complete).then(|| self.stopped.as_deref().unwrap_or(UNKNOWN_CAUSE))
    }
}

impl RankFile for Comparison {
    fn list(launch: &mut Launch) -> &mut Vec<Self> {
        &mut launch.comparisons
    }
}

pub(super) fn load(files: &Files, damage: &mut Vec<Damage>) -> Vec<Launch> {
    let mut gathering = Gathering::default();
    gathering.add::<Study>(&files.studies);
    gathering.add::<Profile>(&files.profiles);
    gathering.add::<Comparison>(&files.comparisons);
    let Gathering { launches, launches_in, unplaced } = gathering;
    let mut launches: Vec<Launch> = launches.into_values().collect();

    for (folder, names) in launches_in.iter().filter(|(_, names)| names.len() > 1) {
        let names = list(names);
        let cause =
            format!("files of several launches are mixed here, and were told apart: {names}");
        damage.push(Damage::new(folder, Harm::MixedLaunches, cause));
    }
    for harm in unplaced {
        let home = launches.iter_mut().find(|launch| launch.folder == folder(&harm.path));
        home.map_or(&mut *damage, |launch| &mut launch.damage).push(harm);
    }
    for launch in &mut launches {
        let timelines = files.timelines.iter().filter(|path| folder(path) == launch.folder);
        launch.timelines = timelines.cloned().collect();
    }
    let orphans = files.timelines.iter().filter(|path| !launches_in.contains_key(folder(path)));
    damage.extend(
        orphans
            .map(|path| Damage::new(path, Harm::Unreadable, "its launch's profiles are missing")),
    );
    launches
}

#[derive(Default)]
struct Gathering {
    launches: BTreeMap<(u32, String), Launch>,
    /// The launches that have files in each folder.
    launches_in: BTreeMap<PathBuf, BTreeSet<String>>,
    /// Damage to files that could not say which launch they belong to.
    unplaced: Vec<Damage>,
}

impl Gathering {
    fn add<File: RankFile>(&mut self, paths: &[PathBuf]) {
        let files: Vec<_> = paths.par_iter().map(|path| read::<File>(path)).collect();
        let mut seen = BTreeSet::new();
        for (path, file) in paths.iter().zip(files) {
            match file {
                Err(error) => self.unplaced.push(Damage::new(path, Harm::Unreadable, error)),
                Ok(file) => {
                    let Origin { launch, rank, ranks, .. } = file.origin().clone();
                    if seen.insert((ranks, launch, rank)) {
                        File::list(self.launch_of(file.origin(), folder(path))).push(file);
                    } else {
                        self.unplaced.push(Damage::new(path, Harm::Stray, "a copy; counted once"));
                    }
                }
            }
        }
        self.launches.values_mut().for_each(check_ranks::<File>);
    }

    fn launch_of(&mut self, origin: &Origin, folder: &Path) -> &mut Launch {
        self.launches_in.entry(folder.to_owned()).or_default().insert(origin.launch.clone());
        self.launches.entry((origin.ranks, origin.launch.clone())).or_insert_with(|| Launch {
            name: origin.launch.clone(),
            ranks: origin.ranks,
            folder: folder.to_owned(),
            ..Launch::default()
        })
    }
}

fn read<File: RankFile>(path: &Path) -> anyhow::Result<File> {
    let file = File::load(path)?;
    let Origin { rank, ranks, .. } = *file.origin();
    ensure!(rank < ranks && ranks <= MAX_RANKS, "it claims to be rank {rank} of {ranks}");
    file.check()?;
    Ok(file)
}

/// Puts a launch's files of one kind in rank order, and names the ranks that are missing or stopped.
fn check_ranks<File: RankFile>(launch: &mut Launch) {
    let (ranks, folder) = (launch.ranks, launch.folder.clone());
    let files = File::list(launch);
    files.sort_by_key(|file| file.origin().rank);
    if files.is_empty() {
        return;
    }
    let present = Vec::from_iter(files.iter().map(|file| file.origin().rank));
    let mut damage = Vec::from_iter(Damage::missing_ranks(&folder, File::KIND, &present, ranks));
    let mut stopped: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    for file in files.iter() {
        if let Some(cause) = file.stopped() {
            stopped.entry(cause).or_default().push(file.origin().rank);
        }
    }
    for (cause, ranks) in stopped {
        let cause = format!("the {} stopped early on {}: {cause}", File::KIND, named_ranks(&ranks));
        damage.push(Damage::new(&folder, Harm::Stopped, cause));
    }
    launch.damage.append(&mut damage);
}
