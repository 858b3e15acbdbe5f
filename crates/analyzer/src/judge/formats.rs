//! The comparison of formats. A conversion is judged as a backend's set-up is.

use profile_format::formats::{Comparison, FormatTrial};
use profile_format::study::Status;

use super::contest::{Challenger, Contest};
use super::placement::{self, Seat};
use super::warnings;
use crate::load::{Damage, Launch};
use crate::merge::{self, FormatTimes};
use crate::model::{
    Bandwidth, BreakEven, Format, FormatComparison, LaunchTimes, PRODUCT, RoundTimes, Sample,
    Timings, Verdict,
};
use crate::stats::{median, ratio};
use crate::words::{count, figure, seconds};

/// The format that conversions on `device` pay against.
fn baseline(device: &str) -> &'static str {
    if device == "cpu" { "CSR" } else { "CSRG" }
}

pub(super) fn comparison(launch: &Launch) -> anyhow::Result<FormatComparison> {
    let ranks = &launch.comparisons;
    let times = merge::format_times(ranks)?;
    let trials = Vec::from_iter(ranks[0].formats.iter().zip(&times));
    let format = |(place, &(trial, times))| Format {
        break_even: break_even(trial, &trials),
        ..format(ranks, place, trial, times)
    };
    let formats: Vec<Format> = trials.iter().enumerate().map(format).collect();

    let seats = ranks.iter().map(|rank| Seat {
        origin: &rank.origin,
        placement: &rank.placement,
        product_bytes: rank
            .formats
            .iter()
            .map(|format| format.product_bytes)
            .filter(|&bytes| bytes > 0)
            .min()
            .unwrap_or(0),
    });
    let emulated = ranks.iter().any(|rank| placement::is_emulated(&rank.placement));
    let mut warnings = placement::warnings(&Vec::from_iter(seats));
    warnings.extend(warnings::debug_build(&ranks[0].environment));
    let caveat = if emulated {
        " The GPU was emulated, so its times say nothing of a real one."
    } else {
        ""
    };
    Ok(FormatComparison {
        matrix: ranks[0].matrix.name.clone(),
        ranks: launch.ranks,
        launch: launch.name.clone(),
        complete: !launch.damage.iter().any(Damage::loses_data),
        emulated,
        answer: answer(&formats) + caveat,
        warnings,
        formats,
    })
}

fn mean(times: &[f64]) -> Option<f64> {
    ratio(times.iter().sum(), times.len() as f64)
}

fn format(ranks: &[Comparison], place: usize, trial: &FormatTrial, times: &FormatTimes) -> Format {
    let trials = ranks.iter().filter_map(move |rank| rank.formats.get(place));
    let telling = trials.clone().find(|trial| trial.status != Status::Ok).unwrap_or(trial);
    let usable = |value: Option<f64>| value.filter(|_| telling.status == Status::Ok);
    let product_s = usable(median(times.products_s.iter().copied()));
    let moved = trials.clone().map(|trial| (trial.product_bytes, trial.memory_bandwidth));
    Format {
        name: trial.name.clone(),
        device: trial.device.clone(),
        status: telling.status,
        detail: telling.detail.clone(),
        product_s,
        host_x_product_s: usable(median(times.host_x_products_s.iter().copied())),
        first_convert_s: usable(times.conversions_s.first().copied()),
        convert_s: usable(mean(&times.conversions_s)),
        bytes: product_s
            .map(|_| trials.clone().map(|trial| trial.bytes).fold(0, u64::saturating_add)),
        gflops: product_s.and_then(|time| ratio(2e-9 * ranks[0].matrix.entries as f64, time)),
        bandwidth: product_s.and_then(|time| Bandwidth::new(moved, time)),
        error: trials.filter_map(|trial| trial.error).reduce(f64::max),
        break_even: BreakEven::default(),
        products_s: product_s.map(|_| times.products_s.clone()).unwrap_or_default(),
    }
}

fn break_even(own: &FormatTrial, all: &[(&FormatTrial, &FormatTimes)]) -> BreakEven {
    let baseline = baseline(&own.device);
    if own.name == baseline {
        return BreakEven::unresolved("it is the baseline");
    }
    let rivals = Vec::from_iter(
        all.iter().filter(|(trial, _)| trial.device == own.device && trial.status == Status::Ok),
    );
    let round = |round: usize| {
        let sample = |(trial, times): &&(&FormatTrial, &FormatTimes)| Sample {
            name: trial.name.clone(),
            setup_s: mean(&times.conversions_s),
            product_s: times.products_s.get(round).copied(),
            ..Sample::default()
        };
        RoundTimes { samples: rivals.iter().map(sample).collect(), ..RoundTimes::default() }
    };
    let rounds = (0..own.products_s.len()).map(round).collect();
    let timings = &Timings::new([LaunchTimes { rounds, ..LaunchTimes::default() }]);
    Contest { timings, baseline, challengers: rivals.len().saturating_sub(1), measure: PRODUCT }
        .judge(Challenger::Named(&own.name))
}

fn answer(formats: &[Format]) -> String {
    let timed = || formats.iter().filter_map(|format| Some((format, format.product_s?)));
    let Some((best, best_s)) = timed().min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return "No format could be timed.".to_owned();
    };
    let (name, base) = (&best.name, baseline(&best.device));
    let fastest = format!("{name} is the fastest format, at {} a product", seconds(best_s));
    let base_s = timed()
        .find(|(format, _)| format.name == base && format.name != *name)
        .map(|(_, time)| time);
    let Some(speedup) = base_s.and_then(|base_s| ratio(base_s, best_s)).map(figure) else {
        return fastest + ".";
    };
    match (best.break_even.verdict, best.break_even.n) {
        (Verdict::After, Some(n @ 1..)) => {
            format!(
                "{fastest}: {speedup} times as fast as {base}. Its conversion pays off after about {}.",
                count(n, "product")
            )
        }
        (Verdict::After | Verdict::Always, _) => format!(
            "{fastest}: {speedup} times as fast as {base}, and ahead from the first product."
        ),
        _ => format!("{fastest}, but its lead over {base} is unresolved."),
    }
}
