//! A replay's verdict in the terms of the program that was recorded.

use crate::display::{count, percent, seconds};
use crate::judge::{ReplayVerdict, Rewrite};
use crate::model::RecordedExchange;

/// A saving below this share of a run is not worth a rewrite.
pub(super) const NEGLIGIBLE: f64 = 0.01;

pub(super) fn sentences(recorded: &RecordedExchange, verdict: &ReplayVerdict) -> String {
    let RecordedExchange { program, count: times, run_s, .. } = recorded;
    let covered = match recorded.covered_share {
        Some(share) => format!("{} of its time in exchanges", percent(share)),
        None => format!("1 of its {}", count(recorded.exchanges, "exchange")),
    };
    let run = format!("{program}'s run of {}, by a replay that covers {covered}", seconds(*run_s));
    let most = percent(verdict.most_share);
    let mut text = match (verdict.best(), verdict.reason) {
        (Some(best), _) => rewrite(best, &run),
        (None, Some(reason)) => {
            format!("No backend can save more than {most} of {run}. There is no verdict: {reason}.")
        }
        _ if verdict.most_share < NEGLIGIBLE => {
            format!("Keep the program's calls: no backend would save more than {most} of {run}.")
        }
        _ => format!(
            "Keep the program's calls for now: it is too noisy to tell whether another backend \
             would pay, and it may save up to {most} of {run}."
        ),
    };
    let calls_share = recorded.calls_s / run_s;
    let what = match recorded.parts.len() {
        0 | 1 => "this exchange".to_owned(),
        several => format!("these {several} exchanges"),
    };
    text += &format!(
        " The program ran {what} {}, and the mean rank spent {} of the run there.",
        count(*times, "time"),
        percent(calls_share)
    );
    if recorded.was_busy {
        text += " The recording was busy: its ranks waited for their cores, so do not rely on these \
                 shares. Record it again with a core for each rank.";
    } else if calls_share - verdict.transfer_share >= NEGLIGIBLE.max(0.25 * calls_share) {
        text += &format!(
            " Only {} is transfer: the rest is chiefly waiting for late ranks, which no backend saves.",
            percent(verdict.transfer_share)
        );
    }
    if recorded.other_placement.is_some() {
        text += " The ranks were placed otherwise than the program's, so this may not hold for it.";
    }
    text
}

/// Only the bound is given. How much of a replay's gain a program gets depends on its caches and on
/// how its ranks drift apart, which a replay does not repeat.
fn rewrite(Rewrite { name, most_s, most_share, .. }: &Rewrite, run: &str) -> String {
    let (most, time) = (percent(*most_share), seconds(*most_s));
    if *most_share < NEGLIGIBLE {
        format!(
            "A rewrite would hardly pay: {name} is faster than the program's calls, but would save \
             at most {most} ({time}) of {run}."
        )
    } else {
        format!("Use {name}'s calls: they would save at most {most} ({time}) of {run}.")
    }
}
