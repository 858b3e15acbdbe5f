//! A replay's verdict in the terms of the program that was recorded.

use crate::display::{count, percent, seconds};
use crate::judge::{ReplayVerdict, Rewrite};
use crate::model::RecordedExchange;

/// A saving below this share of a run is not worth a rewrite.
pub(super) const NEGLIGIBLE: f64 = 0.01;

pub(super) fn sentences(recorded: &RecordedExchange, verdict: &ReplayVerdict) -> String {
    let RecordedExchange { program, count: times, run_s, .. } = recorded;
    let run = format!("{program}'s run of {}", seconds(*run_s));
    let most = percent(verdict.most_share);
    let mut text = match (verdict.best(), verdict.reason) {
        (Some(best), _) => rewrite(best, &run),
        (None, Some(reason)) => {
            format!("No verdict: {reason}. No backend can save more than {most} of {run}.")
        }
        _ if verdict.most_share < NEGLIGIBLE => {
            format!("Keep the program's calls: no backend would save more than {most} of {run}.")
        }
        _ => format!(
            "Keep the program's calls for now: it is too noisy to tell whether another backend \
             would pay, and a saving of up to {most} of {run} is not ruled out."
        ),
    };
    let calls_share = recorded.calls_s / run_s;
    text += &format!(
        " The program ran this exchange {}, and the mean rank spent {} of the run in it.",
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

fn rewrite(Rewrite { name, saving_share, most_s, most_share, .. }: &Rewrite, run: &str) -> String {
    let (about, most) = (percent(*saving_share), percent(*most_share));
    let time = seconds(*most_s);
    if *most_share < NEGLIGIBLE {
        format!(
            "A rewrite would hardly pay: {name} is faster than the program's calls, but would save \
             at most {most} ({time}) of {run}."
        )
    } else if about == most {
        format!("Use {name}'s calls: they would save at most {most} ({time}) of {run}.")
    } else {
        format!(
            "Use {name}'s calls: they would save about {about}, and at most {most} ({time}), of {run}."
        )
    }
}
