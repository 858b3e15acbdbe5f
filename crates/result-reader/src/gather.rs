//! Gathers Haloscope's own files into launches.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use profile_format::Origin;
use profile_format::formats::Comparison;
use profile_format::profile::Profile;
use profile_format::study::Study;
use rayon::prelude::*;

use crate::damage::{Damage, Harm};
use crate::display::{list, named_ranks};
use crate::find::{Files, folder};
use crate::launch::Launch;
use crate::rank_file::RankFile;

pub fn launches(files: &Files, damage: &mut Vec<Damage>) -> Vec<Launch> {
    let mut gathering = Gathering::default();
    gathering.add::<Study>(&files.studies);
    gathering.add::<Profile>(&files.profiles);
    gathering.add::<Comparison>(&files.comparisons);
    let Gathering { launches, launches_in, unplaced } = gathering;
    let mut launches = Vec::from_iter(launches.into_values());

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
        crate::cut_short::set_last_waits_apart(&mut launch.profiles);
    }
    let orphans = files.timelines.iter().filter(|path| !launches_in.contains_key(folder(path)));
    damage.extend(
        orphans.map(|it| Damage::new(it, Harm::Unreadable, "its launch's profiles are missing")),
    );
    launches
}

/// A launch's rank count as its files give it, and its name.
type LaunchKey = (u32, String);

#[derive(Default)]
struct Gathering {
    launches: BTreeMap<LaunchKey, Launch>,
    /// The launches that have files in each folder.
    launches_in: BTreeMap<PathBuf, BTreeSet<String>>,
    /// Damage to files that could not say which launch they belong to.
    unplaced: Vec<Damage>,
}

impl Gathering {
    fn add<File: RankFile>(&mut self, paths: &[PathBuf]) {
        let files: Vec<_> = paths.par_iter().map(|path| File::read(path)).collect();
        let mut by_launch: BTreeMap<LaunchKey, BTreeMap<u32, File>> = BTreeMap::new();
        for (path, file) in paths.iter().zip(files) {
            let file = match file {
                Ok(file) => file,
                Err(error) => {
                    self.unplaced.push(Damage::new(path, Harm::Unreadable, error));
                    continue;
                }
            };
            let Origin { launch: name, rank, ranks, .. } = file.origin().clone();
            let key = (ranks, name.clone());
            let Entry::Vacant(place) = by_launch.entry(key.clone()).or_default().entry(rank) else {
                self.unplaced.push(Damage::new(path, Harm::Stray, "a copy; counted once"));
                continue;
            };
            place.insert(file);
            let folder = folder(path).to_owned();
            self.launches_in.entry(folder.clone()).or_default().insert(name.clone());
            let launch = self.launches.entry(key).or_insert(Launch {
                name,
                ranks,
                folder,
                ..Launch::default()
            });
            // Where the launcher gave no size, the highest rank tells it.
            launch.ranks = launch.ranks.max(rank + 1);
        }
        for (key, launch) in &mut self.launches {
            let Some(files) = by_launch.remove(key) else { continue };
            launch.damage.extend(missing_or_stopped(launch, &files));
            files.into_values().for_each(|file| file.add_to(launch));
        }
    }
}

fn missing_or_stopped<File: RankFile>(launch: &Launch, files: &BTreeMap<u32, File>) -> Vec<Damage> {
    let mut by_cause: BTreeMap<String, Vec<u32>> = BTreeMap::new();
    for (&rank, file) in files {
        file.stopped().into_iter().for_each(|cause| by_cause.entry(cause).or_default().push(rank));
    }
    let stopped = by_cause.into_iter().map(|(cause, ranks)| {
        let cause = format!("the {} stopped early on {}: {cause}", File::KIND, named_ranks(&ranks));
        Damage::new(&launch.folder, Harm::Stopped, cause)
    });
    let present = Vec::from_iter(files.keys().copied());
    let missing = Damage::missing_ranks(&launch.folder, File::KIND, &present, launch.ranks);
    missing.into_iter().chain(stopped).collect()
}
