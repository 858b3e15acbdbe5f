//! The configurations of one matrix, from the fastest to the slowest.

use anyhow::Result;
use paired_stats::Standing;

use super::axis::{Axis, extent};
use super::frame::Frame;
use super::intervals::{self, Row};
use super::palette::{ACCENT, MUTED};
use crate::analysis::RankingAnalysis;
use crate::display::{count, figure};
use crate::render::page::Chart;
use crate::wording::ranking::{standing, work};

const MOST_ROWS: usize = 16;
/// Beyond this ratio of the slowest to the fastest, a linear axis would crowd the close ones.
const WIDEST_LINEAR: f64 = 4.0;

pub(crate) fn ranking(analysis: &RankingAnalysis, stem: String) -> Result<Chart> {
    let all = &analysis.verdicts.rows;
    let rows =
        Vec::from_iter(all.iter().zip(&analysis.names).take(MOST_ROWS).map(|(row, name)| {
            let ratio = row.times_best.filter(|_| row.standing != Ok(Standing::Fastest));
            Row {
                name: &name.short,
                colour: if row.standing.is_ok() { ACCENT } else { MUTED },
                value: row.time.median,
                interval: row.time.interval,
                note: ratio.map(|it| format!("{}×, ", figure(it))).unwrap_or_default()
                    + standing(row),
                is_sure: matches!(row.standing, Ok(Standing::Fastest | Standing::Slower)),
            }
        }));
    let range = extent(rows.iter().flat_map(Row::values));
    let title = format!("time of {}", work(&analysis.verdicts));
    let rest = all.len().checked_sub(MOST_ROWS).filter(|&rest| rest > 0);
    let rest = rest.map(|rest| format!(" The table has {}.", count(rest, "more configuration")));
    let caption = format!(
        "4×2 is four ranks of two threads. A dot is the median and its bar the 95% confidence \
         interval. The upright line is the first one's time, and a hollow dot is not known to be slower.{}",
        rest.unwrap_or_default()
    );
    let frame = Frame {
        stem,
        title: "The configurations, from the fastest",
        subtitle: analysis.subject(),
        caption: &caption,
    };
    frame.draw(|canvas| {
        let axis = match range.end / range.start > WIDEST_LINEAR {
            true => Axis::logarithmic_time(&title, range.clone()),
            false => Axis::time(&title, 0.0..1.04 * range.end),
        };
        intervals::draw(canvas, axis, &rows, Some(all[0].time.median))
    })
}
