//! Shapes and text on a plotters drawing area, placed in fractions of a pixel.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{INK, MUTED, PAPER};
use crate::render::page::Chart;
use crate::words::{printable, shortened};

pub(super) const WIDTH: f64 = 860.0;
pub(super) const MARGIN: f64 = 16.0;
/// Where a chart may begin, below its titles.
pub(super) const TOP: f64 = 62.0;
const FONT_SIZE: f64 = 12.0;
const FONT: &str = "Helvetica, Arial, Liberation Sans, sans-serif";
/// plotters takes whole coordinates, so the drawing is made this much larger than it is shown.
const ZOOM: f64 = 4.0;

pub(super) type Point = (f64, f64);

pub(super) struct Canvas<'a>(DrawingArea<SVGBackend<'a>, Shift>);

/// What a chart says besides its drawing.
pub(super) struct Frame<'a> {
    pub(super) stem: String,
    pub(super) title: &'a str,
    pub(super) subtitle: String,
    pub(super) caption: &'static str,
    pub(super) height: f64,
}

impl Frame<'_> {
    pub(super) fn draw(self, draw: impl FnOnce(&Canvas) -> Result<()>) -> Result<Chart> {
        let (mut svg, size) = (String::new(), ((WIDTH * ZOOM) as u32, (self.height * ZOOM) as u32));
        let canvas = Canvas(SVGBackend::with_string(&mut svg, size).into_drawing_area());
        canvas.0.fill(&PAPER)?;
        canvas.write(
            self.title,
            (MARGIN, 20.0),
            font(15.0).style(FontStyle::Bold).color(&INK),
            HPos::Left,
        )?;
        canvas.label(&fitted(&self.subtitle), (MARGIN, 39.0), MUTED, HPos::Left)?;
        draw(&canvas)?;
        canvas.0.present()?;
        drop(canvas);
        let drawn = format!(r#"width="{}" height="{}""#, size.0, size.1);
        let svg =
            svg.replacen(&drawn, &format!(r#"width="{WIDTH}" height="{:.0}""#, self.height), 1);
        Ok(Chart { file: format!("{}.svg", self.stem), caption: self.caption, svg })
    }
}

/// Cuts the middle out of a title that is too wide: its end says whether the run was emulated.
fn fitted(title: &str) -> String {
    if text_width(title) <= WIDTH {
        return title.to_owned();
    }
    let fits = |width: &mut f64, c: char| {
        *width += char_width(c);
        (*width < WIDTH / 2.0 - MARGIN).then_some(c)
    };
    let ending = Vec::from_iter(title.chars().rev().scan(0.0, fits));
    title.chars().scan(0.0, fits).chain(['…']).chain(ending.into_iter().rev()).collect()
}

fn font(size: f64) -> FontDesc<'static> {
    // plotters' SVG backend divides every size by 1.24.
    (FONT, size * ZOOM * 1.24).into_font()
}

fn zoomed((x, y): Point) -> (i32, i32) {
    ((x * ZOOM).round() as i32, (y * ZOOM).round() as i32)
}

/// A generous guess, since the reader's font is unknown.
fn char_width(c: char) -> f64 {
    match c {
        'A'..='Z' => 0.72 * FONT_SIZE,
        ..'\u{2e80}' => 0.58 * FONT_SIZE,
        _ => FONT_SIZE,
    }
}

pub(super) fn text_width(text: &str) -> f64 {
    text.chars().map(char_width).sum()
}

/// A name as a chart shows it.
pub(super) fn short(name: &str) -> String {
    shortened(name, 22).into_owned()
}

/// Where a plot can begin, to the right of its rows' names.
pub(super) fn past_names<'a>(names: impl IntoIterator<Item = &'a str>) -> f64 {
    MARGIN + 10.0 + names.into_iter().map(|name| text_width(&short(name))).fold(44.0, f64::max)
}

impl Canvas<'_> {
    fn write(&self, text: &str, at: Point, style: TextStyle, align: HPos) -> Result<()> {
        Ok(self.0.draw_text(
            &printable(text),
            &style.pos(Pos::new(align, VPos::Center)),
            zoomed(at),
        )?)
    }

    pub(super) fn label(&self, text: &str, at: Point, colour: RGBColor, align: HPos) -> Result<()> {
        self.write(text, at, font(FONT_SIZE).color(&colour), align)
    }

    /// The name of the row at `y` of a plot that begins at `left`.
    pub(super) fn row_name(&self, name: &str, left: f64, y: f64) -> Result<()> {
        self.label(&short(name), (left - 10.0, y), INK, HPos::Right)
    }

    pub(super) fn upright_label(&self, text: &str, at: Point) -> Result<()> {
        self.write(
            text,
            at,
            font(FONT_SIZE).transform(FontTransform::Rotate270).color(&INK),
            HPos::Center,
        )
    }

    pub(super) fn line(
        &self,
        points: impl IntoIterator<Item = Point>,
        colour: impl Color,
        width: f64,
    ) -> Result<()> {
        let points = Vec::from_iter(points.into_iter().map(zoomed));
        Ok(self.0.draw(&PathElement::new(points, colour.stroke_width((width * ZOOM) as u32)))?)
    }

    pub(super) fn dashes(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        let steps = ((to.0 - from.0).hypot(to.1 - from.1) / 4.0).clamp(1.0, WIDTH) as usize;
        let at = |step: usize| {
            let along = step as f64 / steps as f64;
            (from.0 + along * (to.0 - from.0), from.1 + along * (to.1 - from.1))
        };
        (0..steps).step_by(2).try_for_each(|step| self.line([at(step), at(step + 1)], colour, 1.0))
    }

    pub(super) fn rectangle(&self, from: Point, to: Point, colour: impl Color) -> Result<()> {
        Ok(self.0.draw(&Rectangle::new([zoomed(from), zoomed(to)], colour.filled()))?)
    }

    pub(super) fn dot(&self, at: Point, radius: f64, colour: impl Color) -> Result<()> {
        Ok(self.0.draw(&Circle::new(zoomed(at), (radius * ZOOM) as i32, colour.filled()))?)
    }

    pub(super) fn polygon(
        &self,
        corners: impl IntoIterator<Item = Point>,
        colour: impl Color,
    ) -> Result<()> {
        Ok(self.0.draw(&Polygon::new(
            Vec::from_iter(corners.into_iter().map(zoomed)),
            colour.filled(),
        ))?)
    }

    /// A row of swatches, just below the titles.
    pub(super) fn legend<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, RGBColor)>,
    ) -> Result<()> {
        let mut x = MARGIN;
        for (name, colour) in entries {
            self.rectangle((x, TOP - 5.0), (x + 10.0, TOP + 5.0), colour)?;
            self.label(name, (x + 15.0, TOP), INK, HPos::Left)?;
            x += 30.0 + text_width(name);
        }
        Ok(())
    }

    /// Names the lines that end at `x`, moving the names apart where the ends are close.
    pub(super) fn name_ends(
        &self,
        x: f64,
        bottom: f64,
        mut ends: Vec<(&str, RGBColor, f64)>,
    ) -> Result<()> {
        const SPACING: f64 = 15.0;
        ends.sort_by(|a, b| a.2.total_cmp(&b.2));
        let mut y = f64::NEG_INFINITY;
        for (place, &(name, colour, end_y)) in ends.iter().enumerate() {
            let lowest = bottom - SPACING * (ends.len() - 1 - place) as f64;
            y = end_y.max(y + SPACING).min(lowest);
            self.line([(x + 4.0, end_y), (x + 16.0, y), (x + 22.0, y)], colour, 1.0)?;
            self.dot((x + 22.0, y), 3.5, colour)?;
            self.label(&short(name), (x + 30.0, y), INK, HPos::Left)?;
        }
        Ok(())
    }
}
