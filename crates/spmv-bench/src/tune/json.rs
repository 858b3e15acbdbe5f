//! The document of `tune --json`.

use paired_stats::{Interval, Standing};
use serde::Serialize;

use super::answer::{Answer, Effort, Timed};
use super::paste::Paste;
use super::text::{sentence, warnings};
use crate::batch::{DeviceFormat, Variant};

/// Scripts rely on its keys, so none is ever renamed or removed.
#[derive(Serialize)]
pub(super) struct Json<'a> {
    answer: String,
    products: Option<u64>,
    best: BestJson<'a>,
    defaults: Option<TimedJson>,
    finalists: Vec<TimedJson>,
    tied: Vec<TimedJson>,
    unsettled: Vec<VariantJson>,
    troubles: Vec<TroubleJson<'a>>,
    search: &'a Effort,
    busy: bool,
    emulated: bool,
    warnings: Vec<&'static str>,
}

#[derive(Serialize)]
struct BestJson<'a> {
    #[serde(flatten)]
    timed: TimedJson,
    #[serde(flatten)]
    paste: &'a Paste,
}

#[derive(Serialize)]
struct TimedJson {
    #[serde(flatten)]
    variant: VariantJson,
    backend: &'static str,
    time_s: f64,
    time_interval_s: Option<Interval>,
    launches: usize,
    standing: Standing,
    times_best: f64,
    times_best_interval: Option<Interval>,
}

#[derive(Serialize)]
struct TroubleJson<'a> {
    #[serde(flatten)]
    variant: VariantJson,
    cause: &'a str,
}

#[derive(Serialize)]
struct VariantJson {
    ranks: u32,
    ranks_per_node: Option<u32>,
    threads: Option<u32>,
    partition: &'static str,
    device: &'static str,
    format: Option<&'static str>,
    staging: Option<&'static str>,
}

impl<'a> Json<'a> {
    pub(super) fn of(answer: &'a Answer) -> Self {
        let variant = |it: &Variant| VariantJson {
            ranks: it.layout.ranks,
            ranks_per_node: it.layout.per_node,
            threads: it.threads,
            partition: match answer.has_partition_file {
                true => "file",
                false => it.partition.unwrap_or_default().name(),
            },
            device: if matches!(it.format, Some(DeviceFormat::Gpu(_))) { "cuda" } else { "cpu" },
            format: it.format.map(DeviceFormat::name),
            staging: it.staging.map(|staging| staging.name()),
        };
        let timed = |it: &Timed| TimedJson {
            variant: variant(&it.variant),
            backend: it.backend.name(),
            time_s: it.time_s,
            time_interval_s: it.interval_s,
            launches: it.launches,
            standing: it.standing(),
            times_best: it.against_best.map_or(1.0, |slowdown| slowdown.ratio),
            times_best_interval: it.against_best.and_then(|slowdown| Some(slowdown.interval?.0)),
        };
        let tied = answer.finalists[1..].iter().filter(|it| it.standing() != Standing::Slower);
        let trouble =
            |(it, cause): &'a (Variant, String)| TroubleJson { variant: variant(it), cause };
        Self {
            answer: sentence(answer),
            products: answer.products,
            best: BestJson { timed: timed(answer.best()), paste: &answer.paste },
            defaults: answer.defaults.as_ref().map(timed),
            finalists: answer.finalists.iter().map(timed).collect(),
            tied: tied.chain(&answer.tied_backends).map(timed).collect(),
            unsettled: answer.unsettled.iter().map(variant).collect(),
            troubles: answer.troubles.iter().map(trouble).collect(),
            search: &answer.effort,
            busy: answer.is_busy,
            emulated: answer.is_emulated,
            warnings: warnings(answer),
        }
    }
}
