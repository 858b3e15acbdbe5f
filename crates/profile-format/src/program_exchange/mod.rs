//! The exchanges that a recorded program repeats, joined from the parts that its ranks stored.
//!
//! Two ranks' parts belong to one exchange if one receives what the other sends. Groups of ranks
//! that never meet, such as the rows of a grid, belong to one if they run the same calls in the same
//! turn and as often. Blocking sends and receives belong to one if hardly any compute separates them.

mod groups;
mod joined;
mod part;
mod partners;
mod sets;

pub use joined::{PairMessage, ProgramExchange, RankPart};

use crate::mpi_calls::MpiCalls;

/// The exchanges of one launch, given each rank's number and section in the order of the ranks.
/// The one that took the most time comes first. The list is empty where nothing repeats.
pub fn join<'a>(ranks: impl IntoIterator<Item = (u32, &'a MpiCalls)>) -> Vec<ProgramExchange> {
    let parts = part::all(ranks);
    let mut sets = sets::DisjointSets::new(parts.len());
    partners::link(&parts, &mut sets);
    groups::link_blocking_calls(&parts, &mut sets);
    groups::link_side_by_side(&parts, &mut sets);
    let members = |places: Vec<usize>| Vec::from_iter(places.into_iter().map(|it| parts[it]));
    let joined = sets.members().into_iter().map(|places| ProgramExchange::of(&members(places)));
    let mut exchanges = Vec::from_iter(joined.filter(|exchange| !exchange.messages.is_empty()));
    exchanges.sort_by(|a, b| b.calls_s().total_cmp(&a.calls_s()));
    exchanges
}
