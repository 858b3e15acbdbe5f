//! Runs a search's launches, and reads them back from `tune.json` and their results.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use profile_format::Plain;
use serde::{Deserialize, Serialize};
use spmv_core::{Backend, Staging};

use super::args::Args;
use super::search::{Launch, Outcome, Search, Stage};
use super::times::LaunchTimes;
use crate::batch::{self, Attempt, Inputs, Job, Journal, Status, Variant};
use crate::flags::without_repeats;
use crate::launcher::LaunchCommand;
use crate::results;
use crate::terminal::{self, counted};

const SCREENING_ROUNDS: u32 = 3;
const FINAL_ROUNDS: u32 = 4;
/// A lone rank times one backend, so it has time for this many more rounds.
const LONE_RANK_FACTOR: u32 = 3;
const SHORTEST_LIMIT_S: f64 = 10.0;

/// What makes two calls one search.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Question {
    #[serde(flatten)]
    inputs: Inputs,
    products: Option<u64>,
    /// Every value of every setting among the candidates.
    values: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Point {
    search: Question,
    ranks: u32,
    /// As people read it.
    configuration: String,
    stage: Stage,
    /// Names its folder of results.
    launch: String,
}

impl batch::Point for Point {
    const KIND: &str = "tune";

    fn ranks(&self) -> u32 {
        self.ranks
    }
}

pub(super) struct Launches<'a> {
    args: &'a Args,
    pub(super) job: &'a Job,
    launcher: LaunchCommand,
    question: Question,
    /// The baseline first.
    pub(super) backends: Vec<Backend>,
    /// The last thing that went wrong with each candidate that had trouble.
    pub(super) troubles: BTreeMap<usize, String>,
}

impl<'a> Launches<'a> {
    pub(super) fn new(args: &'a Args, job: &'a Job, candidates: &[Variant]) -> Result<Self> {
        let launcher = batch::launcher(args.launcher.as_ref(), "tune")?;
        let values = candidates.iter().flat_map(|candidate| {
            Vec::from_iter(candidate.to_string().split(", ").map(str::to_owned))
        });
        let values = without_repeats(values).join(", ");
        let question = Question { inputs: job.inputs.clone(), products: args.products, values };
        let mut backends = job.study.backends();
        backends.sort_by_key(|&backend| backend != Backend::default());
        Ok(Self { args, job, launcher, question, backends, troubles: BTreeMap::new() })
    }

    /// Gives `search` the launches of its earlier calls, unless all of them failed.
    pub(super) fn resume(&mut self, search: &mut Search) -> Result<()> {
        let names = Vec::from_iter(search.candidates.iter().map(Variant::to_string));
        for attempt in Journal::<Point>::kept(&self.args.out)? {
            let candidate = names.iter().position(|name| *name == attempt.point.configuration);
            if let Some(candidate) = candidate.filter(|_| attempt.point.search == self.question) {
                search.launches.push(self.read(candidate, &attempt).0);
            }
        }
        if search.launches.iter().all(|launch| launch.times().is_none()) {
            search.launches.clear();
            self.troubles.clear();
        } else {
            let launches = counted(search.launches.len(), "launch");
            eprintln!("Going on from {launches}, which took {:.0} s", search.spent_s());
        }
        Ok(())
    }

    pub(super) fn run(
        &mut self,
        search: &mut Search,
        candidate: usize,
        stage: Stage,
    ) -> Result<()> {
        let variant = search.candidates[candidate];
        let earlier = search.launches.iter().filter(|launch| launch.candidate == candidate);
        let mut backends = self.job.backends_in_turn(earlier.count());
        let mut rounds = if stage == Stage::Final { FINAL_ROUNDS } else { SCREENING_ROUNDS };
        if variant.layout.ranks == 1 {
            (backends, rounds) = (vec![self.backends[0]], LONE_RANK_FACTOR * rounds);
        }
        let (mut command, launch) =
            (self.command(&variant, &backends)?, results::new_launch_name());
        command.arg(format!("--rounds={rounds}")).arg(format!("--seed={}", search.launches.len()));
        command.args((stage == Stage::Screening).then_some("--screening"));
        // One calibration a finalist is enough for forecasts.
        let is_calibrated =
            search.stages().1.iter().any(|it| it.candidate == candidate && it.times().is_some());
        command.args(is_calibrated.then_some("--calibrate=FALSE"));
        command.arg(format!("--launch={launch}")).arg("--out").arg(&self.args.out);

        let (ranks, configuration) = (variant.layout.ranks, variant.to_string());
        let point = Point { search: self.question.clone(), ranks, configuration, stage, launch };
        let attempt = Attempt::run(point, command, &self.args.out, self.limit(search))?;
        let (launch, news) = self.read(candidate, &attempt);
        search.launches.push(launch);
        let stage = if stage == Stage::Final { "final" } else { "screening" };
        eprintln!("[{:.0}/{:.0} s] {stage}: {variant}: {news}", search.spent_s(), search.budget_s);
        Ok(())
    }

    /// The command that runs the study in one configuration.
    pub(super) fn command(&self, variant: &Variant, backends: &[Backend]) -> Result<Command> {
        // The study refuses this flag under any other staging.
        let applies =
            |flag: &&String| *flag != "--force-direct" || variant.staging == Some(Staging::Direct);
        let shared = self.job.inputs.flags.iter().filter(applies).cloned();
        let job = Job::new(shared.chain(variant.flags()).collect())?;
        job.command(&self.launcher, variant.layout, backends)
    }

    /// A hang costs a fifth of the budget, unless honest launches have come near that.
    fn limit(&self, search: &Search) -> Duration {
        let timed = search.launches.iter().filter(|launch| launch.times().is_some());
        let longest_s = timed.map(|launch| launch.seconds).fold(0.0, f64::max);
        let share_s = (search.budget_s / 5.0).min(search.budget_s - search.spent_s());
        let limit_s = share_s.max(4.0 * longest_s).max(SHORTEST_LIMIT_S);
        self.args.timeout.unwrap_or(Duration::from_secs_f64(limit_s))
    }

    /// With a few words on how it went. One that ends badly may still have timed some backends.
    fn read(&mut self, candidate: usize, attempt: &Attempt<Point>) -> (Launch, String) {
        let Point { ranks, stage, launch, .. } = &attempt.point;
        let folder = self.args.out.join(format!("{ranks}ranks")).join(launch);
        let mut trouble = attempt.trouble(&self.args.out);
        let mut news = Vec::new();
        let outcome = match LaunchTimes::read(&folder, *ranks, &self.backends, self.args.products) {
            Ok(times) => {
                let best_s = times.best_s().expect("it was checked when they were read");
                news.push(terminal::seconds(best_s));
                news.extend(times.is_busy.then(|| "busy".to_owned()));
                Outcome::Timed(times, best_s)
            }
            Err(_) if attempt.status == Status::Hung => Outcome::Hung,
            Err(error) => {
                let error = Plain(format!("{error:#}"));
                trouble
                    .get_or_insert(format!("left no times ({error}); all nodes must share --out"));
                Outcome::Failed
            }
        };
        news.extend(trouble.clone());
        self.troubles.extend(trouble.map(|trouble| (candidate, trouble)));
        (Launch { candidate, stage: *stage, seconds: attempt.seconds, outcome }, news.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_is_read() {
        let json = r#"{"haloscope": "tune", "version": 1, "data": {"attempts": [{
            "search": {"flags": ["--dim=4"], "variables": [], "matrix_modified": null,
                       "products": null, "values": "1 rank of 1 thread, AUTO"},
            "ranks": 1, "configuration": "1 rank of 1 thread, AUTO", "stage": "final", "launch": "a",
            "status": "ok", "cause": null, "command": "", "seconds": 1.5, "log": "1ranks/launch-1.log"}]}}"#;
        let attempts = Journal::<Point>::from_json(json.as_bytes()).unwrap().attempts;
        assert_eq!(attempts[0].point.stage, Stage::Final);
    }
}
