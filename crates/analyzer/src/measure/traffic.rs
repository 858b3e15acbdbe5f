//! The bytes between each pair of ranks.

use crate::load::Launch;
use crate::model::Traffic;
use result_reader::latest_recording;

/// One product's messages, from the launch that has the most ranks at hand.
pub(super) fn of_study(launches: &[&Launch]) -> Vec<Traffic> {
    let fullest = launches.iter().max_by_key(|launch| launch.studies.len());
    by_pair(fullest.into_iter().flat_map(|launch| &launch.studies).flat_map(|study| {
        let from = study.origin.rank;
        let sends = study.share.sends.iter();
        sends.map(move |send| Traffic { from, to: send.peer, bytes: send.bytes, messages: 1 })
    }))
}

/// All transfers of one launch.
pub(super) fn of_program(launches: &[&Launch]) -> Vec<Traffic> {
    let ranks = latest_recording(launches.iter().copied()).into_iter().flat_map(Launch::mpi_calls);
    let transfers = ranks.flat_map(|(rank, calls)| calls.traffic(rank));
    by_pair(transfers.map(|(from, to, it)| Traffic {
        from,
        to,
        bytes: it.bytes,
        messages: it.messages,
    }))
}

/// It works in place, since there can be millions.
fn by_pair(transfers: impl Iterator<Item = Traffic>) -> Vec<Traffic> {
    let mut pairs = Vec::from_iter(transfers);
    pairs.sort_unstable_by_key(|pair| (pair.from, pair.to));
    pairs.dedup_by(|next, sum| {
        let is_same = (next.from, next.to) == (sum.from, sum.to);
        if is_same {
            sum.bytes = sum.bytes.saturating_add(next.bytes);
            sum.messages = sum.messages.saturating_add(next.messages);
        }
        is_same
    });
    pairs.retain(|pair| pair.bytes > 0);
    pairs
}
