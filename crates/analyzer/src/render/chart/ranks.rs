//! The longest functions and regions, rank by rank.

use crate::model::{Category, RankGroup, RankTime, Run};
use crate::wording::function_name;
use anyhow::Result;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBAColor};
use std::borrow::Cow;

use super::axis::{Axis, Plot};
use super::bars;
use super::canvas::{Canvas, MARGIN};
use super::frame::Frame;
use super::palette::{self, INK, MUTED};
use super::text::{fitted, text_width};
use crate::analysis::RunAnalysis;
use crate::display::{count, seconds};
use crate::model::{RankSpread, RegionTime};
use crate::render::page::Chart;

const ROWS: usize = 6;
const ROW: f64 = 58.0;
/// The part of a row that its name takes.
const NAME: f64 = 24.0;

/// What a row of bars is for.
struct Row<'a> {
    name: String,
    category: Category,
    by_rank: Cow<'a, [RankGroup]>,
}

/// A study has the very times of its table of slowest ranks. A program has its longest functions and regions.
fn rows(run: &Run) -> Vec<Row<'_>> {
    if run.study.as_ref().is_some_and(|study| !study.rank_times.is_empty()) {
        let by_rank = own_work(run.rank_times()).into();
        return vec![Row {
            name: "compute alone, for one product".to_owned(),
            category: Category::Compute,
            by_rank,
        }];
    }
    let mut rows = Vec::new();
    for function in run.sampled.iter().flat_map(|sampled| sampled.functions.iter().take(ROWS - 2)) {
        let category = if function.is_idle { Category::NoRole } else { Category::Compute };
        rows.push(Row {
            name: function_name(&function.name),
            category,
            by_rank: (&function.by_rank).into(),
        });
    }
    let regions = run.profile.iter().flat_map(|profile| profile.host_regions());
    let is_shown = |it: &&RegionTime| {
        it.exclusive_s > 0.0
            && !it.is_start_up()
            && (run.sampled.is_none() || it.name.starts_with("MPI_"))
    };
    for region in regions.filter(is_shown).take(ROWS - rows.len()) {
        rows.push(Row {
            name: region.name.clone(),
            category: region.main_category(),
            by_rank: (&region.by_rank).into(),
        });
    }
    rows
}

fn own_work(times: &[RankTime]) -> Vec<RankGroup> {
    const MOST_BARS: usize = 128;
    let mut times = Vec::from_iter(times);
    times.sort_by_key(|time| time.rank);
    let mut groups = Vec::new();
    for members in times.chunks(times.len().div_ceil(MOST_BARS).max(1)) {
        let mut spread =
            RankSpread { min_s: f64::INFINITY, mean_s: 0.0, max_s: 0.0, max_rank: members[0].rank };
        for member in members {
            spread.min_s = spread.min_s.min(member.work_s);
            spread.mean_s += member.work_s / members.len() as f64;
            if member.work_s > spread.max_s {
                (spread.max_s, spread.max_rank) = (member.work_s, member.rank);
            }
        }
        groups.push(RankGroup {
            first: members[0].rank,
            last: members[members.len() - 1].rank,
            inclusive: spread,
            exclusive: spread,
        });
    }
    groups
}

pub(crate) fn ranks(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some(ranks @ 2..) = run.measured.ranks else { return Ok(None) };
    let regions = rows(&run.measured);
    let size =
        regions.iter().flat_map(|it| it.by_rank.iter()).map(|it| it.last - it.first + 1).max();
    let bar = match size {
        None => return Ok(None),
        Some(1) => "A bar is one rank's exclusive time.".to_owned(),
        Some(size) => format!(
            "A bar is the mean exclusive time of up to {}, and its pale top reaches their maximum.",
            count(size, "rank")
        ),
    };
    let frame = Frame {
        stem: format!("{stem}-ranks"),
        title: "The longest parts, rank by rank",
        subtitle: run.title(),
        caption: &format!("{bar} Each row has its own scale, from zero."),
    };
    let chart = frame.draw(|canvas| {
        let top = bars::legend(canvas, regions.iter().map(|it| it.category))? - 10.0;
        let bottom = top + ROW * regions.len() as f64;
        let x = Axis::ranks("rank", ranks);
        // With no height, it draws no grid through the names.
        let plot = Plot { across: MARGIN..canvas.right(), down: bottom - 0.5..bottom, x, y: None };
        for (place, region) in regions.iter().enumerate() {
            draw_region(canvas, &plot, region, top + ROW * place as f64)?;
        }
        plot.draw_axes(canvas)
    });
    chart.map(Some)
}

fn draw_region(canvas: &Canvas, plot: &Plot, region: &Row, top: f64) -> Result<()> {
    let times = || region.by_rank.iter().map(|group| group.exclusive);
    let Some(most) = times().rev().max_by(|a, b| a.max_s.total_cmp(&b.max_s)) else {
        return Ok(());
    };
    let least_s = times().map(|it| it.min_s).fold(f64::INFINITY, f64::min);
    let span = format!("{} to {} (rank {})", seconds(least_s), seconds(most.max_s), most.max_rank);
    let is_even = seconds(least_s) == seconds(most.max_s);
    let span = if is_even { format!("{} on each", seconds(least_s)) } else { span };
    let name = fitted(&region.name, canvas.right() - text_width(&span) - 14.0);
    canvas.label(&name, (MARGIN, top + NAME - 10.0), INK, HPos::Left)?;
    canvas.label(&span, (canvas.right(), top + NAME - 10.0), MUTED, HPos::Right)?;
    let (colour, base) = (palette::category(region.category), top + ROW);
    let y = |time_s: f64| base - (ROW - NAME) * time_s / most.max_s;
    let bars = |colour: RGBAColor, height_s: fn(RankSpread) -> f64| {
        let corners = region.by_rank.iter().flat_map(|group| {
            let (left, right) = (plot.x(group.first.into()), plot.x(f64::from(group.last) + 1.0));
            // Gaps of less than a pixel would shimmer.
            let gap =
                if right - left < 8.0 { 0.0 } else { f64::max(0.6, (right - left) / 2.0 - 32.0) };
            let (left, right, top) = (left + gap, right - gap, y(height_s(group.exclusive)));
            [(left, base), (left, top), (right, top), (right, base)]
        });
        canvas.polygon(corners, colour)
    };
    if region.by_rank.iter().any(|group| group.first < group.last) {
        bars(colour.mix(0.4), |time| time.max_s)?;
    }
    bars(colour.mix(1.0), |time| time.mean_s)?;
    canvas.line([(MARGIN, base), (canvas.right(), base)], MUTED, 0.5)
}
