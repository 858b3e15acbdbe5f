//! What each backend would save the program whose exchange was replayed.

use anyhow::Result;

use super::axis::{Axis, extent, padded};
use super::frame::Frame;
use super::intervals::{self, Row};
use super::palette;
use crate::analysis::RunAnalysis;
use crate::display::percent;
use crate::judge::Rewrite;
use crate::render::page::Chart;

pub(crate) fn savings(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(replay) = run.verdicts.replay() else { return Ok(None) };
    let rows = Vec::from_iter(replay.rewrites.iter().map(row));
    let range = padded(extent(rows.iter().flat_map(Row::values).chain([-0.002, 0.002])));
    let axis = || Axis::change("change in the recorded run's time", range.clone());
    let frame = Frame {
        stem: format!("{stem}-savings"),
        title: "The replay's gain with each backend",
        subtitle: run.title(),
        caption: &format!(
            "The line is the program's own calls, for which {} stands, and left of it is faster. A \
             bar is a confidence interval. A hollow dot is no sure saving.",
            replay.current
        ),
    };
    frame.draw(|canvas| intervals::draw(canvas, axis(), &rows, Some(0.0))).map(Some)
}

fn row(rewrite: &Rewrite) -> Row<'_> {
    let Rewrite { ref name, saving_share, share_interval, pays_off, .. } = *rewrite;
    Row {
        name,
        colour: palette::backend(name),
        value: -saving_share,
        interval: share_interval.map(|it| paired_stats::Interval { low: -it.high, high: -it.low }),
        note: match rewrite.most_share {
            0.0 => "saves nothing".to_owned(),
            most => format!("saves at most {}", percent(most)),
        },
        is_sure: pays_off,
    }
}
