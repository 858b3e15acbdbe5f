//! Warnings in words, each with its remedy.

use profile_format::study::BASELINE;

use super::note::Note;
use crate::display::{bytes, change, count, list, named_ranks, percent, seconds};
use crate::judge::Warning;
use crate::model::{BusyLaunch, EarlyEnd, Margins, UnmatchedPatterns};

impl From<&Warning> for Note {
    fn from(warning: &Warning) -> Self {
        match *warning {
            Warning::OutsideMpi(Margins { before_s, after_s }) => {
                let ends = [(before_s, "before MPI_Init"), (after_s, "after MPI_Finalize")];
                let long = ends.iter().filter(|(time_s, _)| *time_s >= 0.1);
                let times = Vec::from_iter(
                    long.map(|(time_s, when)| format!("{} {when}", seconds(*time_s))),
                );
                Self::new(
                    "outside_mpi",
                    format!(
                        "The mean rank also ran for {}, which is in none of these figures.",
                        list(&times)
                    ),
                    "To see that time too, put haloscope_begin and haloscope_end around it.",
                )
            }
            Warning::Emulated => Self::new(
                "emulated",
                "The GPU was emulated: the run shows that the code is right, and nothing about speed.",
                "Repeat it on a real GPU.",
            ),
            Warning::Busy { launch: BusyLaunch { ref launch, ref ranks, share }, is_set_aside } => {
                let (ranks, share) = (named_ranks(ranks), percent(share));
                let text = format!(
                    "The cores were busy: in the launch {launch}, {ranks} waited for a core for up \
                     to {share} of the time."
                );
                let advice = if is_set_aside {
                    "The times and verdicts come from the launches that had their cores."
                } else {
                    "Repeat it where nothing else runs on those cores, as in an exclusive job."
                };
                Self::new("busy", text, advice)
            }
            Warning::Oversubscribed { ref hosts } => Self::new(
                "oversubscribed",
                format!(
                    "The run was oversubscribed: more threads than CPUs on {}, so its times \
                     include waiting for a CPU.",
                    list(hosts)
                ),
                "Use fewer ranks a node, or fewer `--threads`.",
            ),
            Warning::Unbound { ref ranks } => Self::new(
                "unbound",
                format!(
                    "Unbound ranks may move between cores, which adds noise: {}.",
                    named_ranks(ranks)
                ),
                "Pass `--bind auto`, or bind them in the launcher.",
            ),
            Warning::SharedCores { ref ranks } => Self::new(
                "shared_cores",
                format!("The cores of {} overlap.", named_ranks(ranks)),
                "Give each rank its own with `--bind auto` or `--cpu-map`.",
            ),
            Warning::SharedGpu { ref ranks } => Self::new(
                "shared_gpu",
                format!(
                    "A GPU is shared among {}, whose kernels wait for each other.",
                    named_ranks(ranks)
                ),
                "Run one rank a GPU, or assign them with `--gpu-map`.",
            ),
            Warning::InCache { used_bytes, cache_bytes } => Self::new(
                "in_cache",
                format!(
                    "The matrix fits in cache ({} of {}), so products are faster than from memory.",
                    bytes(used_bytes),
                    bytes(cache_bytes)
                ),
                "Use a matrix as large as your solver's.",
            ),
            Warning::DebugBuild => Self::new(
                "debug_build",
                "This was a debug build, whose times mean little.",
                "Build with `--release`.",
            ),
            Warning::MatrixFiles(ref doubts) => {
                Self::new("matrix_files", format!("Check the matrix: {}.", doubts.join("; ")), "")
            }
            Warning::OneNode => Self::new(
                "one_node",
                "All ranks shared one node, so this result says nothing of a network.",
                "Repeat it across nodes before choosing for a cluster.",
            ),
            Warning::UnlikeLaunches => Self::new(
                "unlike_launches",
                "The launches of this run used different MPI libraries or builds, and are judged \
                 together.",
                "Keep them in two folders, and compare those with `analyzer diff`.",
            ),
            Warning::UnlikeWork => Self::new(
                "unlike_launches",
                "The launches of this program used different MPI calls or sent different amounts, \
                 and their times are averaged.",
                "Give each input or version a `TRACE_DIR` of its own, and compare those with \
                 `analyzer diff`.",
            ),
            Warning::OtherPlacement(ref difference) => {
                Self::new("other_placement", format!("In the replay, {difference}."), "")
            }
            Warning::OtherLibrary { ref recorded } => Self::new(
                "other_library",
                format!(
                    "The program was recorded on {recorded}, and the replay ran on another MPI."
                ),
                "Build `spmv-bench` with the program's MPI: a verdict holds for one library.",
            ),
            Warning::ControlFailed => Self::new(
                "control",
                format!(
                    "The control failed: {BASELINE} was measurably different from itself, so small \
                     differences mean nothing."
                ),
                "Repeat the launch on a quieter machine.",
            ),
            Warning::Unverified { ref backends } => Self::new(
                "unverified",
                format!(
                    "The products of {} were never checked, so none of them is recommended.",
                    list(backends)
                ),
                "Let the study run to its end.",
            ),
            Warning::Drift { ref backend, medians, pairs } => Self::new(
                "drift",
                format!(
                    "{backend} is at {} against {BASELINE} by the two medians, and at {} round by \
                     round. They disagree because the machine's speed varied from round to round.",
                    change(medians),
                    change(pairs)
                ),
                "Go by the rounds, as the verdicts do: each compares the two at the same moment.",
            ),
            Warning::Printout => Self::new(
                "printout",
                "A run.out has one sample a backend, with no control and no check of the product.",
                "Run `spmv-bench` with the same flags and `--out` for verdicts with intervals.",
            ),
            Warning::FilteredCommunication { ref regions } => Self::new(
                "filtered_communication",
                format!(
                    "The filter left out {}. That moved communication time into its callers, where \
                     it counts as own work unless they communicate too.",
                    list(regions)
                ),
                "Include these regions to see the true share of communication.",
            ),
            Warning::UnmatchedPatterns(ref unmatched) => unmatched_patterns(unmatched),
            Warning::Stored(ref stored) => {
                let kind = if stored.cause.is_loss() { "losses" } else { "recording" };
                // Its sentences end in their own remedy.
                Self { cause: Some(stored.cause.kind()), ..Self::new(kind, stored.to_string(), "") }
            }
            Warning::UnexplainedLosses { visits, events, writes } => losses(visits, events, writes),
            Warning::EndedEarly(ref end) => Self::new(
                "ended_early",
                early_end(end) + " The ranks cannot be compared, so none is called the slowest.",
                "Look in the job's output for why it ended.",
            ),
        }
    }
}

pub(super) fn early_end(EarlyEnd { ranks, after_s, ending, longest_s }: &EarlyEnd) -> String {
    let (ranks, after, longest) = (named_ranks(ranks), seconds(*after_s), seconds(*longest_s));
    let how = ending.as_ref().map(|ending| format!(": {ending}")).unwrap_or_default();
    format!("R{} ended early, after {after} of the {longest} that others ran{how}.", &ranks[1..])
}

fn unmatched_patterns(unmatched: &UnmatchedPatterns) -> Note {
    let such_as = if unmatched.count > unmatched.patterns.len() { ", such as" } else { ":" };
    let text = format!(
        "In the filter {}, {} matched no region{such_as} {}.",
        unmatched.filter,
        count(unmatched.count, "pattern"),
        list(&unmatched.patterns)
    );
    let hooks = if unmatched.lacks_hooks { profile_format::warning::NO_HOOKS } else { "" };
    Note::new("unmatched_patterns", text + hooks, "Check them with `analyzer filter explain`.")
}

fn losses(visits: u64, events: u64, writes: u64) -> Note {
    let kinds = [
        (visits, "visit", "(their time stays with the caller)"),
        (events, "timeline event", "(waits on those ranks are not split)"),
        (writes, "write", "to disk"),
    ];
    let lost = kinds.into_iter().filter(|&(lost, ..)| lost > 0);
    let lost = list(lost.map(|(lost, noun, effect)| format!("{} {effect}", count(lost, noun))));
    let text = format!("The recording lost {lost}, and its files do not say why.");
    Note::new("losses", text, "Record it again with this release, which stores the cause.")
}
