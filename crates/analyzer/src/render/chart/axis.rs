//! Axes whose labels are known to fit.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, Point};
use super::palette::{GRID, INK, MUTED};
use super::text::text_width;
use crate::display::{rank, time_unit, whole};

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

    /// Where `value` lies among `pixels`. One beyond the axis lies at its end.
    fn place(&self, value: f64, pixels: &Range<f64>) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        let share = (scale(value) - scale(self.range.start))
            / (scale(self.range.end) - scale(self.range.start));
        pixels.start
            + (pixels.end - pixels.start) * if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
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
        self.draw_grid(canvas)?;
        self.draw_x_labels(canvas)
    }

    pub(super) fn draw_x_labels(&self, canvas: &Canvas) -> Result<()> {
        let bottom = self.down.end;
        let mut free_from = f64::NEG_INFINITY;
        for (tick, label) in &self.x.ticks {
            let half_width = text_width(label) / 2.0 + 3.0;
            let x = self.x(*tick).max(half_width - 3.0).min(canvas.right() + 5.0 - half_width);
            if x - half_width >= free_from {
                canvas.label(label, (x, bottom + 14.0), MUTED, HPos::Center)?;
                free_from = x + half_width;
            }
        }
        canvas.line([(self.across.start, bottom), (self.across.end, bottom)], MUTED, 1.0)?;
        let middle = self.across.start.midpoint(self.across.end);
        canvas.label(
            &self.x.title,
            (middle.min(canvas.right() - text_width(&self.x.title) / 2.0), bottom + 33.0),
            INK,
            HPos::Center,
        )
    }

    /// All but the labels of the horizontal axis, which a plot below may carry instead.
    pub(super) fn draw_grid(&self, canvas: &Canvas) -> Result<()> {
        for &(tick, _) in &self.x.ticks {
            canvas.line(
                [(self.x(tick), self.down.start), (self.x(tick), self.down.end)],
                GRID,
                1.0,
            )?;
        }
        let Some(axis) = &self.y else { return Ok(()) };
        let (left, mut last_y) = (self.across.start, f64::INFINITY);
        for (tick, label) in &axis.ticks {
            let (_, y) = self.at(0.0, *tick);
            if (last_y - y).abs() >= 14.0 {
                canvas.line([(left, y), (self.across.end, y)], GRID, 1.0)?;
                canvas.label(label, (left - 8.0, y), MUTED, HPos::Right)?;
                last_y = y;
            }
        }
        canvas.upright_label(
            &axis.title,
            ((left - 64.0).max(9.0), self.down.start.midpoint(self.down.end)),
        )
    }
}
