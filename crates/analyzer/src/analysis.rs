//! A folder of results, measured, judged and put into words. Every output renders this.

use crate::wording::Paste;
use std::path::Path;

use crate::judge::{self, Forecasts, FormatVerdicts, Headline, MatrixRanking, Verdicts};
use crate::load::{self, Damage};
use crate::measure::{self, Measurements};
use crate::model::{FormatStudy, Run};
use crate::wording::ranking::{self, RowName};
use crate::wording::{self, Note, Setting};

/// The version of the JSON documents that `report` and `diff` print.
pub(crate) const JSON_VERSION: u32 = 1;

pub(crate) struct Analysis {
    pub(crate) answer: String,
    /// Whose answer that is.
    pub(crate) headline: Option<Headline>,
    /// The length of the solve that the recommendations are for.
    pub(crate) products: Option<u64>,
    pub(crate) runs: Vec<RunAnalysis>,
    pub(crate) formats: Vec<FormatAnalysis>,
    pub(crate) rankings: Vec<RankingAnalysis>,
    /// For each plan, those of at least one configuration. The first is the one to go by.
    pub(crate) forecasts: Vec<Vec<Forecasts>>,
    pub(crate) damage: Vec<Damage>,
}

pub(crate) struct RunAnalysis {
    pub(crate) measured: Run,
    pub(crate) verdicts: Verdicts,
    /// The matrix and what sets this configuration apart, or the program.
    pub(crate) name: String,
}

pub(crate) struct FormatAnalysis {
    pub(crate) measured: FormatStudy,
    pub(crate) verdicts: FormatVerdicts,
}

pub(crate) struct RankingAnalysis {
    pub(crate) matrix: String,
    pub(crate) verdicts: MatrixRanking,
    /// One for each row.
    pub(crate) names: Vec<RowName>,
    pub(crate) is_emulated: bool,
    pub(crate) winner: Option<Paste>,
}

impl Analysis {
    pub(crate) fn of(results: &Path, products: Option<u64>) -> anyhow::Result<Self> {
        let results = load::results(results)?;
        let Measurements { runs, formats, damage } = measure::measurements(&results)?;
        let planned = measure::planned_sizes(results.plans);
        let measured = measure::measured_sizes(&results.launches, &planned)?;
        let forecasts = judge::forecasts(&planned, &measured, products);
        drop(results.launches);

        let mut verdicts = Vec::from_iter(runs.iter().map(|run| Verdicts::of(run, products)));
        let formats =
            Vec::from_iter(formats.into_iter().map(|measured| FormatAnalysis {
                verdicts: FormatVerdicts::of(&measured),
                measured,
            }));
        let rankings = judge::rankings(runs.iter().zip(&verdicts), products);
        for row in rankings.iter().filter(|it| !it.is_scaling).flat_map(|it| &it.rows) {
            verdicts[row.run].defer_to_ranking();
        }
        let headline =
            judge::headline(runs.iter().zip(&verdicts), formats.iter().map(|it| &it.verdicts));

        let headline = headline.map(|headline| headline.or_its_ranking(&rankings));
        let rankings =
            Vec::from_iter(rankings.into_iter().map(|it| RankingAnalysis::of(it, &runs)));

        let names = wording::run_names(&runs);
        let runs = runs.into_iter().zip(verdicts).zip(names);
        let runs = Vec::from_iter(runs.map(|((measured, verdicts), name)| RunAnalysis {
            measured,
            verdicts,
            name,
        }));
        let answer = match headline {
            Some(Headline::Run(place)) if runs.len() > 1 => {
                format!("{} That is for {}.", runs[place].answer(), runs[place].title())
            }
            Some(Headline::Run(place)) => runs[place].answer(),
            Some(Headline::Formats(place)) => formats[place].answer(),
            Some(Headline::Ranking(place)) => rankings[place].answer(),
            None => {
                forecasts.first().map(|it| wording::forecast_answer(&it[0])).unwrap_or_default()
            }
        };
        Ok(Self { answer, headline, products, runs, formats, rankings, forecasts, damage })
    }

    pub(crate) fn is_complete(&self) -> bool {
        !self.damage.iter().any(Damage::loses_data)
    }

    pub(crate) fn is_emulated(&self) -> bool {
        self.runs.iter().any(|run| run.measured.emulated)
            || self.formats.iter().any(|formats| formats.measured.emulated)
    }
}

impl RunAnalysis {
    /// Tells this run from the others of a report.
    pub(crate) fn title(&self) -> String {
        wording::run_title(&self.measured, &self.name)
    }

    pub(crate) fn answer(&self) -> String {
        wording::run_answer(&self.measured, &self.verdicts)
    }

    pub(crate) fn advice(&self) -> Vec<Note> {
        self.verdicts.advice.iter().map(Note::from).collect()
    }

    pub(crate) fn findings(&self) -> Vec<Note> {
        self.verdicts.findings.iter().map(Note::from).collect()
    }

    pub(crate) fn warnings(&self) -> Vec<Note> {
        self.verdicts.warnings.iter().map(Note::from).collect()
    }

    pub(crate) fn setting(&self) -> Setting {
        Setting::of(&self.measured)
    }
}

impl RankingAnalysis {
    fn of(verdicts: MatrixRanking, runs: &[Run]) -> Self {
        let ranked = Vec::from_iter(verdicts.rows.iter().map(|row| &runs[row.run]));
        let matrix = ranked[0].configuration().map(|it| it.matrix.name.clone()).unwrap_or_default();
        let names = ranking::row_names(&verdicts, &ranked);
        let winner = Paste::of(ranked[0], &verdicts.rows[0].backend);
        Self { matrix, verdicts, names, winner, is_emulated: ranked[0].emulated }
    }

    /// What is ranked, for titles.
    pub(crate) fn subject(&self) -> String {
        format!("{}{}", self.matrix, if self.is_emulated { " (emulated GPU)" } else { "" })
    }

    pub(crate) fn answer(&self) -> String {
        ranking::ranking_answer(&self.verdicts, &self.matrix, &self.names)
    }
}

impl FormatAnalysis {
    pub(crate) fn title(&self) -> String {
        wording::format_title(&self.measured)
    }

    pub(crate) fn answer(&self) -> String {
        wording::format_answer(&self.measured, &self.verdicts)
    }

    pub(crate) fn warnings(&self) -> Vec<Note> {
        self.verdicts.warnings.iter().map(Note::from).collect()
    }
}
