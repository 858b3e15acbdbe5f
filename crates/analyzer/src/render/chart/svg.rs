//! The backend through which plotters draws. Unlike its own SVG, ours can hold groups and hover texts.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Arguments, Write};
use std::rc::Rc;

use plotters::style::RGBColor;
use plotters::style::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
    FontTransform,
};

use super::palette::css;
use super::text::{FONT_SIZE, text_width};
use crate::display::printable;

/// plotters counts in whole numbers, so its unit is this part of a pixel.
pub(super) const UNITS: f64 = 20.0;
/// No chart is as high, in pixels.
const HEIGHT: f64 = 1e6;

type Drawn = Result<(), DrawingErrorKind<fmt::Error>>;

/// The markup so far. The canvas keeps a second handle, to put groups around what plotters draws.
#[derive(Clone)]
pub(super) struct Svg(Rc<Sheet>);

struct Sheet {
    width: f64,
    markup: RefCell<String>,
    bottom: Cell<f64>,
}

/// `text` as an element's content or an attribute's value.
pub(super) fn xml(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

fn pixels((x, y): BackendCoord) -> (f64, f64) {
    (f64::from(x) / UNITS, f64::from(y) / UNITS)
}

/// The attributes that give a colour to a shape's `part`, which is its fill or its stroke.
fn paint(part: &str, BackendColor { rgb: (red, green, blue), alpha }: BackendColor) -> String {
    let solid = format!(r#"{part}="{}""#, css(RGBColor(red, green, blue)));
    if alpha == 1.0 { solid } else { format!(r#"{solid} {part}-opacity="{alpha}""#) }
}

impl Svg {
    pub(super) fn new(width: f64) -> Self {
        Self(Rc::new(Sheet { width, markup: RefCell::default(), bottom: Cell::new(0.0) }))
    }

    pub(super) fn width(&self) -> f64 {
        self.0.width
    }

    /// The elements, and how far down they reach.
    pub(super) fn take(&self) -> (String, f64) {
        (self.0.markup.take(), self.0.bottom.get())
    }

    /// Adds markup that reaches down to `bottom`.
    pub(super) fn add(&self, bottom: f64, markup: Arguments) -> Drawn {
        self.0.bottom.set(self.0.bottom.get().max(bottom));
        self.0.markup.borrow_mut().write_fmt(markup).map_err(DrawingErrorKind::DrawingError)
    }

    fn shape(
        &self,
        tag: &str,
        points: impl IntoIterator<Item = BackendCoord>,
        style: &str,
    ) -> Drawn {
        let points = Vec::from_iter(points.into_iter().map(pixels));
        let bottom = points.iter().map(|&(_, y)| y).fold(0.0, f64::max);
        let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
        self.add(bottom, format_args!(r#"<{tag} points="{points}" {style}/>"#))
    }
}

impl DrawingBackend for Svg {
    type ErrorType = fmt::Error;

    fn get_size(&self) -> (u32, u32) {
        ((UNITS * self.width()) as u32, (UNITS * HEIGHT) as u32)
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Drawn {
        self.draw_rect((x, y), (x + 1, y + 1), &colour, true)
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        let (stroke, width) =
            (paint("stroke", style.color()), f64::from(style.stroke_width()) / UNITS);
        self.shape("polyline", path, &format!(r#"fill="none" {stroke} stroke-width="{width}""#))
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Drawn {
        self.shape("polygon", corners, &paint("fill", style.color()))
    }

    /// The charts have only filled rectangles and circles.
    fn draw_rect<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
        _: bool,
    ) -> Drawn {
        let ((x, y), (right, bottom), fill) =
            (pixels(from), pixels(to), paint("fill", style.color()));
        let (width, height) = (right - x, bottom - y);
        self.add(
            bottom,
            format_args!(
                r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" {fill}/>"#
            ),
        )
    }

    fn draw_circle<S: BackendStyle>(
        &mut self,
        centre: BackendCoord,
        radius: u32,
        style: &S,
        _: bool,
    ) -> Drawn {
        let ((x, y), radius, fill) =
            (pixels(centre), f64::from(radius) / UNITS, paint("fill", style.color()));
        self.add(
            y + radius,
            format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" {fill}/>"#),
        )
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let (mut x, y) = pixels(at);
        let is_upright = matches!(style.transform(), FontTransform::Rotate270);
        let turn = if is_upright {
            format!(r#" transform="rotate(-90 {x:.1} {y:.1})""#)
        } else {
            String::new()
        };
        let anchor = match style.anchor().h_pos {
            HPos::Left => "",
            HPos::Center => r#" text-anchor="middle""#,
            HPos::Right => r#" text-anchor="end""#,
        };
        // The label of an axis's last tick would reach past the edge.
        if matches!(style.anchor().h_pos, HPos::Center) && !is_upright {
            let half = text_width(text) / 2.0;
            x = x.min(self.width() - half).max(half);
        }
        // Not every editor knows `dominant-baseline`.
        let y = y + FONT_SIZE
            * match style.anchor().v_pos {
                VPos::Top => 0.85,
                VPos::Center => 0.35,
                VPos::Bottom => -0.25,
            };
        let (fill, text) = (paint("fill", style.color()), xml(text));
        self.add(
            y + 4.0,
            format_args!(r#"<text x="{x:.1}" y="{y:.1}" {fill}{anchor}{turn}>{text}</text>"#),
        )
    }

    fn estimate_text_size<S: BackendTextStyle>(
        &self,
        text: &str,
        _: &S,
    ) -> Result<(u32, u32), DrawingErrorKind<fmt::Error>> {
        Ok(((UNITS * text_width(text)) as u32, (UNITS * FONT_SIZE) as u32))
    }
}
