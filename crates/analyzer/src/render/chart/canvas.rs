//! A chart's drawing area: plotters' elements by the pixel, in groups with hover texts.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::INK;
use super::svg::{Svg, UNITS, xml};
use super::text::{FONT_SIZE, short, text_width};

/// Where a chart may begin, from the left and from above.
pub(super) const MARGIN: f64 = 2.0;
pub(super) const TOP: f64 = 10.0;

pub(super) type Point = (f64, f64);

/// It has a fixed width, and grows as high as what is drawn on it.
pub(super) struct Canvas {
    svg: Svg,
    pub(super) area: DrawingArea<Svg, Shift>,
}

/// A length in pixels, in plotters' units.
pub(super) fn units(pixels: f64) -> i32 {
    (UNITS * pixels).round() as i32
}

fn at((x, y): Point) -> (i32, i32) {
    (units(x), units(y))
}

pub(super) fn font(colour: RGBColor) -> TextStyle<'static> {
    ("sans-serif", UNITS * FONT_SIZE).into_font().color(&colour)
}

pub(super) fn pen(colour: impl Color, width: f64) -> ShapeStyle {
    colour.stroke_width(units(width) as u32)
}

/// Where a plot can begin, to the right of its rows' names.
pub(super) fn past_names<'a>(names: impl IntoIterator<Item = &'a str>) -> f64 {
    MARGIN + 10.0 + names.into_iter().map(|name| text_width(&short(name))).fold(30.0, f64::max)
}

impl Canvas {
    pub(super) fn new(width: f64) -> Self {
        let svg = Svg::new(width);
        Self { area: svg.clone().into_drawing_area(), svg }
    }

    /// The elements, and the height that they take.
    pub(super) fn finish(self) -> (String, f64) {
        let (elements, bottom) = self.svg.take();
        (elements, (bottom.max(TOP) + 2.0).ceil())
    }

    pub(super) fn right(&self) -> f64 {
        self.svg.width() - MARGIN
    }

    pub(super) fn is_narrow(&self) -> bool {
        self.svg.width() < 500.0
    }

    /// Puts what `draw` draws into a group with these `attributes`, which hold no user's text.
    pub(super) fn group(&self, attributes: &str, draw: impl FnOnce() -> Result<()>) -> Result<()> {
        self.svg.add(0.0, format_args!("<{}>", format!("g {attributes}").trim_end()))?;
        draw()?;
        Ok(self.svg.add(0.0, format_args!("</g>\n"))?)
    }

    /// The lines that show while the pointer is on the group that is being drawn.
    pub(super) fn hover_text(&self, lines: &[&str]) -> Result<()> {
        let lines = Vec::from_iter(lines.iter().map(|line| xml(line)));
        Ok(self.svg.add(0.0, format_args!("<title>{}</title>", lines.join("\n")))?)
    }

    /// Shows `text` while the pointer is on this rectangle.
    pub(super) fn tip(&self, from: Point, to: Point, text: &str) -> Result<()> {
        self.group(r#"class="tip""#, || {
            self.hover_text(&[text])?;
            self.rectangle(from, to, INK.mix(0.0))
        })
    }

    pub(super) fn label(
        &self,
        text: &str,
        point: Point,
        colour: RGBColor,
        align: HPos,
    ) -> Result<()> {
        Ok(self.area.draw(&Text::new(
            text,
            at(point),
            font(colour).pos(Pos::new(align, VPos::Center)),
        ))?)
    }

    /// The name of the row at `y` of a plot that begins at `left`.
    pub(super) fn row_name(&self, name: &str, left: f64, y: f64) -> Result<()> {
        self.label(&short(name), (left - 10.0, y), INK, HPos::Right)
    }

    pub(super) fn line(
        &self,
        points: impl IntoIterator<Item = Point>,
        colour: impl Color,
        width: f64,
    ) -> Result<()> {
        Ok(self.area.draw(&PathElement::new(
            Vec::from_iter(points.into_iter().map(at)),
            pen(colour, width),
        ))?)
    }

    pub(super) fn dashes(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        self.group(r#"stroke-dasharray="4""#, || self.line([from, to], colour, 1.0))
    }

    pub(super) fn polygon(
        &self,
        corners: impl IntoIterator<Item = Point>,
        colour: impl Color,
    ) -> Result<()> {
        Ok(self
            .area
            .draw(&Polygon::new(Vec::from_iter(corners.into_iter().map(at)), colour.filled()))?)
    }

    pub(super) fn rectangle(&self, from: Point, to: Point, colour: impl Color) -> Result<()> {
        Ok(self.area.draw(&Rectangle::new([at(from), at(to)], colour.filled()))?)
    }

    pub(super) fn dot(&self, centre: Point, radius: f64, colour: impl Color) -> Result<()> {
        Ok(self.area.draw(&Circle::new(at(centre), units(radius), colour.filled()))?)
    }

    /// Rows of swatches at the top. Returns where a plot can begin below them.
    pub(super) fn legend<'a>(
        &self,
        entries: impl IntoIterator<Item = (&'a str, RGBColor)>,
    ) -> Result<f64> {
        let (mut x, mut y) = (MARGIN, TOP);
        for (name, colour) in entries {
            let name = short(name);
            if x + 15.0 + text_width(&name) > self.right() {
                (x, y) = (MARGIN, y + 18.0);
            }
            self.rectangle((x, y - 5.0), (x + 10.0, y + 5.0), colour)?;
            self.label(&name, (x + 15.0, y), INK, HPos::Left)?;
            x += 28.0 + text_width(&name);
        }
        Ok(y + 18.0)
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
