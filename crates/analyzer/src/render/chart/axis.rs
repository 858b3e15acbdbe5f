//! Axes whose labels are known to fit.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::canvas::{Canvas, Point, font, pen, units};
use super::palette::{GRID, INK, MUTED};
use super::svg::Svg;
use super::text::{fitted, text_width};
use crate::display::{rank, time_unit, whole};

#[derive(Clone)]
pub(super) struct Axis {
    title: String,
    range: Range<f64>,
    logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

/// A tick's number, with no more digits than it has.
pub(super) fn tick_label(value: f64) -> String {
    match value.abs() {
        1000.0.. => whole(value),
        ..1e-9 => "0".to_owned(),
        _ => format!("{value:.6}").trim_end_matches('0').trim_end_matches('.').to_owned(),
    }
}

/// The smallest and the largest of `values`.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> Range<f64> {
    let widen = |range: Range<f64>, value: f64| range.start.min(value)..range.end.max(value);
    values
        .into_iter()
        .filter(|value| value.is_finite())
        .fold(f64::INFINITY..f64::NEG_INFINITY, widen)
}

/// `range` with a little room at both ends.
pub(super) fn padded(range: Range<f64>) -> Range<f64> {
    let room = 0.06 * (range.end - range.start);
    range.start - room..range.end + room
}

impl Axis {
    /// Ticks are round numbers of `unit`.
    pub(super) fn linear(title: &str, range: Range<f64>, unit: f64) -> Self {
        let is_usable =
            (range.end - range.start) / unit > 1e-6 && (range.end - range.start).is_finite();
        let range = if is_usable { range } else { 0.0..(2.0 * range.end).clamp(unit, 1e15) };
        let ticks = RangedCoordf64::from(range.start / unit..range.end / unit).key_points(8);
        let ticks = ticks.into_iter().map(|tick| (tick * unit, tick_label(tick))).collect();
        Self { title: title.to_owned(), range, logarithmic: false, ticks }
    }

    pub(super) fn time(title: &str, range: Range<f64>) -> Self {
        let (unit, length) = time_unit(range.end);
        Self::linear(&format!("{title} ({unit})"), range, length)
    }

    /// Ticks at powers of ten, and between them where there are few.
    pub(super) fn logarithmic(
        title: &str,
        range: Range<f64>,
        label: impl Fn(f64) -> String,
    ) -> Self {
        let start = range.start.clamp(1e-12, 1e15);
        let range = start..range.end.clamp(1.01 * start, 1e16);
        let steps: &[f64] = match range.end / range.start {
            ..8.0 => &[1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.0],
            ..300.0 => &[1.0, 2.0, 5.0],
            _ => &[1.0],
        };
        let decades = range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
        let ticks =
            decades.flat_map(|decade| steps.iter().map(move |step| step * 10f64.powi(decade)));
        let ticks = ticks
            .filter(|tick| (range.start..=range.end).contains(tick))
            .map(|tick| (tick, label(tick)))
            .collect();
        Self { title: title.to_owned(), range, logarithmic: true, ticks }
    }

    pub(super) fn logarithmic_time(title: &str, range: Range<f64>) -> Self {
        let label =
            |time| format!("{} {}", tick_label(time / time_unit(time).1), time_unit(time).0);
        Self::logarithmic(title, range.start / 1.25..range.end * 1.25, label)
    }

    /// Shares of one, in per cent.
    pub(super) fn share(title: &str, range: Range<f64>) -> Self {
        let mut axis = Self::linear(title, range, 0.01);
        axis.ticks.iter_mut().for_each(|(_, label)| label.push('%'));
        axis
    }

    /// Changes in per cent, with their signs.
    pub(super) fn change(title: &str, range: Range<f64>) -> Self {
        let mut axis = Self::linear(title, range, 0.01);
        for (tick, label) in &mut axis.ticks {
            *label = format!("{}{label}%", if *tick > 1e-12 { "+" } else { "" });
        }
        axis
    }

    /// Rank r fills the stretch from r to r + 1, and is named in the middle of it.
    pub(super) fn ranks(title: &str, ranks: u32) -> Self {
        let step = ranks.div_ceil(8).next_power_of_two() as usize;
        let ticks = (0..ranks).step_by(step).map(|it| (f64::from(it) + 0.5, rank(it.into())));
        Self::linear(title, 0.0..ranks.into(), 1.0).with_ticks(ticks)
    }

    pub(super) fn with_ticks(self, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { ticks: ticks.into_iter().collect(), ..self }
    }

    /// Without the ticks whose labels would touch an earlier one. A label takes `room` along `pixels`,
    /// and is moved so as not to pass `edge`.
    fn thinned(&self, pixels: &Range<f64>, edge: f64, room: impl Fn(&str) -> f64) -> Self {
        let (mut kept, mut free_from) = (Vec::new(), f64::NEG_INFINITY);
        for (tick, label) in &self.ticks {
            let half = room(label) / 2.0;
            let middle = self.place(*tick, pixels).max(half).min(edge - half);
            if middle - half >= free_from {
                kept.push((*tick, label.clone()));
                free_from = middle + half;
            }
        }
        self.clone().with_ticks(kept)
    }

    /// Where `value` lies among `pixels`. One beyond the axis lies at its end.
    fn place(&self, value: f64, pixels: &Range<f64>) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share = (scale(value) - scale(self.range.start))
            / (scale(self.range.end) - scale(self.range.start));
        pixels.start
            + (pixels.end - pixels.start) * if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        self.place(*value, &(from.into()..to.into())).round() as i32
    }

    /// There is no finer grid between the ticks.
    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks
            .iter()
            .map(|&(tick, _)| tick)
            .filter(|_| !hint.weight().allow_light_points())
            .collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks
            .iter()
            .find(|(tick, _)| tick == value)
            .map(|(_, label)| label.clone())
            .unwrap_or_default()
    }
}

/// A rectangle of the canvas with a horizontal axis, and maybe a vertical one.
pub(super) struct Plot {
    pub(super) across: Range<f64>,
    pub(super) down: Range<f64>,
    pub(super) x: Axis,
    pub(super) y: Option<Axis>,
}

impl Plot {
    pub(super) fn x(&self, value: f64) -> f64 {
        self.x.place(value, &self.across)
    }

    /// The value at the right end.
    pub(super) fn last_x(&self) -> f64 {
        self.x.range.end
    }

    pub(super) fn at(&self, x: f64, y: f64) -> Point {
        let upwards = self.down.end..self.down.start;
        (self.x(x), self.y.as_ref().map_or(self.down.end, |axis| axis.place(y, &upwards)))
    }

    pub(super) fn draw_axes(&self, canvas: &Canvas) -> Result<()> {
        self.draw_mesh(canvas, true)
    }

    /// All but the labels of the horizontal axis, which a plot below carries instead.
    pub(super) fn draw_grid(&self, canvas: &Canvas) -> Result<()> {
        self.draw_mesh(canvas, false)
    }

    /// A line through these values.
    pub(super) fn draw_series(
        &self,
        canvas: &Canvas,
        values: impl IntoIterator<Item = (f64, f64)>,
        colour: RGBColor,
        width: f64,
    ) -> Result<()> {
        self.chart(canvas, false)?.draw_series(LineSeries::new(values, pen(colour, width)))?;
        Ok(())
    }

    fn draw_mesh(&self, canvas: &Canvas, has_x_labels: bool) -> Result<()> {
        let mut chart = self.chart(canvas, has_x_labels)?;
        chart
            .configure_mesh()
            .bold_line_style(pen(GRID, 1.0))
            .axis_style(pen(MUTED, 1.0))
            .set_all_tick_mark_size(units(3.5))
            .label_style(font(MUTED))
            .axis_desc_style(font(INK))
            .x_desc(fitted(&self.x.title, canvas.right()))
            .y_desc(self.y.as_ref().map_or("", |axis| &axis.title))
            .draw()?;
        Ok(())
    }

    /// The labels lie outside the plot's rectangle, to its left and below it.
    fn chart(
        &self,
        canvas: &Canvas,
        has_x_labels: bool,
    ) -> Result<ChartContext<'static, Svg, Cartesian2d<Axis, Axis>>> {
        let Self { across, down, .. } = self;
        let left = if self.y.is_some() { (across.start - 3.0).min(72.0) } else { 0.0 };
        let below = if has_x_labels { 42.0 } else { 0.0 };
        let size = (
            units(across.end - across.start + left).max(1),
            units(down.end - down.start + below).max(1),
        );
        let area =
            canvas.area.clone().shrink((units(across.start - left), units(down.start)), size);
        let x = self.x.thinned(across, canvas.right(), |label| text_width(label) + 6.0);
        let y = match &self.y {
            Some(axis) => axis.thinned(down, f64::INFINITY, |_| 14.0),
            None => Axis::linear("", 0.0..1.0, 1.0).with_ticks([]),
        };
        Ok(ChartBuilder::on(&area)
            .x_label_area_size(units(below))
            .y_label_area_size(units(left))
            .build_cartesian_2d(x, y)?)
    }
}
