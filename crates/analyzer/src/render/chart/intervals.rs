//! Rows of an estimate with its interval, for every chart that ranks or compares.

use anyhow::Result;
use paired_stats::Interval;
use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, Plot};
use super::canvas::{Canvas, MARGIN, TOP};
use super::palette::{INK, MUTED, PAPER};
use super::text::{fitted, text_width};

pub(super) struct Row<'a> {
    pub(super) name: &'a str,
    pub(super) colour: RGBColor,
    pub(super) value: f64,
    pub(super) interval: Option<Interval>,
    /// A few words at the row's end.
    pub(super) note: String,
    /// A row that is not sure has a hollow dot and a grey note.
    pub(super) is_sure: bool,
}

impl Row<'_> {
    /// All that an axis must hold.
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.interval.into_iter().flat_map(|it| [it.low, it.high]).chain([self.value])
    }
}

/// `reference` is the value that the rows are judged against. On a narrow canvas a row's name and
/// note stand above its marks.
pub(super) fn draw(
    canvas: &Canvas,
    axis: Axis,
    rows: &[Row],
    reference: Option<f64>,
) -> Result<()> {
    let widest = |text: for<'r> fn(&'r Row) -> &'r str| {
        rows.iter().map(|row| text_width(text(row))).fold(0.0, f64::max).min(250.0)
    };
    let (names, notes) = (widest(|row| row.name), widest(|row| &row.note));
    let (across, step, lift) = if canvas.is_narrow() {
        (MARGIN + 4.0..canvas.right() - 4.0, 34.0, 14.0)
    } else {
        (MARGIN + names + 14.0..canvas.right() - notes - 14.0, 25.0, 0.0)
    };
    let top = TOP - 6.0;
    let plot = Plot { across, down: top..top + step * rows.len() as f64 + 2.0, x: axis, y: None };
    plot.draw_axes(canvas)?;
    if let Some(x) = reference.map(|value| plot.x(value)) {
        canvas.line([(x, plot.down.start), (x, plot.down.end)], INK, 1.25)?;
    }
    for (place, row) in rows.iter().enumerate() {
        let y = top + step * (place as f64 + 0.5) + lift / 2.0;
        let note = fitted(&row.note, notes);
        let ink = if row.is_sure { INK } else { MUTED };
        if canvas.is_narrow() {
            let name = fitted(row.name, canvas.right() - text_width(&note) - 14.0);
            canvas.rectangle((0.0, y - lift - 7.0), (canvas.right(), y - lift + 7.0), PAPER)?;
            canvas.label(&name, (MARGIN, y - lift), INK, HPos::Left)?;
            canvas.label(&note, (canvas.right(), y - lift), ink, HPos::Right)?;
        } else {
            canvas.label(&fitted(row.name, names), (MARGIN + names, y), INK, HPos::Right)?;
            canvas.label(&note, (plot.across.end + 14.0, y), ink, HPos::Left)?;
        }
        if let Some(Interval { low, high }) = row.interval {
            canvas.line([(plot.x(low), y), (plot.x(high), y)], row.colour, 2.5)?;
        }
        canvas.dot((plot.x(row.value), y), 5.0, row.colour)?;
        if !row.is_sure {
            canvas.dot((plot.x(row.value), y), 3.0, PAPER)?;
        }
    }
    Ok(())
}
