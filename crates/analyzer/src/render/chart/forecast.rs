//! A product's time against the ranks: the measured sizes, and apart from them the forecast ones.

use anyhow::Result;
use paired_stats::Interval;
use plotters::style::Color;

use super::axis::{Axis, Plot, extent};
use super::canvas::Canvas;
use super::frame::Frame;
use super::palette::{ACCENT, INK, MUTED, PAPER};
use crate::display::{count, seconds, time_interval, whole};
use crate::judge::Forecasts;
use crate::render::page::Chart;
use crate::wording;

/// Half the width of a forecast's interval.
const BAR: f64 = 6.0;

/// At least one size must have a forecast.
pub(crate) fn forecast(forecasts: &Forecasts, stem: String) -> Result<Chart> {
    let (measured, made) = (&forecasts.measured, || forecasts.made());
    let counts = measured.iter().map(|it| it.ranks).chain(made().map(|(halo, _)| halo.ranks));
    let mut counts = Vec::from_iter(counts.map(f64::from));
    counts.sort_by(f64::total_cmp);
    let intervals = measured.iter().filter_map(|it| it.product.interval);
    let intervals = intervals.chain(made().map(|(_, it)| it.best().product_interval_s));
    let times = measured.iter().map(|it| it.product.median).chain(made().map(|it| it.1.compute_s));
    let times =
        extent(times.chain(intervals.flat_map(|it| [it.low, it.high])).filter(|&it| it > 0.0));
    let frame = Frame {
        stem,
        title: "Forecast of strong scaling",
        subtitle: wording::forecast_name(forecasts),
        caption: "A filled dot is a measured median, with its 95% confidence interval. A ring is a \
                  forecast, not measured, and its bar an interval that includes the model's error. \
                  Both are of the best backend at that size. A grey dash is the forecast for \
                  compute alone, so the gap above it is communication.",
    };
    frame.draw(|canvas| {
        let keys = [("measured", INK), ("forecast, not measured", ACCENT), ("its compute", MUTED)];
        let top = canvas.legend(keys)?;
        let plot = Plot {
            across: 76.0..canvas.right() - 14.0,
            down: top..top + 260.0,
            x: Axis::logarithmic("ranks", counts[0] / 1.3..counts[counts.len() - 1] * 1.3, whole)
                .with_ticks(counts.iter().map(|&ranks| (ranks, whole(ranks)))),
            y: Some(Axis::logarithmic_time("time a product", times.clone())),
        };
        plot.draw_axes(canvas)?;
        draw_forecasts(canvas, &plot, forecasts)?;
        draw_measured(canvas, &plot, forecasts)
    })
}

fn draw_forecasts(canvas: &Canvas, plot: &Plot, forecasts: &Forecasts) -> Result<()> {
    let centres =
        forecasts.made().map(|(halo, it)| plot.at(halo.ranks.into(), it.best().product_s));
    let centres = Vec::from_iter(centres);
    centres.windows(2).try_for_each(|pair| canvas.dashes(pair[0], pair[1], ACCENT))?;
    for ((halo, forecast), (x, y)) in forecasts.made().zip(centres) {
        let best = forecast.best();
        let Interval { low, high } = best.product_interval_s;
        let [top, bottom, compute] = [high, low, forecast.compute_s].map(|it| plot.at(1.0, it).1);
        canvas.rectangle((x - BAR, top), (x + BAR, bottom), ACCENT.mix(0.25))?;
        canvas.line([(x - BAR, compute), (x + BAR, compute)], MUTED, 2.0)?;
        canvas.dot((x, y), 4.5, ACCENT)?;
        canvas.dot((x, y), 2.8, PAPER)?;
        let (ranks, interval) = (count(halo.ranks, "rank"), time_interval(best.product_interval_s));
        let tip = format!("Forecast for {ranks} with {}: {interval}", best.name);
        canvas.tip((x - BAR, top), (x + BAR, bottom), &tip)?;
    }
    Ok(())
}

fn draw_measured(
    canvas: &Canvas,
    plot: &Plot,
    Forecasts { measured, .. }: &Forecasts,
) -> Result<()> {
    plot.draw_series(
        canvas,
        measured.iter().map(|it| (it.ranks.into(), it.product.median)),
        INK,
        1.5,
    )?;
    for point in measured {
        let at = |time| plot.at(point.ranks.into(), time);
        let ends = point.product.interval.into_iter().flat_map(|it| [it.low, it.high]);
        let (x, y) = at(point.product.median);
        canvas.line(ends.map(at), INK, 1.0)?;
        canvas.dot((x, y), 3.0, INK)?;
        let (ranks, time) = (count(point.ranks, "rank"), seconds(point.product.median));
        let tip = format!("Measured on {ranks} with {}: {time}", point.backend);
        canvas.tip((x - BAR, y - BAR), (x + BAR, y + BAR), &tip)?;
    }
    Ok(())
}
