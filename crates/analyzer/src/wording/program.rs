//! What a program's profile comes to, in words.

use crate::display::{count, percent, seconds};
use crate::judge::{Communication, Costliest, ProgramSummary};
use crate::model::NoShare;

pub(super) fn sentences(summary: &ProgramSummary) -> String {
    match summary {
        ProgramSummary::DiedUnsaved => {
            "The profile holds no time: the program died before its first save, or is still running."
                .to_owned()
        }
        ProgramSummary::NoRegion => "The profile holds no time: no region was recorded.".to_owned(),
        ProgramSummary::Recorded { communication, costliest: it } => {
            let share = match communication {
                Ok(communication) => share(communication),
                Err(why) => format!("No share of communication can be given: {}.", no_share(why)),
            };
            format!("{share} {}", costliest(it))
        }
    }
}

fn share(it: &Communication) -> String {
    let at_least = if it.is_lower_bound { "at least " } else { "" };
    let (share, total) = (percent(it.share), seconds(it.total_s));
    let mut text = format!("Communication takes {at_least}{share} of the mean rank's {total}");
    if let Some(time_s) = it.start_up_s {
        text += &format!(", apart from {} of start-up and shut-down", seconds(time_s));
    }
    text += ".";
    if let Some(share) = it.unmarked {
        text += &format!(" Another {} has no role, and counts as its own work.", percent(share));
    }
    if let Some(share) = it.imbalance {
        text +=
            &format!(" Waiting for the slowest rank is at least {} of the run.", percent(share));
    }
    text
}

fn costliest(costliest: &Costliest) -> String {
    match costliest {
        Costliest::Region { name, time_s, has_other_threads } => {
            let threads = if *has_other_threads { ", summed over its threads" } else { "" };
            let time = seconds(*time_s);
            format!(
                "The region with the most time of its own is {name}, at {time} a rank{threads}."
            )
        }
        Costliest::CallSite { call, place, time_s, share, function } => {
            let cost = match *share {
                Some(share) => format!("{} of the run", percent(share)),
                None => format!("{} a rank, summed over its threads", seconds(*time_s)),
            };
            let function = function.as_ref().map(|(function, share)| {
                format!(" From all its call sites, {function} takes {}.", percent(*share))
            });
            // A site inside a library has many chains of callers, and the samples show the commonest.
            let from = if place.contains(" < ") { ", mostly from" } else { " from" };
            format!(
                "The costliest call is {call}{from} {place}, at {cost}.{}",
                function.unwrap_or_default()
            )
        }
        Costliest::NoCall => "No MPI call was recorded between its start and its end.".to_owned(),
    }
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
