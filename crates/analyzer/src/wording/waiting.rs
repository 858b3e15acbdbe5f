//! What the ranks wait for, in words.

use super::note::Note;
use crate::judge::WaitingFinding;
use crate::words::percent;

pub(super) fn note(finding: &WaitingFinding) -> Note {
    match finding {
        WaitingFinding::LateSender { name, share, rank } => Note::new(
            "late_neighbour",
            format!(
                "{name}: {} of the waiting is for a late sender, most of all rank {rank}.",
                percent(*share)
            ),
            "A faster transport will not remove that: balance the work, and bind the ranks.",
        ),
        WaitingFinding::Transfer { name, share } => Note::new(
            "transfer",
            format!(
                "{name}: {} of the waiting comes after every neighbour has sent, so it is transfer.",
                percent(*share)
            ),
            "A smaller halo or a faster backend shortens it.",
        ),
    }
}
