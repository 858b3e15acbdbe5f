//! The sentences that a result leads with: the answer, how far it reaches, and what limits it.

use paired_stats::{Reach, Verdict, baseline_format, ratio};
use profile_format::study::Status;

use super::{choice, program, replay, warnings};
use crate::display::{count, figure, list, seconds};
use crate::judge::{Answer, Distortion, Format, FormatVerdicts, Solve, Verdicts};
use crate::model::{FormatStudy, Run};

pub(crate) fn run_answer(run: &Run, verdicts: &Verdicts) -> String {
    let mut sentences = Vec::new();
    let backends = verdicts.study.backends.iter();
    let failed = list(backends.filter(|it| it.status == Status::Failed).map(|it| &it.name));
    let failed = (!failed.is_empty()).then(|| format!("{failed} failed."));
    match &verdicts.answer {
        Answer::Study(it) => {
            sentences.push(choice::sentences(it, run.ranks));
            sentences.extend(failed);
            sentences.extend(it.reach().map(|reach| choice::reach(reach, launches(run))));
        }
        Answer::Replay(it) => {
            sentences.extend(run.replay().map(|recorded| replay::sentences(recorded, it)));
            sentences.extend(failed);
            sentences.extend(it.reach.map(|reach| choice::reach(reach, launches(run))));
        }
        Answer::Program(summary) => {
            let early_end = run.profile.as_ref().and_then(|it| it.flaws.early_end.as_ref());
            sentences.extend(early_end.map(warnings::early_end));
            sentences.extend(super::parts::largest(&verdicts.parts));
            sentences.push(program::sentences(summary));
            let has_losses = run.profile.as_ref().is_some_and(|it| it.flaws.has_losses());
            sentences.extend(
                has_losses.then(|| {
                    "The recording misses part of the run, and the warnings say why.".into()
                }),
            );
        }
    }
    sentences.extend(limits(verdicts.distortion(), run.complete));
    sentences.join(" ")
}

fn launches(run: &Run) -> usize {
    run.study.as_ref().map_or(0, |study| study.timings.launches.len())
}

/// The answer for one of a study's solves, and the sentences that say how far it reaches.
pub(crate) fn solve_answer(run: &Run, verdicts: &Verdicts, solve: &Solve) -> (String, String) {
    let reach = solve.reach.map(|reach| choice::reach(reach, launches(run)));
    let qualifiers = choice::solve_qualifiers(solve).chain(reach);
    let qualifiers = Vec::from_iter(qualifiers.chain(limits(verdicts.distortion(), run.complete)));
    (choice::solve(solve), qualifiers.join(" "))
}

impl Distortion {
    pub(crate) fn adjective(self) -> &'static str {
        match self {
            Self::Emulated => "emulated",
            Self::Busy => "busy",
            Self::Oversubscribed => "oversubscribed",
        }
    }
}

pub(super) fn limits(
    distortion: Option<Distortion>,
    complete: bool,
) -> impl Iterator<Item = String> {
    let distortion = distortion.map(|distortion| match distortion {
        Distortion::Emulated => "The GPU was emulated, so these times say nothing of a real one.",
        Distortion::Busy => "The cores were busy with other processes, so do not rely on these times.",
        Distortion::Oversubscribed => {
            "The run was oversubscribed, so these times say little of ranks with cores of their own."
        }
    });
    let incomplete = (!complete).then_some("The results are incomplete.");
    distortion.into_iter().chain(incomplete).map(str::to_owned)
}

pub(crate) fn format_answer(study: &FormatStudy, verdicts: &FormatVerdicts) -> String {
    let fastest = verdicts.fastest();
    let answer = fastest.map(|(best, time_s)| fastest_format(best, time_s, &verdicts.formats));
    let reach = fastest.map(|_| choice::reach(Reach::OneLaunch, 1));
    let answer = answer.unwrap_or("No format could be timed.".to_owned());
    let limits = limits(verdicts.distortion(), study.complete);
    Vec::from_iter([answer].into_iter().chain(reach).chain(limits)).join(" ")
}

fn fastest_format(best: &Format, best_s: f64, formats: &[Format]) -> String {
    let (name, baseline) = (&best.name, baseline_format(&best.device));
    let fastest = format!("{name} is the fastest format, at {} a product", seconds(best_s));
    let other = formats.iter().find(|format| format.name == baseline && format.name != *name);
    let Some(speedup) = other.and_then(|other| ratio(other.product_s?, best_s)).map(figure) else {
        return fastest + ".";
    };
    match (best.break_even.verdict, best.break_even.n) {
        (Verdict::After, Some(n @ 1..)) => format!(
            "{fastest}: {speedup} times as fast as {baseline}. Its conversion pays off after about {}.",
            count(n, "product")
        ),
        (Verdict::After | Verdict::Always, _) => format!(
            "{fastest}: {speedup} times as fast as {baseline}, and ahead from the first product."
        ),
        _ => format!("{fastest}, but its lead over {baseline} is unresolved."),
    }
}
