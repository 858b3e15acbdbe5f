//! A diff as a page.

use paired_stats::Interval;

use super::answer::Diff;
use super::compare::RunDiff;
use crate::display::{NOT_MEASURED, change, seconds, whole};
use crate::render::page::{Block, Notes, Page, Section, Table};

const MAX_ROWS: usize = 30;

pub(super) fn page(diff: &Diff) -> Page {
    let mut sections = Vec::from_iter(crate::render::damage(&diff.comparison.damage));
    sections.extend(diff.comparison.runs.iter().map(section));
    let unpaired = [
        ("Only in the first folder", &diff.comparison.only_before),
        ("Only in the second folder", &diff.comparison.only_after),
    ];
    let blocks = unpaired.into_iter().filter(|(_, runs)| !runs.is_empty()).map(|(title, runs)| {
        Block::Notes(Notes {
            title,
            alarming: false,
            items: runs.iter().map(|run| (run.clone(), String::new())).collect(),
        })
    });
    sections.push(Section { title: "Not compared".to_owned(), blocks: blocks.collect() });
    Page { answer: diff.answer.clone(), sections }
}

fn section(run: &RunDiff) -> Section {
    let settings = Table::of("What was run", &run.settings)
        .text("fact", |setting| setting.name.replace('_', " "))
        .text("before", |setting| setting.before.as_deref().unwrap_or(NOT_MEASURED))
        .text("after", |setting| setting.after.as_deref().unwrap_or(NOT_MEASURED))
        .finish("");
    let samples = if run.across_launches {
        "A launch is one sample, and a confidence interval takes 4 on each side. A program's times are the mean rank's. Visits are for all ranks of one launch, and shown where they changed."
    } else {
        "The confidence intervals are over rounds, so they leave out what differs between launches; 4 launches on each side include it."
    };
    let rest = if run.changes.len() > MAX_ROWS { " --json lists the other rows." } else { "" };
    let times = Table::of("Times", run.changes.iter().take(MAX_ROWS))
        .text("name", |row| &row.name)
        .text("measure", |row| row.measure.name())
        .numbers("before", seconds, |row| row.before_s)
        .numbers("after", seconds, |row| row.after_s)
        .numbers("change", change, |row| row.change)
        .text("95% interval", |row| {
            row.interval.map_or(NOT_MEASURED.to_owned(), |Interval { low, high }| {
                format!("{} to {}", change(low), change(high))
            })
        })
        .text("verdict", |row| if row.too_noisy { "too noisy" } else { row.verdict.name() })
        .text("visits", |row| match (row.visits_before, row.visits_after) {
            (Some(before), Some(after)) if whole(before) != whole(after) => {
                format!("{} to {}", whole(before), whole(after))
            }
            _ => String::new(),
        })
        .if_any()
        .finish(&format!("{samples}{rest}"));
    let title = if run.before == run.after {
        run.after.clone()
    } else {
        format!("From {} to {}", run.before, run.after)
    };
    Section { title, blocks: [times, settings].into_iter().flatten().map(Block::Table).collect() }
}
