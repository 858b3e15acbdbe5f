//! Whether a recorded program has an exchange that is worth a replay.

use crate::model::MpiProfile;

#[derive(Debug)]
pub(crate) enum ExchangeFinding {
    NoMessages,
    NothingRepeats,
    /// None was found, and the recording is too incomplete to say that there is none.
    Unknown,
    /// `share` is the costliest one's, and `all_share` that of all together.
    Found {
        exchanges: usize,
        place: String,
        count: u64,
        share: Option<f64>,
        all_share: Option<f64>,
        /// The most that any backend can save, if that is too little for a replay.
        small_ceiling: Option<f64>,
    },
}

pub(super) fn finding(mpi: &MpiProfile) -> ExchangeFinding {
    match mpi.exchanges.first() {
        Some(costliest) => ExchangeFinding::Found {
            exchanges: mpi.exchanges.len(),
            place: costliest.brief_place.clone(),
            count: costliest.count,
            share: costliest.share,
            all_share: mpi.exchanges.iter().map(|exchange| exchange.share).sum(),
            small_ceiling: mpi.exchange_ceiling.filter(|&share| share < super::advice::WORTHWHILE),
        },
        None if mpi.may_lack_exchanges => ExchangeFinding::Unknown,
        None if mpi.sizes.is_empty() => ExchangeFinding::NoMessages,
        None => ExchangeFinding::NothingRepeats,
    }
}
