//! Sorts launches into runs, and puts each run together from its parts.

use super::profile::{self, ProfiledLaunch};
use super::{foreign, formats, functions, mpi, study, timeline, traffic};
use crate::load::{Damage, Launch, Results};
use crate::model::{FormatStudy, Run, Subject, is_emulated};

/// Everything that a folder of results measured.
pub(crate) struct Measurements {
    /// By series, and within one by rank count.
    pub(crate) runs: Vec<Run>,
    pub(crate) formats: Vec<FormatStudy>,
    pub(crate) damage: Vec<Damage>,
}

pub(crate) fn measurements(results: &Results) -> anyhow::Result<Measurements> {
    let mut damage = Vec::from_iter(results.all_damage().cloned());
    let mut runs = Vec::new();
    for (key, launches) in group(&results.launches) {
        runs.push(run(key, &launches, &mut damage)?);
    }
    for launch in &results.foreign {
        runs.extend(foreign::runs(launch)?);
    }
    runs.sort_by(|a, b| {
        (a.series(), a.ranks, a.threads()).cmp(&(b.series(), b.ranks, b.threads()))
    });
    let compared = results.launches.iter().filter(|launch| !launch.comparisons.is_empty());
    let formats = compared.map(formats::study).collect::<Result<_, _>>()?;
    Ok(Measurements { runs, formats, damage })
}

/// What the launches of one run have in common.
#[derive(PartialEq)]
struct RunKey {
    subject: Subject,
    ranks: u32,
    emulated: bool,
}

impl RunKey {
    fn of(launch: &Launch) -> Option<Self> {
        let subject = match launch.studies.first() {
            Some(study) => Subject::Study(study.configuration.clone()),
            None => Subject::Program(launch.profiles.first()?.program.clone()),
        };
        let emulated = launch.studies.iter().any(|study| is_emulated(&study.placement))
            || launch.profiles.iter().any(|it| it.emulated);
        Some(Self { subject, ranks: launch.ranks, emulated })
    }
}

fn group(launches: &[Launch]) -> Vec<(RunKey, Vec<&Launch>)> {
    let mut groups: Vec<(RunKey, Vec<&Launch>)> = Vec::new();
    for launch in launches {
        let Some(key) = RunKey::of(launch) else { continue };
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, members)) => members.push(launch),
            None => groups.push((key, vec![launch])),
        }
    }
    // A finalist was chosen for its times in the screening, so those would flatter it.
    for (_, members) in &mut groups {
        if members.iter().any(|launch| !launch.is_screening()) {
            members.retain(|launch| !launch.is_screening());
        }
    }
    groups
}

/// Adds to `damage` what only reading the timelines reveals.
fn run(key: RunKey, launches: &[&Launch], damage: &mut Vec<Damage>) -> anyhow::Result<Run> {
    let is_study = matches!(key.subject, Subject::Study(_));
    let study = is_study.then(|| study::of(launches)).transpose()?;
    let profiled = launches.iter().map(|launch| ProfiledLaunch {
        ranks: launch.ranks,
        profiles: &launch.profiles,
        study: launch.studies.first(),
    });
    let profile = profile::merged(profiled, study.as_ref())?;
    let of_program = profile.as_ref().filter(|_| !is_study);
    let mpi = of_program.map(|profile| mpi::of(launches, profile)).transpose()?.flatten();
    let sampled = of_program.map(|profile| functions::of(launches, profile)).transpose()?.flatten();
    let (timeline, timeline_damage) = timeline::merged(launches, study.as_ref());
    let known_damage = launches.iter().flat_map(|launch| &launch.damage);
    let complete = !known_damage.chain(&timeline_damage).any(Damage::loses_data);
    damage.extend(timeline_damage);
    Ok(Run {
        subject: key.subject,
        ranks: Some(key.ranks),
        launches: launches.iter().map(|launch| launch.name.clone()).collect(),
        complete,
        emulated: key.emulated,
        study,
        profile,
        mpi,
        sampled,
        timeline,
        traffic: if is_study { traffic::of_study(launches) } else { traffic::of_program(launches) },
    })
}
