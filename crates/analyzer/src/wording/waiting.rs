//! What the ranks wait for, in words.

use super::note::Note;
use crate::display::percent;
use crate::judge::WaitingFinding;
use crate::model::Lateness;

pub(super) fn note(finding: &WaitingFinding) -> Note {
    match *finding {
        WaitingFinding::Late { ref name, share, lateness, rank } => {
            let (kind, how) = match lateness {
                Lateness::Sender => ("late_neighbour", "as a late sender"),
                Lateness::Receiver => {
                    ("late_neighbour", "as a late receiver, which has not yet taken its message")
                }
                Lateness::Collective => ("late_at_collective", "as the last to enter a collective"),
            };
            let text = format!(
                "{name}: {} of the waiting is for a rank that has not arrived, chiefly {how}. \
                 Rank {rank} is waited for longest.",
                percent(share)
            );
            let advice = "That is imbalance, which no faster network removes: balance the work, and bind the ranks.";
            Note::new(kind, text, advice)
        }
        WaitingFinding::Transfer { ref name, share, is_study } => {
            let text = format!(
                "{name}: {} of the waiting comes after the last rank has arrived, so it is transfer.",
                percent(share)
            );
            let advice = if is_study {
                "A smaller halo or a faster backend shortens it."
            } else {
                "Balancing the work will not shorten that part. Send less, or less often."
            };
            Note::new("transfer", text, advice)
        }
    }
}
