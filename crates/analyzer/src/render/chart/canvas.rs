//! Shapes and text as SVG. The page needs groups and hover texts, which plotters' SVG cannot hold.

use std::cell::{Cell, RefCell};
use std::fmt::{Arguments, Write};

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::palette::{INK, css};
use super::text::{FONT_SIZE, short, text_width};
use crate::display::printable;

/// Where a chart may begin, from the left and from above.
pub(super) const MARGIN: f64 = 2.0;
pub(super) const TOP: f64 = 10.0;

pub(super) type Point = (f64, f64);

/// It has a fixed width, and grows as high as what is drawn on it.
pub(super) struct Canvas {
    width: f64,
    svg: RefCell<String>,
    bottom: Cell<f64>,
}

/// `text` as an element's content or an attribute's value.
pub(super) fn xml(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

/// Where a plot can begin, to the right of its rows' names.
pub(super) fn past_names<'a>(names: impl IntoIterator<Item = &'a str>) -> f64 {
    MARGIN + 10.0 + names.into_iter().map(|name| text_width(&short(name))).fold(30.0, f64::max)
}

/// The attributes that give `colour` to a shape's `part`, which is its fill or its stroke.
fn paint(part: &str, colour: impl Color) -> String {
    let (red, green, blue) = colour.rgb();
    let solid = format!(r#"{part}="{}""#, css(RGBColor(red, green, blue)));
    match colour.alpha() {
        1.0 => solid,
        alpha => format!(r#"{solid} {part}-opacity="{alpha}""#),
    }
}

impl Canvas {
    pub(super) fn new(width: f64) -> Self {
        Self { width, svg: RefCell::default(), bottom: Cell::new(TOP) }
    }

    /// The elements, and the height that they take.
    pub(super) fn finish(self) -> (String, f64) {
        (self.svg.into_inner(), (self.bottom.get() + 2.0).ceil())
    }

    pub(super) fn right(&self) -> f64 {
        self.width - MARGIN
    }

    pub(super) fn is_narrow(&self) -> bool {
        self.width < 500.0
    }

    /// Adds markup that reaches down to `bottom`.
    fn add(&self, bottom: f64, markup: Arguments) -> Result<()> {
        self.bottom.set(self.bottom.get().max(bottom));
        Ok(self.svg.borrow_mut().write_fmt(markup)?)
    }

    /// Puts what `draw` draws into a group with these `attributes`, which hold no user's text.
    pub(super) fn group(&self, attributes: &str, draw: impl FnOnce() -> Result<()>) -> Result<()> {
        self.add(0.0, format_args!("<{}>", format!("g {attributes}").trim_end()))?;
        draw()?;
        self.add(0.0, format_args!("</g>\n"))
    }

    /// The lines that show while the pointer is on the group that is being drawn.
    pub(super) fn hover_text(&self, lines: &[&str]) -> Result<()> {
        let lines = Vec::from_iter(lines.iter().map(|line| xml(line)));
        self.add(0.0, format_args!("<title>{}</title>", lines.join("\n")))
    }

    /// Shows `text` while the pointer is on this rectangle.
    pub(super) fn tip(&self, from: Point, to: Point, text: &str) -> Result<()> {
        self.group(r#"class="tip""#, || {
            self.hover_text(&[text])?;
            self.rectangle(from, to, INK.mix(0.0))
        })
    }

    pub(super) fn label(&self, text: &str, at: Point, colour: RGBColor, align: HPos) -> Result<()> {
        let anchor = match align {
            HPos::Left => "",
            HPos::Center => r#" text-anchor="middle""#,
            HPos::Right => r#" text-anchor="end""#,
        };
        // Not every editor knows `dominant-baseline`.
        let (x, y) = (at.0, at.1 + 0.35 * FONT_SIZE);
        let (fill, text) = (paint("fill", colour), xml(text));
        self.add(
            y + 4.0,
            format_args!(r#"<text x="{x:.1}" y="{y:.1}" {fill}{anchor}>{text}</text>"#),
        )
    }

    /// The name of the row at `y` of a plot that begins at `left`.
    pub(super) fn row_name(&self, name: &str, left: f64, y: f64) -> Result<()> {
        self.label(&short(name), (left - 10.0, y), INK, HPos::Right)
    }

    pub(super) fn upright_label(&self, text: &str, at: Point) -> Result<()> {
        let turn = format!(r#"transform="rotate(-90 {:.1} {:.1})""#, at.0, at.1);
        self.group(&turn, || self.label(text, at, INK, HPos::Center))
    }

    fn shape(&self, tag: &str, points: impl IntoIterator<Item = Point>, style: &str) -> Result<()> {
        let points = Vec::from_iter(points);
        let bottom = points.iter().map(|&(_, y)| y).fold(0.0, f64::max);
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.add(bottom, format_args!(r#"<{tag} points="{points}" {style}/>"#))
    }

    pub(super) fn line(
        &self,
        points: impl IntoIterator<Item = Point>,
        colour: impl Color,
        width: f64,
    ) -> Result<()> {
        let style = format!(r#"fill="none" {} stroke-width="{width}""#, paint("stroke", colour));
        self.shape("polyline", points, &style)
    }

    pub(super) fn dashes(&self, from: Point, to: Point, colour: RGBColor) -> Result<()> {
        self.group(r#"stroke-dasharray="4""#, || self.line([from, to], colour, 1.0))
    }

    pub(super) fn polygon(
        &self,
        corners: impl IntoIterator<Item = Point>,
        colour: impl Color,
    ) -> Result<()> {
        self.shape("polygon", corners, &paint("fill", colour))
    }

    pub(super) fn rectangle(&self, from: Point, to: Point, colour: impl Color) -> Result<()> {
        let (x, y) = (from.0.min(to.0), from.1.min(to.1));
        let (width, height) = ((to.0 - from.0).abs(), (to.1 - from.1).abs());
        let fill = paint("fill", colour);
        self.add(
            y + height,
            format_args!(
                r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {fill}/>"#
            ),
        )
    }

    pub(super) fn dot(&self, (x, y): Point, radius: f64, colour: impl Color) -> Result<()> {
        let fill = paint("fill", colour);
        self.add(
            y + radius,
            format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" {fill}/>"#),
        )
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
