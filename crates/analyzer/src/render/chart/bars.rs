//! Named bars along a time axis that begins at zero, which the page's script can zoom into.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use plotters::style::Color;
use plotters::style::text_anchor::HPos;

use super::axis::Plot;
use super::canvas::Canvas;
use super::palette::{self, INK};
use super::text::{fitted, text_width};
use crate::display::shortened;
use crate::model::Category;

pub(super) const BAR: f64 = 19.0;

pub(super) struct Bar {
    pub(super) name: String,
    pub(super) category: Category,
    pub(super) time_s: Range<f64>,
    /// What the hover text says below the name.
    pub(super) facts: String,
}

impl Bar {
    pub(super) fn length_s(&self) -> f64 {
        self.time_s.end - self.time_s.start
    }
}

/// Draws the legend of these `categories`, each once, and returns where a plot can begin.
pub(super) fn legend(canvas: &Canvas, categories: impl Iterator<Item = Category>) -> Result<f64> {
    let used = HashSet::<_>::from_iter(categories);
    let all = Category::WHOLE.into_iter().chain([Category::StartUp]);
    canvas.legend(all.filter(|it| used.contains(it)).map(|it| (it.name(), palette::category(it))))
}

/// Draws the axes, and over them the bars and arrows of `draw`.
pub(super) fn zoomable(
    canvas: &Canvas,
    plot: &Plot,
    draw: impl FnOnce() -> Result<()>,
) -> Result<()> {
    canvas.group(r#"class="axes""#, || plot.draw_axes(canvas))?;
    let Plot { across, down, .. } = plot;
    let (left, right, top, bottom) = (across.start, across.end, down.start, down.end);
    let geometry = format!("{left:.1} {right:.1} {top:.1} {bottom:.1} {:e}", plot.last_x());
    canvas.group(&format!(r#"class="zoom" data-plot="{geometry}""#), draw)
}

fn timed(from_s: f64, to_s: f64) -> String {
    format!(r#"data-time="{from_s:.6e} {to_s:.6e}""#)
}

pub(super) fn bar(canvas: &Canvas, plot: &Plot, bar: &Bar, top: f64) -> Result<()> {
    let (left, right) = (plot.x(bar.time_s.start), plot.x(bar.time_s.end));
    let (colour, room) = (palette::category(bar.category), right - left - 6.0);
    let last_part = bar.name.rsplit("::").next().unwrap_or_default();
    let label = match [&bar.name, last_part].into_iter().find(|name| text_width(name) < room) {
        Some(name) => name.to_owned(),
        None if room > 60.0 => fitted(last_part, room),
        None => String::new(),
    };
    canvas.group(&timed(bar.time_s.start, bar.time_s.end), || {
        canvas.hover_text(&[&shortened(&bar.name, 200), &bar.facts])?;
        canvas.rectangle((left, top), ((right - 0.6).max(left + 0.75), top + BAR - 1.0), colour)?;
        let middle = (left.midpoint(right), top + BAR / 2.0 - 0.5);
        canvas.label(&label, middle, palette::text_on(colour), HPos::Center)
    })
}

/// A line to a dot. Each end is a time and a height.
pub(super) fn arrow(canvas: &Canvas, plot: &Plot, ends: [(f64, f64); 2]) -> Result<()> {
    let [from, to] = ends.map(|(time_s, y)| (plot.x(time_s), y));
    canvas.group(&timed(ends[0].0, ends[1].0), || {
        canvas.line([from, to], INK.mix(0.45), 0.75)?;
        canvas.dot(to, 2.0, INK)
    })
}
