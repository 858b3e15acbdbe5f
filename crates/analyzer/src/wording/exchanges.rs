//! A recorded program's exchanges, in words.

use super::note::Note;
use crate::display::{count, percent};
use crate::judge::ExchangeFinding;

pub(super) fn note(finding: &ExchangeFinding) -> Note {
    let none = |text| Note::new("no_exchange", text, "");
    match *finding {
        ExchangeFinding::NoMessages => none(
            "Nothing repeats: the program sends no messages apart from any collectives, so it has no \
             exchange to replay.",
        ),
        ExchangeFinding::NothingRepeats => none(
            "Nothing repeats: no set of messages ran twice, so the program has no exchange to replay.",
        ),
        ExchangeFinding::Unknown => none(
            "No repeated exchange was found, but the recording may lack some: see its warnings.",
        ),
        ExchangeFinding::Found {
            exchanges,
            ref place,
            count: times,
            share,
            all_share,
            small_ceiling,
        } => {
            let taking = |share: Option<f64>, verb| {
                share.map(|it| format!("{verb} {} of the run", percent(it))).unwrap_or_default()
            };
            let costliest =
                format!("at {place}, ran {}{}", count(times, "time"), taking(share, " and took"));
            let mut text = match exchanges {
                1 => format!("The program's one exchange, {costliest}."),
                _ => format!(
                    "The program repeats {}{}. The costliest, {costliest}.",
                    count(exchanges, "exchange"),
                    taking(all_share, ", in")
                ),
            };
            if let Some(share) = small_ceiling {
                text += &format!(" No backend can save more than {} of the run.", percent(share));
            }
            Note::new("exchange", text, "")
        }
    }
}
