//! The document of `report --json`. Scripts rely on its keys, so a key is never renamed or removed.

use crate::model::{FunctionTime, GpuUse, TrafficRest};
use crate::wording::part_name;
use std::io::{self, BufWriter, Write};

use paired_stats::{BreakEven, Interval};
use profile_format::study::Gpu;
use result_reader::exchanges::PairMessage;
use serde::Serialize;

use super::forecast_json::{self, ForecastJson};
use super::ranking_json::RankingJson;
use crate::analysis::{Analysis, FormatAnalysis, JSON_VERSION, RunAnalysis};
use crate::display::ranges;
use crate::judge::{Backend, Bandwidth, Efficiency, Format, ReplayVerdict, SlowRank};
use crate::load::Damage;
use crate::model::{
    Breakdown, CallNode, CallSiteTime, RecordedExchange, RegionTime, RepeatedExchange, Run,
    SizeClass, StreamWork, Subject, Traffic, Waiting,
};
use crate::wording::{Note, Setting, rewrite_notes};

/// `functions` has the smaller ones.
const MOST_PARTS: usize = 12;

/// Prints `document` as it is made, since it can be far larger than the analysis.
pub(crate) fn print(document: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

#[derive(Serialize)]
pub(crate) struct ReportJson<'a> {
    version: u32,
    answer: &'a str,
    complete: bool,
    emulated: bool,
    products: Option<u64>,
    pub(super) runs: Vec<RunJson<'a>>,
    pub(super) formats: Vec<FormatsJson<'a>>,
    pub(super) rankings: Vec<RankingJson<'a>>,
    pub(super) forecasts: Vec<ForecastJson<'a>>,
    pub(super) damage: &'a [Damage],
}

#[derive(Serialize)]
pub(super) struct RunJson<'a> {
    pub(super) name: &'a str,
    source: &'static str,
    pub(super) ranks: Option<u32>,
    pub(super) complete: bool,
    pub(super) emulated: bool,
    device: Option<&'a str>,
    format: Option<&'a str>,
    launches: &'a [String],
    rounds: usize,
    answer: String,
    recommended: Option<&'a str>,
    tied: &'a [String],
    solve: Option<SolveJson<'a>>,
    parts: Vec<PartJson>,
    advice: Vec<Note>,
    findings: Vec<Note>,
    warnings: Vec<Note>,
    setting: Setting,
    compute_s: Option<f64>,
    allreduce_s: Option<f64>,
    pub(super) replay: Option<ReplayJson<'a>>,
    pub(super) backends: &'a [Backend],
    control: BreakEven,
    bandwidth: Option<Bandwidth>,
    pub(super) efficiency: &'a [Efficiency],
    pub(super) breakdown: &'a [Breakdown],
    pub(super) waiting: &'a [Waiting],
    pub(super) waiting_by_call: &'a [Waiting],
    pub(super) streams: &'a [StreamWork],
    pub(super) slowest_ranks: &'a [SlowRank],
    gpu: Option<GpuUse>,
    samples: Option<u64>,
    pub(super) functions: &'a [FunctionTime],
    pub(super) regions: &'a [RegionTime],
    pub(super) call_tree: &'a [CallNode],
    pub(super) placement: Vec<PlacementJson<'a>>,
    pub(super) call_sites: &'a [CallSiteTime],
    pub(super) message_sizes: &'a [SizeClass],
    pub(super) exchanges: &'a [RepeatedExchange],
    exchange_rest: Option<TrafficRest>,
    pub(super) exchange_messages: Vec<ExchangeMessageJson>,
    pub(super) traffic: &'a [Traffic],
}

#[derive(Serialize)]
struct PartJson {
    name: String,
    share: f64,
}

#[derive(Serialize)]
struct SolveJson<'a> {
    baseline_s: f64,
    saving_s: Option<f64>,
    saving_interval_s: Option<Interval>,
    tied: &'a [String],
}

#[derive(Serialize)]
pub(super) struct ReplayJson<'a> {
    #[serde(flatten)]
    recorded: &'a RecordedExchange,
    #[serde(flatten)]
    pub(super) verdict: Option<&'a ReplayVerdict>,
    advice: Vec<Note>,
}

#[derive(Serialize)]
pub(super) struct ExchangeMessageJson {
    exchange: usize,
    from: u32,
    to: u32,
    bytes: u64,
    least_bytes: u64,
    most_bytes: u64,
}

#[derive(Serialize)]
pub(super) struct PlacementJson<'a> {
    launch: &'a str,
    rank: u32,
    host: &'a str,
    cpus: String,
    threads: u32,
    bound_by: &'a str,
    gpu: Option<&'a Gpu>,
    cpu_wait_share: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct FormatsJson<'a> {
    pub(super) matrix: &'a str,
    pub(super) ranks: u32,
    pub(super) launch: &'a str,
    pub(super) complete: bool,
    pub(super) emulated: bool,
    answer: String,
    warnings: Vec<Note>,
    pub(super) formats: &'a [Format],
}

impl<'a> From<&'a Analysis> for ReportJson<'a> {
    fn from(analysis: &'a Analysis) -> Self {
        let forecasts = analysis.forecasts.iter().flatten();
        Self {
            version: JSON_VERSION,
            answer: &analysis.answer,
            complete: analysis.is_complete(),
            emulated: analysis.is_emulated(),
            products: analysis.products,
            runs: analysis.runs.iter().map(run).collect(),
            formats: analysis.formats.iter().map(formats).collect(),
            rankings: analysis.rankings.iter().map(|it| RankingJson::of(it, analysis)).collect(),
            forecasts: forecasts.flat_map(forecast_json::entries).collect(),
            damage: &analysis.damage,
        }
    }
}

fn run(run: &RunAnalysis) -> RunJson<'_> {
    let RunAnalysis { measured, verdicts, name } = run;
    let mpi = measured.mpi.as_ref();
    let exchanges = mpi.map_or(&[][..], |mpi| &mpi.exchanges);
    RunJson {
        name,
        source: match measured.subject {
            Subject::Study(_) | Subject::Program(_) => "haloscope",
            Subject::Psblas { .. } => "psblas",
            Subject::ScoreP(_) => "scorep",
        },
        ranks: measured.ranks,
        complete: measured.complete,
        emulated: measured.emulated,
        device: measured.device(),
        format: measured.format(),
        launches: &measured.launches,
        rounds: measured.rounds(),
        answer: run.answer(),
        recommended: verdicts.recommended(),
        tied: verdicts.tied(),
        solve: verdicts.solve().map(|solve| SolveJson {
            baseline_s: solve.baseline_s,
            saving_s: solve.best.as_ref().map(|best| best.saving.seconds),
            saving_interval_s: solve.best.as_ref().map(|best| best.saving.interval),
            tied: &solve.tied,
        }),
        parts: verdicts
            .parts
            .iter()
            .take(MOST_PARTS)
            .map(|it| PartJson { name: part_name(&it.kind), share: it.share })
            .collect(),
        advice: run.advice(),
        findings: run.advice().into_iter().chain(run.findings()).collect(),
        warnings: run.warnings(),
        setting: run.setting(),
        compute_s: verdicts.study.compute_s,
        allreduce_s: verdicts.study.allreduce_s,
        replay: measured.replay().map(|recorded| ReplayJson {
            recorded,
            verdict: verdicts.replay(),
            advice: verdicts.replay().map(|it| rewrite_notes(measured, it)).unwrap_or_default(),
        }),
        backends: &verdicts.study.backends,
        control: verdicts.study.control,
        bandwidth: verdicts.bandwidth,
        efficiency: &verdicts.efficiency,
        breakdown: measured.profiled(|profile| &profile.breakdown),
        waiting: &measured.timeline.waiting,
        waiting_by_call: &measured.timeline.waiting_by_call,
        streams: measured.profiled(|profile| &profile.streams),
        slowest_ranks: &verdicts.slowest_ranks,
        gpu: measured.profile.as_ref().and_then(|profile| profile.gpu),
        samples: measured.sampled.as_ref().map(|sampled| sampled.samples),
        functions: measured.sampled.as_ref().map_or(&[], |sampled| &sampled.functions),
        regions: measured.profiled(|profile| &profile.regions),
        call_tree: measured.profiled(|profile| &profile.call_tree),
        placement: placement(measured),
        call_sites: mpi.map_or(&[], |mpi| &mpi.call_sites),
        message_sizes: mpi.map_or(&[], |mpi| &mpi.sizes),
        exchanges,
        exchange_rest: mpi.map(|mpi| mpi.rest),
        exchange_messages: exchanges.iter().flat_map(messages).collect(),
        traffic: &measured.traffic,
    }
}

fn messages(exchange: &RepeatedExchange) -> impl Iterator<Item = ExchangeMessageJson> {
    exchange.pairs.iter().map(
        |&PairMessage { from, to, bytes, least_bytes, most_bytes, .. }| ExchangeMessageJson {
            exchange: exchange.number,
            from,
            to,
            bytes,
            least_bytes,
            most_bytes,
        },
    )
}

fn placement(run: &Run) -> Vec<PlacementJson<'_>> {
    let setups = run.study.iter().flat_map(|study| &study.setups);
    let rows = setups.flat_map(|setup| {
        setup.places.iter().map(|place| PlacementJson {
            launch: &setup.launch,
            rank: place.rank,
            host: &place.host,
            cpus: ranges(&place.placement.cpus).join(","),
            threads: place.placement.threads,
            bound_by: &place.placement.bound_by,
            gpu: place.placement.gpu.as_ref(),
            cpu_wait_share: place.cpu_wait.map(|wait| wait.share()),
        })
    });
    rows.collect()
}

fn formats(formats: &FormatAnalysis) -> FormatsJson<'_> {
    let FormatAnalysis { measured, verdicts } = formats;
    FormatsJson {
        matrix: &measured.matrix.name,
        ranks: measured.setup.ranks,
        launch: &measured.setup.launch,
        complete: measured.complete,
        emulated: measured.emulated,
        answer: formats.answer(),
        warnings: formats.warnings(),
        formats: &verdicts.formats,
    }
}
