//! A search's answer in words.

use std::path::Path;

use comfy_table::{Table, presets};
use paired_stats::{Interval, Reach, Standing};

use super::answer::{Answer, Effort, Timed};
use super::paste::Paste;
use crate::terminal::{self, counted, labelled, seconds};

pub(super) fn text(answer: &Answer, out: &Path) -> String {
    let Effort { configurations, tried, launches, spent_s, .. } = answer.effort;
    let launches = counted(launches, "launch");
    let mut lines = vec![
        format!(
            "Tried {tried} of {} in {launches} and {spent_s:.0} s.",
            counted(configurations, "configuration")
        ),
        String::new(),
        table(answer).trim_fmt(),
    ];
    let is_paired = |it: &Timed| it.variant == answer.best().variant && it.against_best.is_some();
    if answer.defaults.as_ref().is_some_and(is_paired) {
        lines.push(
            "Backends are compared round by round, so their ratio is not that of the medians."
                .into(),
        );
    }
    lines.push(String::new());
    lines.extend(
        answer
            .troubles
            .iter()
            .map(|(variant, how)| labelled("trouble", format_args!("{variant}: {how}"))),
    );
    lines.extend(warnings(answer).into_iter().map(|warning| labelled("warning", warning)));
    lines.extend([labelled("best", sentence(answer)), labelled("gain", gain(answer))]);
    lines.extend(ties(answer).into_iter().map(|tie| labelled("rivals", tie)));

    let Paste { command, rust, options, petsc, .. } = &answer.paste;
    lines.extend([String::new(), labelled("command", command)]);
    lines.extend(rust.iter().zip(0..).map(|(line, place)| match place {
        0 => labelled("Rust", line),
        _ => format!("{:17}{line}", ""),
    }));
    lines.extend([
        labelled("C API", options),
        labelled("PETSc", petsc),
        terminal::verdicts_line(out),
    ]);
    lines.join("\n")
}

fn name(timed: &Timed) -> String {
    match timed.variant.layout.ranks {
        1 => timed.variant.to_string(),
        _ => format!("{}, {}", timed.variant, timed.backend),
    }
}

fn time(timed: &Timed) -> String {
    let interval = |it: Interval| format!(" ({} to {})", seconds(it.low), seconds(it.high));
    seconds(timed.time_s) + &timed.interval_s.map(interval).unwrap_or_default()
}

/// How many times as long as the winner it takes.
fn ratio(timed: &Timed) -> Option<String> {
    let slowdown = timed.against_best?;
    let interval = slowdown.interval.map(|(it, _)| format!(" ({:.2} to {:.2})", it.low, it.high));
    Some(format!("{:.2}{}", slowdown.ratio, interval.unwrap_or_default()))
}

fn table(answer: &Answer) -> Table {
    let time_title = if answer.products.is_some() { "solve" } else { "product" };
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header([
        "finalist",
        time_title,
        "times the best",
        "launches",
    ]);
    let defaults = answer.defaults.iter().filter(|defaults| {
        !answer
            .finalists
            .iter()
            .any(|it| (it.variant, it.backend) == (defaults.variant, defaults.backend))
    });
    for timed in answer.finalists.iter().chain(defaults) {
        table.add_row([
            name(timed),
            time(timed),
            ratio(timed).unwrap_or_default(),
            timed.launches.to_string(),
        ]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table
}

pub(super) fn sentence(answer: &Answer) -> String {
    let work = match answer.products {
        Some(products) => format!("a solve of {}, with its set-up,", counted(products, "product")),
        None => "a product".to_owned(),
    };
    format!("Use {}: {work} takes {}.", name(answer.best()), time(answer.best()))
}

fn gain(answer: &Answer) -> String {
    let Some(defaults) = &answer.defaults else {
        return "Unknown, since the defaults were not timed beside it.".to_owned();
    };
    let Some(slowdown) = defaults.against_best else {
        return "None, since these are the defaults.".to_owned();
    };
    let doubt = match (slowdown.standing(), slowdown.interval) {
        (Standing::Slower, Some((_, Reach::AnyLaunch))) => "",
        (Standing::Slower, _) => " That holds for these launches, and another may differ.",
        (Standing::Tied, _) => " That is within the noise.",
        _ => " The launches are too few to be sure of that.",
    };
    let ratio = ratio(defaults).unwrap_or_default();
    format!("{ratio} times as fast as the defaults ({}).{doubt}", name(defaults))
}

fn ties(answer: &Answer) -> Vec<String> {
    let rivals = |standing| answer.finalists.iter().filter(move |it| it.standing() == standing);
    let mut ties = Vec::new();
    ties.extend(
        rivals(Standing::Tied).map(|it| format!("{} cannot be told apart from it.", name(it))),
    );
    ties.extend(
        rivals(Standing::Unchecked).map(|it| format!("{} had too few launches to tell.", name(it))),
    );
    let backends = Vec::from_iter(answer.tied_backends.iter().map(|it| it.backend.name()));
    if !backends.is_empty() {
        let (backends, best) = (backends.join(", "), answer.best().backend);
        ties.push(format!("{backends} cannot be told apart from {best}."));
    }
    if let Some(first) = answer.unsettled.first() {
        let others = counted(answer.unsettled.len(), "other configuration");
        ties.push(format!("The screening did not rule out {others}, led by {first}."));
    }
    if ties.is_empty() {
        ties.push("No other finalist.".to_owned());
    }
    ties
}

pub(super) fn warnings(answer: &Answer) -> Vec<&'static str> {
    let warnings = [
        (answer.is_emulated, "The GPU was emulated, so these times say nothing of a real one."),
        (
            answer.is_busy,
            "busy: ranks waited for their cores, so do not rely on this answer. Repeat it in a new folder, on nodes that run nothing else.",
        ),
        (
            answer.effort.cut_short,
            "The budget ran out with promising configurations untried. Repeat the command with three times the --budget.",
        ),
        (
            answer.best().interval_s.is_none(),
            "The winner had too few fresh launches for an interval. Repeat the command with a larger --budget.",
        ),
    ];
    warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
}
