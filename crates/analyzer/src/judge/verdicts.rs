//! Everything that follows from one run.

use super::advice::{self, Advice};
use super::findings::Remedy;
use super::parts::{self, Part};
use std::collections::BTreeSet;

use profile_format::study::BASELINE;

use super::backends::{Backend, BackendVerdicts, Evidence};
use super::choice::{self, Choice};
use super::efficiency::{self, Bandwidth, Efficiency, SlowRank};
use super::findings::{Finding, Grounds};
use super::program::{self, ProgramSummary};
use super::replay::{self, ReplayVerdict};
use super::solve::{self, Solve, SolveJudge};
use super::warning::{Distortion, Warning};
use super::warnings;
use crate::model::Run;

#[derive(Debug)]
pub(crate) struct Verdicts {
    pub(crate) answer: Answer,
    pub(crate) study: BackendVerdicts,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) efficiency: Vec<Efficiency>,
    pub(crate) slowest_ranks: Vec<SlowRank>,
    /// Of a recorded program's run, the largest first.
    pub(crate) parts: Vec<Part>,
    /// What to try on it, with the most to gain first.
    pub(crate) advice: Vec<Advice>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Warning>,
}

/// What a run's report leads with.
#[derive(Debug)]
pub(crate) enum Answer {
    Study(Choice),
    Replay(ReplayVerdict),
    Program(ProgramSummary),
}

impl Answer {
    fn recommended(&self) -> Option<&str> {
        match self {
            Self::Study(choice) => choice.recommended(),
            Self::Replay(verdict) => verdict.recommended(),
            Self::Program(_) => None,
        }
    }

    fn replay(&self) -> Option<&ReplayVerdict> {
        if let Self::Replay(verdict) = self { Some(verdict) } else { None }
    }

    /// The backend that the user will run.
    fn chosen<'a>(&self, study: &'a BackendVerdicts) -> Option<&'a Backend> {
        let chosen = study.backend(self.recommended().unwrap_or(BASELINE));
        chosen.filter(|backend| backend.product_s.is_some()).or(study.timed().next())
    }
}

impl Verdicts {
    /// `products` is the length of the solve to recommend a backend for.
    pub(crate) fn of(run: &Run, products: Option<u64>) -> Self {
        let mut warnings = warnings::of_conditions(run);
        let is_contended = Distortion::is_contention(&warnings);
        let entries = run.configuration().map(|configuration| configuration.matrix.entries);
        let entries = entries.filter(|_| run.replay().is_none());
        let evidence =
            (run.study.as_ref()).map(|study| Evidence { study, entries, products, is_contended });
        let study = evidence.map(|evidence| evidence.verdicts()).unwrap_or_default();
        warnings.extend(warnings::of_backends(run, &study));
        warnings.extend(run.profile.iter().flat_map(|it| warnings::of_recording(&it.flaws)));

        let answer = match evidence {
            Some(evidence) => replay::verdict(evidence, &study)
                .filter(|_| products.is_none())
                .map_or_else(|| Answer::Study(choice::choose(evidence, &study)), Answer::Replay),
            None => Answer::Program(program::summary(run)),
        };
        let bandwidth = Bandwidth::of_study(run, &study).filter(|_| !is_contended);
        let efficiency = efficiency::efficiencies(run, &study);
        let slowest_ranks = efficiency::slowest_ranks(run);
        let grounds = Grounds {
            run,
            verdicts: &study,
            chosen: answer.chosen(&study),
            replay: answer.replay(),
            efficiency: &efficiency,
            slowest: slowest_ranks.first(),
            bandwidth,
            warnings: &warnings,
        };
        let findings = grounds.findings();
        let (parts, advice) =
            (parts::of(run), advice::of(run, slowest_ranks.first(), is_contended));
        Self {
            answer,
            study,
            bandwidth,
            efficiency,
            slowest_ranks,
            parts,
            advice,
            findings,
            warnings,
        }
    }

    /// The choice for the solve that the user asked about.
    pub(crate) fn solve(&self) -> Option<&Solve> {
        if let Answer::Study(Choice::ForSolve(solve)) = &self.answer { Some(solve) } else { None }
    }

    /// The choice for each round length of a solve, and for `products`, by rising length. Empty
    /// where the samples are too few for any.
    pub(crate) fn solves(&self, run: &Run, products: Option<u64>) -> Vec<Solve> {
        let Some(study) = run.study.as_ref().filter(|_| self.recommended().is_some()) else {
            return Vec::new();
        };
        let is_contended = Distortion::is_contention(&self.warnings);
        let evidence = Evidence { study, entries: None, products, is_contended };
        let judge = SolveJudge::new(evidence, &self.study);
        let lengths = BTreeSet::from_iter(solve::round_lengths().chain(products));
        lengths.into_iter().map(|products| judge.solve(products)).collect()
    }

    pub(crate) fn recommended(&self) -> Option<&str> {
        self.answer.recommended()
    }

    pub(crate) fn replay(&self) -> Option<&ReplayVerdict> {
        self.answer.replay()
    }

    pub(crate) fn tied(&self) -> &[String] {
        if let Answer::Study(choice) = &self.answer { choice.tied() } else { &[] }
    }

    /// What every table and chart says beside a backend's name.
    pub(crate) fn standing(&self, backend: &str) -> &'static str {
        if self.recommended() == Some(backend) {
            "use"
        } else if self.tied().iter().any(|tied| tied == backend) {
            "tied"
        } else {
            ""
        }
    }

    /// Where a ranking has timed other settings, no finding suggests trying them.
    pub(crate) fn defer_to_ranking(&mut self) {
        use Remedy::{AutoFormat, CheckBinding, FewerRanks, GraphPartition};
        for finding in &mut self.findings {
            if let Finding::Exposed { remedy, .. }
            | Finding::Imbalance { remedy, .. }
            | Finding::Bandwidth { remedy, .. } = finding
                && matches!(remedy, GraphPartition | FewerRanks | CheckBinding | AutoFormat)
            {
                *remedy = Remedy::SeeRanking;
            }
        }
    }

    /// The recommended backend, or else the baseline, or else any that has a time.
    pub(crate) fn chosen(&self) -> Option<&Backend> {
        self.answer.chosen(&self.study)
    }

    pub(crate) fn distortion(&self) -> Option<Distortion> {
        Distortion::among(&self.warnings)
    }
}
