//! Total cost against the number of products, and where it crosses the baseline's.

use std::ops::Range;

use anyhow::Result;
use paired_stats::{BreakEven, Verdict, ratio};
use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};
use profile_format::study::BASELINE;

use super::axis::{Axis, Plot, extent, tick_label};
use super::canvas::{Canvas, TOP, past_names};
use super::frame::Frame;
use super::palette::{self, INK, MUTED, PAPER};
use super::text::fitted;
use crate::analysis::RunAnalysis;
use crate::render::page::Chart;

const ROW: f64 = 19.0;
const STEPS: usize = 80;

/// `setup + n × product`.
#[derive(Clone, Copy)]
struct Cost {
    setup_s: f64,
    product_s: f64,
}

impl Cost {
    fn at(self, n: f64) -> f64 {
        self.setup_s + n * self.product_s
    }

    /// The n at which it is `share` above `baseline`.
    fn reaches(self, share: f64, baseline: Self) -> Option<f64> {
        let factor = 1.0 + share;
        ratio(
            self.setup_s - factor * baseline.setup_s,
            factor * baseline.product_s - self.product_s,
        )
    }
}

struct Curve<'a> {
    name: &'a str,
    colour: RGBColor,
    cost: Cost,
    break_even: &'a BreakEven,
    recommended: bool,
}

pub(crate) fn cost(run: &RunAnalysis, stem: &str, products: Option<u64>) -> Result<Option<Chart>> {
    let Some((baseline, curves)) = curves(run) else { return Ok(None) };
    let last = horizon(&curves, products);
    let names = || run.verdicts.study.timed().map(|backend| backend.name.as_str());
    let costs = || {
        curves
            .iter()
            .map(|curve| (curve.colour, curve.cost))
            .chain([(palette::backend(BASELINE), baseline)])
    };
    let times = extent(costs().flat_map(|(_, cost)| [cost.at(1.0), cost.at(last)]));
    let limits = relative_limits(&curves, baseline, last);
    let crossing = Vec::from_iter(curves.iter().filter(|curve| curve.break_even.n.is_some()));
    let frame = Frame {
        stem: format!("{stem}-cost"),
        title: "When each backend pays off",
        subtitle: run.title(),
        caption: "A curve is set-up plus n products. Below P2P's level line a backend is ahead; a \
                  thin curve is unresolved. The band is the interval of the recommended backend's \
                  gain. A dot is a break-even, and its bar the interval.",
    };
    let steps = Vec::from_iter((0..=STEPS).map(|step| last.powf(step as f64 / STEPS as f64)));
    let chart = frame.draw(|canvas| {
        let left = past_names(crossing.iter().map(|curve| curve.name)).max(76.0);
        let (top, right) = if canvas.is_narrow() {
            (canvas.legend(names().map(|it| (it, palette::backend(it))))? + 8.0, canvas.right())
        } else {
            (TOP + 8.0, canvas.right() - 22.0 - past_names(names()).max(150.0))
        };
        let plot = |top: f64, height: f64, y| Plot {
            across: left..right,
            down: top..top + height,
            x: Axis::logarithmic("products in a solve", 1.0..last, tick_label),
            y,
        };
        let totals = plot(top, 90.0, Some(Axis::logarithmic_time("total time", times.clone())));
        let percentages = Axis::change("total time against P2P", limits.clone());
        let relative = plot(totals.down.end + 18.0, 180.0, Some(percentages));
        let crossings = plot(relative.down.end + 18.0, ROW * crossing.len() as f64 + 4.0, None);
        totals.draw_grid(canvas)?;
        for (colour, cost) in costs() {
            totals.draw_series(canvas, steps.iter().map(|&n| (n, cost.at(n))), colour, 1.5)?;
        }
        if crossing.is_empty() {
            relative.draw_axes(canvas)?
        } else {
            relative.draw_grid(canvas)?
        }
        draw_relative(canvas, &relative, &curves, baseline, &steps, &limits)?;
        let lowest = if crossing.is_empty() { &relative } else { &crossings };
        draw_crossings(canvas, &crossings, &crossing)?;
        let Some(x) = products.map(|products| totals.x(products as f64)) else { return Ok(()) };
        canvas.dashes((x, totals.down.start), (x, lowest.down.end), MUTED)?;
        canvas.label("your solve", (x.min(right - 32.0), top - 9.0), MUTED, HPos::Center)
    });
    chart.map(Some)
}

/// A power of ten well past every crossing, and past the user's solve.
fn horizon(curves: &[Curve], products: Option<u64>) -> f64 {
    let crossings = curves.iter().filter_map(|curve| curve.break_even.high.or(curve.break_even.n));
    let farthest = crossings.chain(products).max().unwrap_or(0) as f64;
    10f64.powf((5.0 * farthest).clamp(1e3, 1e12).log10().ceil())
}

/// The challengers' curves come from their paired differences, as their verdicts do.
fn curves(run: &RunAnalysis) -> Option<(Cost, Vec<Curve<'_>>)> {
    let baseline = run.verdicts.study.baseline()?;
    let baseline = Cost {
        setup_s: baseline.setup_s?,
        product_s: baseline.product_s.filter(|&time| time > 0.0)?,
    };
    let curves = Vec::from_iter(run.verdicts.study.backends.iter().filter_map(|backend| {
        let break_even = &backend.break_even;
        let cost = Cost {
            setup_s: baseline.setup_s + break_even.extra_setup_s?,
            product_s: baseline.product_s - break_even.gain_s?,
        };
        Some(Curve {
            name: &backend.name,
            colour: palette::backend(&backend.name),
            cost,
            break_even,
            recommended: run.verdicts.recommended() == Some(&backend.name),
        })
    }));
    (!curves.is_empty()).then_some((baseline, curves))
}

/// Wide enough for where the curves end. A costly set-up may begin far above.
fn relative_limits(curves: &[Curve], baseline: Cost, last: f64) -> Range<f64> {
    let relative = |n: f64| curves.iter().map(move |curve| curve.cost.at(n) / baseline.at(n) - 1.0);
    let band = curves
        .iter()
        .filter(|curve| curve.recommended)
        .filter_map(|curve| curve.break_even.gain_interval_s);
    let band_ends = band.map(|gain| -gain.high / baseline.product_s);
    let ends = extent(relative(last).chain(band_ends).chain([-0.005, 0.005]));
    let height = ends.end - ends.start;
    let all = extent(relative(1.0).chain([ends.start, ends.end]));
    all.start.max(ends.start - height) - 0.15 * height
        ..all.end.min(ends.end + height) + 0.15 * height
}

fn draw_relative(
    canvas: &Canvas,
    plot: &Plot,
    curves: &[Curve],
    baseline: Cost,
    steps: &[f64],
    limits: &Range<f64>,
) -> Result<()> {
    let relative = |cost: Cost| steps.iter().map(move |&n| (n, cost.at(n) / baseline.at(n) - 1.0));
    let placed = |(n, share)| plot.at(n, share);
    for curve in curves.iter().filter(|curve| curve.recommended) {
        let Some(gain) = curve.break_even.gain_interval_s else { continue };
        let edge =
            |gain_s: f64| relative(Cost { product_s: baseline.product_s - gain_s, ..curve.cost });
        canvas.polygon(
            edge(gain.low).chain(edge(gain.high).rev()).map(placed),
            curve.colour.mix(0.18),
        )?;
    }
    let zero = plot.at(1.0, 0.0);
    let mut ends = vec![(BASELINE, palette::backend(BASELINE), zero.1)];
    for curve in curves {
        // A curve is monotonic, so it enters the plot once.
        let inside = relative(curve.cost).filter(|(_, share)| limits.contains(share));
        let entry = [limits.start, limits.end]
            .into_iter()
            .filter_map(|share| Some((curve.cost.reaches(share, baseline)?, share)));
        let points =
            Vec::from_iter(entry.filter(|&(n, _)| (1.0..steps[STEPS]).contains(&n)).chain(inside));
        ends.extend(points.last().map(|&last| (curve.name, curve.colour, placed(last).1)));
        let width = if curve.break_even.verdict == Verdict::Unresolved { 1.0 } else { 2.25 };
        plot.draw_series(canvas, points, curve.colour, width)?;
    }
    canvas.line([zero, (plot.across.end, zero.1)], palette::backend(BASELINE), 1.25)?;
    if canvas.is_narrow() {
        return Ok(());
    }
    canvas.name_ends(plot.across.end, plot.down.end, ends)
}

fn draw_crossings(canvas: &Canvas, plot: &Plot, curves: &[&Curve]) -> Result<()> {
    if !curves.is_empty() {
        plot.draw_axes(canvas)?;
    }
    for (row, Curve { name, colour, break_even, .. }) in curves.iter().enumerate() {
        let y = plot.down.start + ROW * (row as f64 + 0.5);
        canvas.row_name(name, plot.across.start, y)?;
        let is_open = break_even.verdict == Verdict::Unresolved;
        if !canvas.is_narrow() {
            let verdict = fitted(&break_even.to_string(), canvas.right() - plot.across.end - 12.0);
            let ink = if is_open { MUTED } else { INK };
            canvas.label(&verdict, (plot.across.end + 12.0, y), ink, HPos::Left)?;
        }
        let [n, low, high] =
            [break_even.n, break_even.low, break_even.high].map(|n| n.map(|n| plot.x(n as f64)));
        if let Some((low, high)) = low.zip(high) {
            canvas.rectangle((low, y - 3.0), (high, y + 3.0), colour.mix(0.5))?;
        }
        if let Some(n) = n {
            canvas.dot((n, y), 4.5, *colour)?;
            if is_open {
                canvas.dot((n, y), 3.0, PAPER)?;
            }
        }
    }
    Ok(())
}
