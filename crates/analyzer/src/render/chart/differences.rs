//! Each backend against the baseline, round by round: the differences that the verdicts rest on.

use anyhow::Result;
use paired_stats::{BreakEven, Verdict};
use profile_format::study::BASELINE;

use super::axis::{Axis, extent, padded};
use super::frame::Frame;
use super::intervals::{self, Row};
use super::palette::{self, MUTED};
use crate::analysis::RunAnalysis;
use crate::display::change;
use crate::judge::{Backend, relative_difference};
use crate::render::page::Chart;

const CAPTION: &str = "A dot is a paired difference, and its bar the confidence interval; \
                       together the bars hold at 95%. Left of the line is faster than P2P. A \
                       hollow dot is unresolved. Counts are break-even, in products.";

pub(crate) fn product_differences(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let study = &run.verdicts.study;
    let Some(baseline_s) = study.baseline().and_then(|it| it.product_s) else { return Ok(None) };
    let mut rows = rows(run, baseline_s, |backend| &backend.break_even);
    for row in &mut rows {
        match run.verdicts.standing(row.name) {
            "" => {}
            standing => row.note += &format!(": {standing}"),
        }
    }
    let control = row("P2P again", &study.control, baseline_s).filter(|_| !rows.is_empty());
    let has_control = control.is_some();
    rows.extend(control.map(|row| Row {
        colour: MUTED,
        note: format!("{}, the control", change(row.value)),
        ..row
    }));
    let frame = Frame {
        stem: format!("{stem}-differences"),
        title: "A product with each backend, against P2P",
        subtitle: run.title(),
        caption: &format!(
            "{CAPTION}{}",
            if has_control { " The last row is the control." } else { "" }
        ),
    };
    draw(frame, "product", &rows)
}

pub(crate) fn exchange_differences(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let baseline_s = run.verdicts.study.baseline().and_then(|it| it.exchange_s);
    let Some(baseline_s) = baseline_s else { return Ok(None) };
    let frame = Frame {
        stem: format!("{stem}-exchange_differences"),
        title: "The exchange alone, against P2P",
        subtitle: run.title(),
        caption: CAPTION,
    };
    draw(frame, "exchange", &rows(run, baseline_s, |backend| &backend.exchange_break_even))
}

/// The fastest first.
fn rows(run: &RunAnalysis, baseline_s: f64, of: fn(&Backend) -> &BreakEven) -> Vec<Row<'_>> {
    let challengers = run.verdicts.study.challengers();
    let mut rows = Vec::from_iter(challengers.filter_map(|it| row(&it.name, of(it), baseline_s)));
    rows.sort_by(|a, b| a.value.total_cmp(&b.value));
    rows
}

fn row<'a>(name: &'a str, break_even: &BreakEven, baseline_s: f64) -> Option<Row<'a>> {
    let (value, interval) = relative_difference(break_even, baseline_s)?;
    let verdict = match break_even.verdict {
        Verdict::Always => "always ahead".to_owned(),
        Verdict::After => format!("pays off {break_even}"),
        Verdict::Until => format!("ahead {break_even}"),
        Verdict::Never => "never ahead".to_owned(),
        Verdict::Unresolved => "unresolved".to_owned(),
    };
    Some(Row {
        name,
        colour: palette::backend(name),
        value,
        interval,
        note: format!("{}, {verdict}", change(value)),
        is_sure: break_even.verdict != Verdict::Unresolved,
    })
}

fn draw(frame: Frame, measure: &str, rows: &[Row]) -> Result<Option<Chart>> {
    if rows.is_empty() {
        return Ok(None);
    }
    let title = format!("difference, as a share of {BASELINE}'s {measure}");
    let range = padded(extent(rows.iter().flat_map(Row::values).chain([-0.005, 0.005])));
    let axis = || Axis::change(&title, range.clone());
    frame.draw(|canvas| intervals::draw(canvas, axis(), rows, Some(0.0))).map(Some)
}
