//! Measures what changed between the runs of two folders.

use std::collections::{BTreeSet, HashMap};

use anyhow::ensure;
use paired_stats::{mean, median};
use serde::Serialize;

use super::change::{Change, FEWEST_SAMPLES, LAUNCH_SPREAD, Quantity, Standard};
use super::pairing::take_pairs;
use crate::analysis::{Analysis, FormatAnalysis, RunAnalysis};
use crate::display::list;
use crate::judge::Distortion;
use crate::load::Damage;
use crate::model::{
    EXCHANGE, MergedProfile, PRODUCT, ProgramTime, RegionTime, SETUP, WHOLE_PROGRAM,
};

/// A region with less of a program's time than this is too noisy to fail a job on.
const WEIGHTY: f64 = 0.05;
/// A function with less of a run than this has too few samples to compare.
const SAMPLED_WELL: f64 = 0.005;
/// Without a threshold, a change of less than this does not matter.
const SMALL: f64 = 0.05;

#[derive(Serialize)]
pub(super) struct FolderDiff {
    pub(super) runs: Vec<RunDiff>,
    pub(super) only_before: Vec<String>,
    pub(super) only_after: Vec<String>,
    pub(super) damage: Vec<Damage>,
}

#[derive(Serialize)]
pub(super) struct RunDiff {
    pub(super) before: String,
    pub(super) after: String,
    /// Whether the samples are launches. Otherwise they are rounds.
    pub(super) across_launches: bool,
    pub(super) settings: Vec<SettingChange>,
    pub(super) changes: Vec<Change>,
    /// The worse of the two sides'.
    #[serde(skip)]
    pub(super) distortion: Option<Distortion>,
}

#[derive(Serialize)]
pub(super) struct SettingChange {
    pub(super) name: &'static str,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

pub(super) fn compare(
    before: &Analysis,
    after: &Analysis,
    threshold: Option<f64>,
) -> anyhow::Result<FolderDiff> {
    let matters = threshold.filter(|&threshold| threshold > 0.0).unwrap_or(SMALL);
    let mut rest = [before, after].map(|analysis| Vec::from_iter(&analysis.runs));
    let mut runs =
        Vec::from_iter(take_pairs(&mut rest).into_iter().map(|it| run_diff(it, matters)));
    runs.extend(before.formats.iter().filter_map(|old| {
        let kind = |it: &FormatAnalysis| (it.measured.setup.ranks, it.measured.emulated);
        let is_alike = |new: &&FormatAnalysis| {
            new.measured.matrix.name == old.measured.matrix.name && kind(new) == kind(old)
        };
        Some(formats_diff([old, after.formats.iter().find(is_alike)?], matters))
    }));
    let [only_before, only_after] =
        rest.map(|runs| Vec::from_iter(runs.iter().map(|run| run.title())));
    ensure!(
        !runs.is_empty(),
        "no run can be compared: the first folder has [{}] and the second [{}]",
        list(&only_before),
        list(&only_after)
    );
    ensure!(
        runs.iter().any(|run| !run.changes.is_empty()),
        "there is nothing to compare: the runs that both folders have were not timed"
    );
    Ok(FolderDiff {
        runs,
        only_before,
        only_after,
        damage: [&before.damage[..], &after.damage].concat(),
    })
}

fn run_diff(runs: [&RunAnalysis; 2], matters: f64) -> RunDiff {
    let is_few = |run: &&RunAnalysis| {
        run.measured.study.as_ref().is_some_and(|it| it.timings.launches.len() < FEWEST_SAMPLES)
    };
    let across_launches = !runs.iter().any(is_few);
    let standard = Standard { margin: if across_launches { 0.0 } else { LAUNCH_SPREAD }, matters };
    let changes = match runs.map(|run| (&run.measured.study, &run.measured.profile)) {
        [(None, Some(before)), (None, Some(after))] => {
            let mut details = region_changes([before, after], standard);
            details.extend(function_changes(runs, standard));
            let size = |it: &Change| (it.after_s.unwrap_or(0.0) - it.before_s.unwrap_or(0.0)).abs();
            details.sort_by(|a, b| size(b).total_cmp(&size(a)));
            program_changes([before, after], standard).chain(details).collect()
        }
        _ => backend_changes(runs, across_launches, standard),
    };
    let [before, after] = runs.map(RunAnalysis::title);
    let distortion = runs.iter().filter_map(|run| run.verdicts.distortion()).max();
    RunDiff { before, after, across_launches, settings: setting_changes(runs), changes, distortion }
}

/// Each item once, in the order of first appearance.
fn distinct<Item: Copy + Ord>(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|&item| seen.insert(item)).collect()
}

fn setting_changes(runs: [&RunAnalysis; 2]) -> Vec<SettingChange> {
    let facts = runs.map(|run| {
        let telling = run.setting().0.into_iter().filter(|fact| !fact.is_incidental);
        let recommended = run.verdicts.recommended().map(|name| ("recommended", name.to_owned()));
        Vec::from_iter(telling.map(|fact| (fact.key, fact.value)).chain(recommended))
    });
    let change = |name| {
        let [before, after] = facts.each_ref().map(|facts| {
            facts.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone())
        });
        (before != after).then_some(SettingChange { name, before, after })
    };
    distinct(facts.iter().flatten().map(|&(key, _)| key)).into_iter().filter_map(change).collect()
}

fn backend_changes(
    runs: [&RunAnalysis; 2],
    across_launches: bool,
    standard: Standard,
) -> Vec<Change> {
    let backends = runs.iter().flat_map(|run| &run.verdicts.study.backends);
    let names = distinct(backends.map(|backend| backend.name.as_str()));
    let quantities =
        [(Quantity::Product, PRODUCT), (Quantity::Exchange, EXCHANGE), (Quantity::Setup, SETUP)];
    let mut changes = Vec::new();
    for (quantity, measure) in quantities {
        for &name in &names {
            let samples = |run: &RunAnalysis| {
                let backend = run.verdicts.study.backend(name)?;
                if quantity == Quantity::Exchange {
                    backend.exchange_s?
                } else {
                    backend.product_s?
                };
                let launches =
                    run.measured.study.as_ref()?.timings.observe(|it| measure(it.sample(name)?));
                Some(if across_launches {
                    launches.into_iter().filter_map(median).collect()
                } else {
                    launches.concat()
                })
            };
            changes.extend(Change::new(
                name,
                quantity,
                runs.map(|run| samples(run).unwrap_or_default()),
                standard,
            ));
        }
    }
    changes
}

/// These two can be compared whichever regions the program has, as after its exchange was rewritten.
fn program_changes(
    profiles: [&MergedProfile; 2],
    standard: Standard,
) -> impl Iterator<Item = Change> {
    let change = |name, time: fn(&ProgramTime) -> f64| {
        let samples = profiles.map(|it| of_whole_launches(it.launch_times.iter().map(time), it));
        Change::new(name, Quantity::Elapsed, samples, standard)
    };
    let [before, after] = profiles.map(|it| it.whole_program()?.communication_share());
    let communication = before.zip(after).and_then(|(before, after)| {
        let guarded = before.max(after) >= WEIGHTY;
        Some(Change { guarded, ..change("communication", |time| time.communication_s)? })
    });
    change(WHOLE_PROGRAM, |time| time.total_s).into_iter().chain(communication)
}

fn region_changes(profiles: [&MergedProfile; 2], standard: Standard) -> Vec<Change> {
    fn key(region: &RegionTime) -> (&String, &Option<String>) {
        (&region.name, &region.stream)
    }
    let totals = profiles.map(|it| {
        mean(it.launch_times.iter().map(|it| it.total_s)).unwrap_or(0.0) * it.profiles as f64
    });
    let by_key =
        profiles.map(|it| HashMap::<_, _>::from_iter(it.regions.iter().map(|it| (key(it), it))));
    let change = |key: (&String, &Option<String>)| {
        let regions = by_key.each_ref().map(|regions| regions.get(&key).copied());
        let is_weighty =
            |side: usize| regions[side].is_some_and(|it| it.inclusive_s >= WEIGHTY * totals[side]);
        let samples = [0, 1].map(|side| {
            regions[side].map_or(Vec::new(), |it| {
                let ranks = profiles[side].profiles as f64 / profiles[side].finished.len() as f64;
                of_whole_launches(it.launches_s.iter().map(|all_s| all_s / ranks), profiles[side])
            })
        });
        let [visits_before, visits_after] = [0, 1]
            .map(|side| Some(regions[side]?.visits as f64 / profiles[side].finished.len() as f64));
        let quantity = if key.1.is_some() { Quantity::Device } else { Quantity::Inclusive };
        Some(Change {
            visits_before,
            visits_after,
            // A region that is gone was renamed or removed, which is no regression. Nor is time
            // that moves from one MPI call to another: their sum is guarded as communication.
            guarded: (is_weighty(0) || is_weighty(1))
                && regions[1].is_some_and(|it| !it.is_start_up() && !it.name.starts_with("MPI_")),
            ..Change::new(key.0, quantity, samples, standard)?
        })
    };
    let keys = distinct(profiles.iter().flat_map(|profile| &profile.regions).map(key));
    keys.into_iter().filter_map(change).collect()
}

/// Exclusive times outside MPI. Nothing unless both sides were sampled.
fn function_changes(runs: [&RunAnalysis; 2], standard: Standard) -> Vec<Change> {
    let [Some(before), Some(after)] =
        runs.map(|run| run.measured.sampled.as_ref().zip(run.measured.profile.as_ref()))
    else {
        return Vec::new();
    };
    let sides = [before, after];
    let by_name = sides.map(|(sampled, _)| {
        HashMap::<_, _>::from_iter(sampled.functions.iter().map(|it| (&*it.name, it)))
    });
    let weighty = sides
        .iter()
        .flat_map(|(sampled, _)| &sampled.functions)
        .filter(|it| it.share >= SAMPLED_WELL);
    let change = |name: &str| {
        let samples = [0, 1].map(|side| match by_name[side].get(name) {
            None => Vec::new(),
            Some(function) if function.launches_s.is_empty() => vec![function.exclusive_s],
            Some(function) => of_whole_launches(function.launches_s.iter().copied(), sides[side].1),
        });
        Change::new(name, Quantity::Sampled, samples, standard)
    };
    distinct(weighty.map(|function| &*function.name)).into_iter().filter_map(change).collect()
}

/// A launch that was cut short would pass for a fast one, so it counts only if all were.
fn of_whole_launches(times: impl Iterator<Item = f64>, profile: &MergedProfile) -> Vec<f64> {
    let any_finished = profile.finished.contains(&true);
    let launches = times.zip(&profile.finished);
    launches.filter(|&(_, &finished)| finished == any_finished).map(|(time, _)| time).collect()
}

fn formats_diff(sides: [&FormatAnalysis; 2], matters: f64) -> RunDiff {
    let formats = sides.iter().flat_map(|side| &side.measured.formats);
    let change = |key: (&String, &String)| {
        let samples = sides.map(|side| {
            let format = side.measured.formats.iter().find(|it| (&it.name, &it.device) == key);
            format.map(|format| format.products_s.clone()).unwrap_or_default()
        });
        let standard = Standard { margin: LAUNCH_SPREAD, matters };
        Change::new(&format!("{} on {}", key.0, key.1), Quantity::Product, samples, standard)
    };
    let keys = distinct(formats.map(|format| (&format.name, &format.device)));
    let [before, after] = sides.map(FormatAnalysis::title);
    RunDiff {
        before,
        after,
        across_launches: false,
        settings: Vec::new(),
        changes: keys.into_iter().filter_map(change).collect(),
        distortion: sides.iter().filter_map(|side| side.verdicts.distortion()).max(),
    }
}
