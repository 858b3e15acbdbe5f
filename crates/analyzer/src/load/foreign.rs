//! Results from other tools: PSBLAS's `run.out` and Score-P's `*.cubex`, alone or as a pair.

use std::path::{Path, PathBuf};

use profile_format::details::FullProfile;

use super::cube;
use super::damage::{Damage, Harm};
use super::find::{Files, folder, name};
use super::launch::Launch;
use super::psblas::{self, Printout};

/// One launch of a program that was not recorded by Haloscope.
#[derive(Debug, Default)]
pub(crate) struct Foreign {
    /// The `run.out`, or else the `.cubex`.
    pub(crate) path: PathBuf,
    /// From the profile, or else from a folder named `<N>ranks`.
    pub(crate) ranks: Option<u32>,
    pub(crate) printout: Option<Printout>,
    /// The `.cubex`, as one profile a rank.
    pub(crate) profiles: Vec<FullProfile>,
    pub(crate) damage: Vec<Damage>,
}

pub(super) fn load(files: &Files, launches: &[Launch], damage: &mut Vec<Damage>) -> Vec<Foreign> {
    let mut found = Vec::new();
    for path in &files.printouts {
        match psblas::read(path) {
            Ok(printout) if repeats_a_launch(&printout, launches) => {}
            Ok(printout) if !printout.blocks.is_empty() => {
                found.push(from_printout(path, printout))
            }
            Ok(_) => {
                let cause =
                    "it has no `comm backend` line: the run failed, or is another program's";
                damage.push(Damage::new(path, Harm::Unreadable, cause));
            }
            Err(error) => damage.push(Damage::new(path, Harm::Unreadable, error)),
        }
    }
    for path in &files.cubes {
        if was_set_aside(path, &files.cubes) {
            let cause = "an earlier experiment that Score-P renamed; name it alone to report it";
            damage.push(Damage::new(path, Harm::Stray, cause));
        } else {
            add_cube(path, &mut found, damage);
        }
    }
    // An export that lies among the results repeats them.
    let is_export = |other: &Foreign| {
        other.printout.is_none() && other.profiles[0].profile.program.starts_with("Haloscope")
    };
    found.retain(|other| launches.is_empty() || !is_export(other));
    found
}

fn repeats_a_launch(printout: &Printout, launches: &[Launch]) -> bool {
    let has_its_files = |launch: &Launch| {
        Some(&launch.name) == printout.launch.as_ref() && !launch.studies.is_empty()
    };
    launches.iter().any(has_its_files)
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

/// Adds a profile to the `run.out` beside it or one folder up, or else as a launch of its own.
fn add_cube(path: &Path, found: &mut Vec<Foreign>, damage: &mut Vec<Damage>) {
    let partner = found.iter_mut().find(|other| {
        other.profiles.is_empty()
            && path.ancestors().take(3).any(|above| above == folder(&other.path))
    });
    match (cube::read(path), partner) {
        (Ok(profiles), partner) => {
            let ranks = Some(profiles.len() as u32);
            match partner {
                Some(partner) => (partner.ranks, partner.profiles) = (ranks, profiles),
                None => found.push(Foreign {
                    path: path.to_owned(),
                    ranks,
                    profiles,
                    ..Foreign::default()
                }),
            }
        }
        (Err(error), partner) => {
            let damage = partner.map_or(damage, |partner| &mut partner.damage);
            damage.push(Damage::new(path, Harm::Unreadable, error));
        }
    }
}

/// Score-P renames an experiment's old folder to `<name>-<date>_<time>…` and starts a new one.
fn was_set_aside(cube: &Path, cubes: &[PathBuf]) -> bool {
    let experiment = folder(cube);
    let Some((original, stamp)) = name(experiment).rsplit_once('-') else { return false };
    let is_dated = stamp.bytes().take_while(u8::is_ascii_digit).count() >= 8;
    is_dated && cubes.iter().any(|other| folder(other) == experiment.with_file_name(original))
}
