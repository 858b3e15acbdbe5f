//! Every sample, for whole products and for the exchange alone.

use std::ops::Range;

use anyhow::Result;
use paired_stats::Estimate;
use plotters::style::{Color, RGBColor};
use profile_format::study::BASELINE;

use super::axis::{Axis, Plot};
use super::canvas::{Canvas, TOP, past_names};
use super::frame::Frame;
use super::palette::{self, INK, MUTED};
use crate::analysis::RunAnalysis;
use crate::model::{EXCHANGE, Measure, PRODUCT, RoundTimes};
use crate::render::page::Chart;

const ROW: f64 = 28.0;
const MAX_DOTS: usize = 60;

struct Row<'a> {
    name: &'a str,
    colour: RGBColor,
    samples: Vec<f64>,
    estimate: Option<Estimate>,
}

pub(crate) fn spread(run: &RunAnalysis, stem: &str) -> Result<Option<Chart>> {
    if run.measured.rounds() < 2 || run.verdicts.study.timed().next().is_none() {
        return Ok(None);
    }
    let mut products = rows(run, PRODUCT);
    products.extend(row(run, "compute alone", MUTED, |round| round.compute_s));
    let has_exchange = run.verdicts.study.backends.iter().any(|it| it.exchange_s.is_some());
    let exchanges = if has_exchange { rows(run, EXCHANGE) } else { Vec::new() };
    let frame = Frame {
        stem: format!("{stem}-spread"),
        title: "The spread of the samples",
        subtitle: run.title(),
        caption: "A dot is one round's longest time of any rank, for at most 60 rounds a row; an \
                  arrowhead lies beyond the axis. The upright mark is the median, and the line \
                  below it the 95% confidence interval.",
    };
    let chart = frame.draw(|canvas| {
        let (left, right) = (past_names(products.iter().map(|row| row.name)), canvas.right() - 6.0);
        let names = |rows: &[Row], top: f64| {
            let y = |place: usize| top + ROW * (place as f64 + 0.5);
            rows.iter().enumerate().try_for_each(|(at, row)| canvas.row_name(row.name, left, y(at)))
        };
        names(&products, TOP)?;
        let down = TOP..TOP + ROW * products.len() as f64;
        if has_exchange && !canvas.is_narrow() {
            let middle = left.midpoint(right);
            panel(canvas, "whole product", left..middle - 20.0, down.clone(), &products)?;
            return panel(canvas, "exchange alone", middle + 20.0..right, down, &exchanges);
        }
        let below = down.end + 54.0;
        panel(canvas, "whole product", left..right, down, &products)?;
        if has_exchange {
            names(&exchanges, below)?;
            let down = below..below + ROW * exchanges.len() as f64;
            panel(canvas, "exchange alone", left..right, down, &exchanges)?;
        }
        Ok(())
    });
    chart.map(Some)
}

fn row<'a>(
    run: &RunAnalysis,
    name: &'a str,
    colour: RGBColor,
    value: impl Fn(&RoundTimes) -> Option<f64>,
) -> Option<Row<'a>> {
    let timings = &run.measured.study.as_ref()?.timings;
    let samples = Vec::from_iter(timings.rounds().filter_map(&value));
    (!samples.is_empty()).then(|| Row { name, colour, samples, estimate: timings.estimate(value) })
}

fn rows(run: &RunAnalysis, measure: Measure) -> Vec<Row<'_>> {
    let backends = run.verdicts.study.timed().map(|backend| {
        row(run, &backend.name, palette::backend(&backend.name), |round| {
            measure(round.sample(&backend.name)?)
        })
    });
    let control =
        row(run, "P2P again", palette::backend(BASELINE), |round| measure(round.control()?));
    backends.chain([control]).flatten().collect()
}

/// Holds the bulk of every row, so that one outlier does not squeeze the rest into a line.
fn bulk(rows: &[Row]) -> Range<f64> {
    let (mut low, mut high, mut highest) = (f64::INFINITY, 0.0_f64, 0.0_f64);
    for row in rows {
        let mut sorted = row.samples.clone();
        sorted.sort_by(f64::total_cmp);
        low = low.min(sorted[0]);
        high = high.max(sorted[sorted.len() * 4 / 5]);
        highest = highest.max(sorted[sorted.len() - 1]);
    }
    let high = highest.min(high + 0.5 * (high - low));
    (low - 0.05 * (high - low)).max(0.0)..high + 0.05 * (high - low)
}

fn panel(
    canvas: &Canvas,
    title: &str,
    across: Range<f64>,
    down: Range<f64>,
    rows: &[Row],
) -> Result<()> {
    let range = bulk(rows);
    let plot = Plot { across, down, x: Axis::time(title, range.clone()), y: None };
    plot.draw_axes(canvas)?;
    for (place, row) in rows.iter().enumerate() {
        let middle = plot.down.start + ROW * (place as f64 + 0.5);
        for (number, &time) in
            row.samples.iter().step_by(row.samples.len().div_ceil(MAX_DOTS)).enumerate()
        {
            // Steps of the golden ratio scatter the dots evenly.
            let (x, y) = (plot.x(time), middle - 7.0 + 11.0 * (0.618 * number as f64).fract());
            if time > range.end {
                canvas.polygon([(x, y - 3.0), (x + 6.0, y), (x, y + 3.0)], row.colour.mix(0.7))?;
            } else {
                canvas.dot((x, y), 2.5, row.colour.mix(0.55))?;
            }
        }
        let Some(Estimate { median, interval }) = row.estimate else { continue };
        let ends = interval.into_iter().flat_map(|interval| [interval.low, interval.high]);
        canvas.line(ends.map(|time| (plot.x(time), middle + 9.0)), INK, 1.5)?;
        canvas.line([(plot.x(median), middle - 10.0), (plot.x(median), middle + 9.0)], INK, 1.5)?;
    }
    Ok(())
}
