//! The bytes between each pair of ranks.

use crate::load::Launch;
use crate::model::Traffic;

/// One product's messages, from the launch that has the most ranks at hand.
pub(super) fn of(launches: &[&Launch]) -> Vec<Traffic> {
    let fullest = launches.iter().max_by_key(|launch| launch.studies.len());
    let sends = fullest.into_iter().flat_map(|launch| &launch.studies).flat_map(|study| {
        let from = study.origin.rank;
        study.share.sends.iter().map(move |send| Traffic { from, to: send.peer, bytes: send.bytes })
    });
    sends.filter(|message| message.bytes > 0).collect()
}
