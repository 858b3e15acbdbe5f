//! An entry under `rankings` in the document of `report --json`.

use crate::wording::Paste;
use paired_stats::Interval;
use serde::Serialize;

use crate::analysis::{Analysis, RankingAnalysis};
use crate::judge::RankedRun;
use crate::wording::ranking::{RowName, standing};

#[derive(Serialize)]
pub(super) struct RankingJson<'a> {
    pub(super) matrix: &'a str,
    pub(super) complete: bool,
    pub(super) emulated: bool,
    answer: String,
    #[serde(flatten)]
    winner: Option<&'a Paste>,
    pub(super) configurations: Vec<RankedJson<'a>>,
}

#[derive(Serialize)]
pub(super) struct RankedJson<'a> {
    /// Its place under `runs`.
    run: usize,
    name: &'a str,
    ranks: Option<u32>,
    threads: u32,
    partition: &'a str,
    device: &'a str,
    format: &'a str,
    staging: Option<&'a str>,
    backend: &'a str,
    time_s: f64,
    time_interval_s: Option<Interval>,
    launches: usize,
    standing: &'static str,
    times_best: Option<f64>,
    times_best_interval: Option<Interval>,
}

impl<'a> RankingJson<'a> {
    pub(super) fn of(ranking: &'a RankingAnalysis, analysis: &'a Analysis) -> Self {
        let ranked = |(row, name): (&'a RankedRun, &'a RowName)| {
            let run = &analysis.runs[row.run].measured;
            let configuration = run.configuration()?;
            Some(RankedJson {
                run: row.run,
                name: &name.long,
                ranks: run.ranks,
                threads: configuration.threads,
                partition: &configuration.partition,
                device: &configuration.device,
                format: &configuration.format,
                staging: configuration.staging.as_deref(),
                backend: &row.backend,
                time_s: row.time.median,
                time_interval_s: row.time.interval,
                launches: row.launches,
                standing: standing(row),
                times_best: row.times_best,
                times_best_interval: row.times_best_interval,
            })
        };
        let rows = ranking.verdicts.rows.iter().zip(&ranking.names);
        Self {
            matrix: &ranking.matrix,
            complete: ranking.verdicts.is_complete,
            emulated: ranking.is_emulated,
            answer: ranking.answer(),
            winner: ranking.winner.as_ref(),
            configurations: rows.filter_map(ranked).collect(),
        }
    }
}
