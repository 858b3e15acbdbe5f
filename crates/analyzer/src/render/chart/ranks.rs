//! The longest regions, rank by rank.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBAColor};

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

const REGIONS: usize = 6;
const ROW: f64 = 58.0;
/// The part of a row that its name takes.
const NAME: f64 = 24.0;

pub(crate) fn ranks(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    let Some((profile, ranks @ 2..)) = run.measured.profile.as_ref().zip(run.measured.ranks) else {
        return Ok(None);
    };
    let longest =
        profile.host_regions().filter(|it| it.exclusive_s > 0.0 && !it.is_start_up()).take(REGIONS);
    let regions = Vec::from_iter(longest);
    let size = regions.iter().flat_map(|it| &it.by_rank).map(|it| it.last - it.first + 1).max();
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
        title: "The longest regions, rank by rank",
        subtitle: run.title(),
        caption: &format!("{bar} Each region has its own scale, from zero."),
    };
    let chart = frame.draw(|canvas| {
        let top = bars::legend(canvas, regions.iter().map(|it| it.main_category()))? - 10.0;
        let bottom = top + ROW * regions.len() as f64;
        let x = Axis::ranks("rank", ranks);
        // With no height, it draws no grid through the names.
        let plot = Plot { across: MARGIN..canvas.right(), down: bottom..bottom, x, y: None };
        for (place, region) in regions.iter().enumerate() {
            draw_region(canvas, &plot, region, top + ROW * place as f64)?;
        }
        plot.draw_axes(canvas)
    });
    chart.map(Some)
}

fn draw_region(canvas: &Canvas, plot: &Plot, region: &RegionTime, top: f64) -> Result<()> {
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
    let (colour, base) = (palette::category(region.main_category()), top + ROW);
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
