//! Makes a drawing into a chart: one for a wide window, one for a narrow one, and a file.

use super::svg::xml;
use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::canvas::{Canvas, MARGIN};
use super::palette::{INK, MUTED, PAPER, css};
use super::text::{FONT_SIZE, fitted};
use crate::render::page::Chart;

const WIDE: f64 = 760.0;
const NARROW: f64 = 368.0;
const FONT: &str = "Helvetica, Arial, Liberation Sans, sans-serif";
/// Around a file's content.
const BORDER: f64 = 16.0;
const TITLES: f64 = 46.0;
const LINE: f64 = 17.0;
/// The characters in a line of a file's caption.
const CAPTION_LENGTH: usize = 118;

/// What a chart says besides its drawing.
pub(super) struct Frame<'a> {
    pub(super) stem: String,
    pub(super) title: &'a str,
    pub(super) subtitle: String,
    /// Explains every mark.
    pub(super) caption: &'a str,
}

impl Frame<'_> {
    /// Calls `draw` once for each width.
    pub(super) fn draw(self, draw: impl Fn(&Canvas) -> Result<()>) -> Result<Chart> {
        let drawn = |width| {
            let canvas = Canvas::new(width);
            draw(&canvas).map(|()| canvas.finish())
        };
        let ((wide, height), (narrow, narrow_height)) = (drawn(WIDE)?, drawn(NARROW)?);
        let (words, bottom) = self.words(height)?;
        let whole =
            [-BORDER, -TITLES - BORDER, WIDE + 2.0 * BORDER, bottom + TITLES + 2.0 * BORDER];
        let [x, y, across, down] = whole;
        let paper = css(PAPER);
        // The page hides the frame, and has it at hand for a reader who saves the chart.
        let framed = format!(
            r#"<g class="frame"><rect x="{x}" y="{y}" width="{across}" height="{down}" fill="{paper}"/>{words}</g>{wide}"#
        );
        Ok(Chart {
            file: format!("{}.svg", self.stem),
            svg: self.svg(whole, &framed),
            wide: self.svg([0.0, 0.0, WIDE, height], &framed),
            narrow: self.svg([0.0, 0.0, NARROW, narrow_height], &narrow),
            title: self.title.to_owned(),
            caption: self.caption.to_owned(),
            subtitle: self.subtitle,
        })
    }

    /// The titles above a drawing of `height` and the caption below it, and where that ends.
    fn words(&self, height: f64) -> Result<(String, f64)> {
        let canvas = Canvas::new(WIDE);
        canvas.group(r#"font-size="15" font-weight="bold""#, || {
            let title = fitted(self.title, WIDE * FONT_SIZE / 16.0);
            canvas.label(&title, (MARGIN, 8.0), INK, HPos::Left)
        })?;
        canvas.label(&fitted(&self.subtitle, WIDE), (MARGIN, 27.0), MUTED, HPos::Left)?;
        for (place, line) in textwrap::wrap(self.caption, CAPTION_LENGTH).iter().enumerate() {
            canvas.label(
                line,
                (MARGIN, TITLES + height + LINE * (place as f64 + 0.8)),
                MUTED,
                HPos::Left,
            )?;
        }
        let (words, bottom) = canvas.finish();
        Ok((format!(r#"<g transform="translate(0 -{TITLES})">{words}</g>"#), bottom - TITLES))
    }

    fn svg(&self, [x, y, width, height]: [f64; 4], content: &str) -> String {
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="{x} {y} {width} {height}" width="{width}" height="{height}" role="img" aria-label="{}" font-family="{FONT}" font-size="{FONT_SIZE}">{content}</svg>"#,
            xml(self.title)
        )
    }
}
