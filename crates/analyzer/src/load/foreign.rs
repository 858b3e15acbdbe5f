//! Results from other tools: PSBLAS's printout and Score-P's `*.cubex`, alone or as a pair.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use profile_format::profile::Profile;

use super::Launch;
use super::cube;
use super::psblas::{self, Block, Printout};
use super::{Damage, Harm};
use result_reader::find::{self, Files, folder, name};

/// The files in which Scalasca keeps one experiment. The first is the measurement itself, and the
/// others are made from it or from its trace.
const SCALASCA: [&str; 5] =
    ["profile.cubex", "summary.cubex", "scout.cubex", "trace.cubex", "trace+HWC.cubex"];

/// One launch of a program that was not recorded by Haloscope.
#[derive(Debug, Default)]
pub(crate) struct Foreign {
    /// The printout, or else the `.cubex`.
    pub(crate) path: PathBuf,
    /// From the profile, or else from a folder named `<N>ranks`.
    pub(crate) ranks: Option<u32>,
    pub(crate) printout: Option<Printout>,
    /// The `.cubex`, as one profile a rank.
    pub(crate) profiles: Vec<Profile>,
    pub(crate) damage: Vec<Damage>,
}

pub(super) fn load(files: &Files, launches: &[Launch], damage: &mut Vec<Damage>) -> Vec<Foreign> {
    let mut found = printouts(files, launches, damage);
    for cubes in experiments(&files.cubes) {
        if was_set_aside(cubes[0], &files.cubes) {
            let cause = "an earlier experiment that Score-P renamed; name it alone to report it";
            damage.push(Damage::new(cubes[0], Harm::Stray, cause));
        } else {
            add_experiment(&cubes, &mut found, damage);
        }
    }
    // An export that lies among the results repeats them.
    let is_export = |other: &Foreign| {
        other.printout.is_none() && other.profiles[0].program.starts_with("Haloscope")
    };
    found.retain(|other| launches.is_empty() || !is_export(other));
    found
}

fn printouts(files: &Files, launches: &[Launch], damage: &mut Vec<Damage>) -> Vec<Foreign> {
    let mut read = Vec::new();
    for path in &files.printouts {
        let cause = "it has no `comm backend` line: the run failed, or is another program's";
        match psblas::read(path) {
            Ok(printout) if !printout.blocks.is_empty() => read.push((path, printout)),
            Ok(_) => damage.push(Damage::new(path, Harm::Unreadable, cause)),
            Err(error) => damage.push(Damage::new(path, Harm::Unreadable, error)),
        }
    }
    let mut known =
        HashSet::<_>::from_iter(read.iter().flat_map(|it| &it.1.blocks).map(fingerprint));
    for path in &files.job_outputs {
        match psblas::read(path) {
            Ok(mut printout) if printout.blocks.iter().any(|it| it.product_s.is_some()) => {
                // A job's output repeats whatever its script passed through `tee`.
                printout.blocks.retain(|block| !known.contains(&fingerprint(block)));
                known.extend(printout.blocks.iter().map(fingerprint));
                read.push((path, printout));
            }
            Ok(_) => damage.extend(find::stray(path)),
            Err(error) => damage.push(Damage::new(path, Harm::Stray, error)),
        }
    }
    let studied = launches.iter().filter(|launch| !launch.studies.is_empty());
    let studied = HashSet::<_>::from_iter(studied.map(|launch| &launch.name));
    let unseen = |(path, mut printout): (&PathBuf, Printout)| {
        printout.blocks.retain(|it| !it.launch.as_ref().is_some_and(|name| studied.contains(name)));
        (!printout.blocks.is_empty()).then(|| from_printout(path, printout))
    };
    read.into_iter().filter_map(unseen).collect()
}

/// Two blocks that agree in all six digits of their times are one measurement.
fn fingerprint(block: &Block) -> impl Hash + Eq + use<> {
    let times = [block.product_s, block.setup_s].map(|time| time.map(f64::to_bits));
    (block.backend.clone(), block.configuration.clone(), block.rows, times)
}

fn from_printout(path: &Path, printout: Printout) -> Foreign {
    let untimed = printout.blocks.iter().filter(|block| block.product_s.is_none());
    let untimed = untimed.map(|block| {
        Damage::new(path, Harm::Stopped, format!("the block of {} has no time", block.backend))
    });
    let cut_off = printout.cut_off.then(|| Damage::new(path, Harm::Unreadable, "it is cut off"));
    let absolute = std::path::absolute(path).unwrap_or_default();
    Foreign {
        path: path.to_owned(),
        ranks: absolute
            .ancestors()
            .find_map(|above| name(above).strip_suffix("ranks")?.parse().ok()),
        damage: untimed.chain(cut_off).collect(),
        printout: Some(printout),
        profiles: Vec::new(),
    }
}

/// The files of each experiment, the best first.
fn experiments(cubes: &[PathBuf]) -> Vec<Vec<&Path>> {
    let mut experiments: BTreeMap<&Path, BTreeMap<Option<usize>, &Path>> = BTreeMap::new();
    for cube in cubes {
        let preference = SCALASCA.iter().position(|&known| known == name(cube));
        let experiment = if preference.is_some() { folder(cube) } else { cube };
        experiments.entry(experiment).or_default().insert(preference, cube);
    }
    experiments.into_values().map(|files| files.into_values().collect()).collect()
}

/// Adds the first of `cubes` that can be read to the `run.out` beside it or one folder up, or else
/// as a launch of its own.
fn add_experiment(cubes: &[&Path], found: &mut Vec<Foreign>, damage: &mut Vec<Damage>) {
    let partner = found.iter_mut().find(|other| {
        other.profiles.is_empty()
            && name(&other.path) == "run.out"
            && cubes[0].ancestors().take(3).any(|above| above == folder(&other.path))
    });
    let mut failures = Vec::new();
    let read = cubes.iter().find_map(|&path| {
        let profiles = cube::read(path).map_err(|error| failures.push((path, error))).ok()?;
        Some((path.to_owned(), Some(profiles.len() as u32), profiles))
    });
    let harm = if read.is_some() { Harm::Stray } else { Harm::Unreadable };
    let failures = failures.into_iter().map(|(path, error)| Damage::new(path, harm, error));
    match (read, partner) {
        (Some((_, ranks, profiles)), Some(partner)) => {
            (partner.ranks, partner.profiles) = (ranks, profiles);
            partner.damage.extend(failures);
        }
        (Some((path, ranks, profiles)), None) => found.push(Foreign {
            path,
            ranks,
            profiles,
            printout: None,
            damage: failures.collect(),
        }),
        (None, partner) => partner.map_or(damage, |partner| &mut partner.damage).extend(failures),
    }
}

/// Score-P renames an experiment's old folder to `<name>-<date>_<time>…` and starts a new one.
fn was_set_aside(cube: &Path, cubes: &[PathBuf]) -> bool {
    let experiment = folder(cube);
    let Some((original, stamp)) = name(experiment).rsplit_once('-') else { return false };
    let is_dated = stamp.bytes().take_while(u8::is_ascii_digit).count() >= 8;
    is_dated && cubes.iter().any(|other| folder(other) == experiment.with_file_name(original))
}
