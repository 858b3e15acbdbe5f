//! The sentences that a result leads with: the answer, how far it reaches, and what limits it.

use paired_stats::{Reach, Verdict, baseline_format, ratio};
use profile_format::study::Status;

use super::{choice, warnings};
use crate::judge::{Answer, Distortion, Format, FormatVerdicts, ProgramSummary, Solve, Verdicts};
use crate::model::{FormatStudy, NoShare, Run};
use crate::words::{count, figure, list, percent, seconds};

pub(crate) fn run_answer(run: &Run, verdicts: &Verdicts) -> String {
    let mut sentences = Vec::new();
    match &verdicts.answer {
        Answer::Study(it) => {
            let backends = verdicts.study.backends.iter();
            let failed = list(backends.filter(|it| it.status == Status::Failed).map(|it| &it.name));
            sentences.push(choice::sentences(it, run.ranks));
            sentences.extend((!failed.is_empty()).then(|| format!("{failed} failed.")));
            sentences.extend(it.reach().map(|reach| choice::reach(reach, launches(run))));
        }
        Answer::Program(summary) => {
            let early_end = run.profile.as_ref().and_then(|it| it.flaws.early_end.as_ref());
            sentences.extend(early_end.map(warnings::early_end));
            sentences.push(program(summary));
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

fn limits(distortion: Option<Distortion>, complete: bool) -> impl Iterator<Item = String> {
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

fn program(summary: &ProgramSummary) -> String {
    let (communication, (region, time_s), has_other_threads) = match summary {
        ProgramSummary::DiedUnsaved => {
            return "The profile holds no time: the program died before its first save, or is still \
                    running."
                .to_owned();
        }
        ProgramSummary::NoRegion => {
            return "The profile holds no time: no region was recorded.".into();
        }
        ProgramSummary::Recorded { communication, longest, has_other_threads } => {
            (communication, longest, *has_other_threads)
        }
    };
    let share = match communication {
        Err(reason) => {
            format!("No share of communication can be given: {}. ", no_share(reason))
        }
        Ok(it) => {
            let at_least = if it.is_lower_bound { "at least " } else { "" };
            let start_up = it.start_up_s.map(seconds);
            let start_up =
                start_up.map(|time| format!(", apart from {time} of start-up and shut-down"));
            let (share, total) = (percent(it.share), seconds(it.total_s));
            let start_up = start_up.unwrap_or_default();
            let unmarked = it.unmarked.map(percent);
            let unmarked = unmarked
                .map(|share| format!("Another {share} has no role, and counts as its own work. "));
            let unmarked = unmarked.unwrap_or_default();
            format!(
                "Communication takes {at_least}{share} of the mean rank's {total}{start_up}. {unmarked}"
            )
        }
    };
    let threads = if has_other_threads { ", summed over its threads" } else { "" };
    let time = seconds(*time_s);
    format!(
        "{share}The region with the most time of its own is {region}, at {time} a rank{threads}."
    )
}

fn no_share(reason: &NoShare) -> String {
    match reason {
        NoShare::NotMarked => "no region is marked as communication".to_owned(),
        NoShare::SeveralThreads { threads, low, high } => format!(
            "{} communicate, and it lies between {} and {}, depending on how much they do so at \
             the same time",
            count(*threads, "thread"),
            percent(*low),
            percent(*high)
        ),
        NoShare::Awaited { region } => {
            format!("{region} is awaited as a future, and awaited time is not in the spans")
        }
        NoShare::CommunicationThread { communicating, computing } => format!(
            "the thread {communicating} communicates while the thread {computing} computes, and a \
             profile does not show how long one waits for the other"
        ),
    }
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
