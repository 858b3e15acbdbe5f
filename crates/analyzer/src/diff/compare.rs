//! Pairs the runs of two reports and measures what changed.

use std::collections::{BTreeSet, HashMap};

use anyhow::ensure;
use serde::Serialize;

use crate::load::Damage;
use crate::model::{
    EXCHANGE, FormatComparison, JSON_VERSION, PRODUCT, Report, RoundTimes, Run, SETUP,
};
use crate::stats::{Estimate, Interval, RISK, ratio, samples_needed};
use crate::words::{change, count, list};

/// A region with less of a program's time than this is too noisy to fail a job on.
const WEIGHTY: f64 = 0.05;

#[derive(Serialize)]
pub(super) struct Diff {
    version: u32,
    pub(super) answer: String,
    pub(super) runs: Vec<RunDiff>,
    pub(super) only_before: Vec<String>,
    pub(super) only_after: Vec<String>,
    /// What is past the threshold. Empty without one.
    pub(super) regressions: Vec<String>,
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
}

#[derive(Serialize)]
pub(super) struct SettingChange {
    pub(super) name: String,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Change {
    /// A backend, a format or a region.
    pub(super) name: String,
    pub(super) measure: &'static str,
    pub(super) before_s: Option<f64>,
    pub(super) after_s: Option<f64>,
    /// After over before, less one.
    pub(super) change: Option<f64>,
    pub(super) interval: Option<Interval>,
    pub(super) verdict: &'static str,
    /// Whether the threshold applies to it.
    #[serde(skip)]
    guarded: bool,
}

impl Change {
    /// Each median gets half the risk, so the interval between their far ends holds at 95% or more.
    fn new(
        name: &str,
        measure: &'static str,
        samples: [Vec<f64>; 2],
        guarded: bool,
    ) -> Option<Self> {
        let [before, after] = samples.map(|samples| Estimate::of(samples, RISK / 2.0));
        let relative = |after: f64, before: f64| Some(ratio(after, before)? - 1.0);
        let between = |(before, after): (Estimate, Estimate)| {
            let (before, after) = (before.interval?, after.interval?);
            Some(Interval {
                low: relative(after.low, before.high)?,
                high: relative(after.high, before.low)?,
            })
        };
        let interval = before.zip(after).and_then(between);
        let verdict = match (before, after, interval) {
            (None, None, _) => return None,
            (None, ..) => "new",
            (_, None, _) => "gone",
            (.., Some(Interval { low, .. })) if low > 0.0 => "slower",
            (.., Some(Interval { high, .. })) if high < 0.0 => "faster",
            _ => "unresolved",
        };
        let [before_s, after_s] = [before, after].map(|estimate| Some(estimate?.median));
        let change = after_s.zip(before_s).and_then(|(after, before)| relative(after, before));
        Some(Self {
            name: name.to_owned(),
            measure,
            before_s,
            after_s,
            change,
            interval,
            verdict,
            guarded,
        })
    }

    /// The least slowdown that the data allow. With no interval, the medians have to stand for it.
    fn sure_slowdown(&self) -> Option<f64> {
        self.interval.map(|interval| interval.low).or(self.change)
    }
}

pub(super) fn diff(
    before: &Report,
    after: &Report,
    threshold: Option<f64>,
) -> anyhow::Result<Diff> {
    let mut rest = [before, after].map(|report| Vec::from_iter(&report.runs));
    let mut runs = Vec::from_iter(pair_runs(&mut rest).into_iter().map(run_diff));
    runs.extend(before.formats.iter().filter_map(|old| {
        let new = after.formats.iter().find(|new| {
            (&new.matrix, new.ranks, new.emulated) == (&old.matrix, old.ranks, old.emulated)
        })?;
        Some(formats_diff([old, new]))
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
    Ok(Diff {
        version: JSON_VERSION,
        answer: answer(&runs),
        regressions: threshold
            .map(|threshold| regressions(&runs, &only_before, threshold))
            .unwrap_or_default(),
        runs,
        only_before,
        only_after,
        damage: [&before.damage[..], &after.damage].concat(),
    })
}

/// Takes out the pairs of equal configuration, and then those that are alone of their kind: the
/// configuration may be the very thing that changed.
fn pair_runs<'a>([before, after]: &mut [Vec<&'a Run>; 2]) -> Vec<[&'a Run; 2]> {
    let likenesses: [fn(&Run, &Run) -> bool; 5] = [
        |a, b| {
            a.ranks == b.ranks
                && a.series == b.series
                && a.setting.get("threads") == b.setting.get("threads")
        },
        |a, b| a.ranks == b.ranks && a.series == b.series,
        |a, b| a.ranks == b.ranks && a.name.rsplit('/').next() == b.name.rsplit('/').next(),
        |a, b| a.ranks == b.ranks && a.setting.get("checksum") == b.setting.get("checksum"),
        |a, b| a.ranks == b.ranks,
    ];
    let mut pairs = Vec::new();
    for likeness in likenesses {
        let alike = |a: &Run, b: &Run| {
            likeness(a, b)
                && a.emulated == b.emulated
                && a.backends.is_empty() == b.backends.is_empty()
        };
        for old in before.clone() {
            let partners = Vec::from_iter(after.iter().copied().filter(|new| alike(old, new)));
            if let [new] = partners[..]
                && before.iter().filter(|other| alike(other, new)).count() == 1
            {
                before.retain(|run| !std::ptr::eq(*run, old));
                after.retain(|run| !std::ptr::eq(*run, new));
                pairs.push([old, new]);
            }
        }
    }
    pairs
}

fn run_diff(runs: [&Run; 2]) -> RunDiff {
    let is_program = runs[0].backends.is_empty();
    let enough_launches =
        runs.iter().all(|run| run.timings.launches.len() >= samples_needed(RISK / 2.0));
    let across_launches = is_program || enough_launches;
    RunDiff {
        before: runs[0].title(),
        after: runs[1].title(),
        across_launches,
        settings: setting_changes(runs),
        changes: if is_program {
            region_changes(runs)
        } else {
            backend_changes(runs, across_launches)
        },
    }
}

/// Each item once, in the order of first appearance.
fn distinct<Item: Copy + Ord>(items: impl IntoIterator<Item = Item>) -> Vec<Item> {
    let mut seen = BTreeSet::new();
    items.into_iter().filter(|&item| seen.insert(item)).collect()
}

fn setting_changes(runs: [&Run; 2]) -> Vec<SettingChange> {
    let names = distinct(runs.iter().flat_map(|run| &run.setting.0).map(|&(name, _)| name));
    let telling =
        names.into_iter().filter(|name| !matches!(*name, "seed" | "products_a_block" | "file"));
    let facts = telling.map(|name| (name, runs.map(|run| run.setting.get(name))));
    let facts = facts.chain([("recommended", runs.map(|run| run.recommended.as_deref()))]);
    let changed = facts.filter(|(_, [before, after])| before != after);
    let change = |(name, [before, after]): (&str, [Option<&str>; 2])| SettingChange {
        name: name.to_owned(),
        before: before.map(Into::into),
        after: after.map(Into::into),
    };
    changed.map(change).collect()
}

fn backend_changes(runs: [&Run; 2], across_launches: bool) -> Vec<Change> {
    let names =
        distinct(runs.iter().flat_map(|run| &run.backends).map(|backend| backend.name.as_str()));
    let mut changes = Vec::new();
    for (label, measure) in [("product", PRODUCT), ("exchange", EXCHANGE), ("set-up", SETUP)] {
        for &name in &names {
            let samples = runs.map(|run| {
                let is_timed = run.backend(name).is_some_and(|backend| {
                    if label == "exchange" { backend.exchange_s } else { backend.product_s }
                        .is_some()
                });
                let value = |round: &RoundTimes| measure(round.sample(name).filter(|_| is_timed)?);
                if across_launches {
                    run.timings.observe(value)
                } else {
                    run.timings.rounds().filter_map(value).collect()
                }
            });
            changes.extend(Change::new(name, label, samples, label == "product"));
        }
    }
    changes
}

fn region_changes(runs: [&Run; 2]) -> Vec<Change> {
    let totals = runs.map(|run| run.regions.iter().map(|region| region.exclusive_s).sum::<f64>());
    let by_key = runs.map(|run| {
        HashMap::<_, _>::from_iter(
            run.regions.iter().map(|region| ((&region.name, &region.stream), region)),
        )
    });
    let keys = distinct(
        runs.iter().flat_map(|run| &run.regions).map(|region| (&region.name, &region.stream)),
    );
    let change = |key: (&String, &Option<String>)| {
        let regions = by_key.each_ref().map(|regions| regions.get(&key));
        let is_weighty = regions.iter().zip(totals).any(|(region, total)| {
            region.is_some_and(|region| region.inclusive_s >= WEIGHTY * total)
        });
        let samples = regions
            .map(|region| region.map(|region| region.launches_s.clone()).unwrap_or_default());
        // A region that is gone was renamed or removed, which is no regression.
        Change::new(
            key.0,
            if key.1.is_some() { "device" } else { "inclusive" },
            samples,
            is_weighty && regions[1].is_some(),
        )
    };
    let mut changes = Vec::from_iter(keys.into_iter().filter_map(change));
    let size =
        |change: &Change| (change.after_s.unwrap_or(0.0) - change.before_s.unwrap_or(0.0)).abs();
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes
}

fn formats_diff(comparisons: [&FormatComparison; 2]) -> RunDiff {
    let keys = distinct(
        comparisons
            .iter()
            .flat_map(|all| &all.formats)
            .map(|format| (&format.name, &format.device)),
    );
    let change = |key: (&String, &String)| {
        let samples = comparisons.map(|all| {
            let format = all.formats.iter().find(|format| (&format.name, &format.device) == key);
            format.map(|format| format.products_s.clone()).unwrap_or_default()
        });
        Change::new(&format!("{} on {}", key.0, key.1), "product", samples, true)
    };
    let [before, after] = comparisons.map(FormatComparison::title);
    RunDiff {
        before,
        after,
        across_launches: false,
        settings: Vec::new(),
        changes: keys.into_iter().filter_map(change).collect(),
    }
}

fn guarded(runs: &[RunDiff]) -> impl Iterator<Item = (&RunDiff, &Change)> {
    runs.iter().flat_map(|run| {
        run.changes.iter().filter(|change| change.guarded).map(move |change| (run, change))
    })
}

fn regressions(runs: &[RunDiff], only_before: &[String], threshold: f64) -> Vec<String> {
    let past = guarded(runs).filter_map(|(run, row)| match row.sure_slowdown() {
        Some(slowdown) if slowdown > threshold => {
            Some(format!("{} is at {} in {}", row.name, change(row.change?), run.after))
        }
        _ => (row.verdict == "gone").then(|| format!("{} has no time in {}", row.name, run.after)),
    });
    past.chain(only_before.iter().map(|run| format!("{run} is gone"))).collect()
}

fn answer(runs: &[RunDiff]) -> String {
    let largest = |is_wanted: fn(&Change) -> bool| {
        let changes = guarded(runs)
            .filter(|(_, row)| is_wanted(row))
            .filter_map(|(run, row)| Some((run, row, row.change?)));
        let (run, row, size) = changes.max_by(|a, b| a.2.abs().total_cmp(&b.2.abs()))?;
        Some(format!("{}, at {} in {}", row.name, change(size), run.after))
    };
    let tally = |verdict| guarded(runs).filter(|(_, row)| row.verdict == verdict).count();
    let answer =
        match (largest(|row| row.verdict == "slower"), largest(|row| row.verdict == "faster")) {
            (Some(worst), _) => format!(
                "{} got slower and {} faster. The worst is {worst}.",
                count(tally("slower"), "result"),
                tally("faster")
            ),
            (None, Some(best)) => format!(
                "Nothing got measurably slower, and {} got faster. The best is {best}.",
                count(tally("faster"), "result")
            ),
            (None, None) => match largest(|row| row.interval.is_none()) {
                Some(largest) => format!(
                    "With so few samples no interval can be given. The largest change is {largest}."
                ),
                None => "No product or program changed measurably.".to_owned(),
            },
        };
    match tally("gone") {
        0 => answer,
        gone => format!("{answer} {} can no longer be measured.", count(gone, "result")),
    }
}
