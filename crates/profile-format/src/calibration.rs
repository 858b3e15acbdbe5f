//! What a study measures besides its rounds, so that other rank counts can be forecast.

use serde::{Deserialize, Serialize};

/// Rank 0 keeps this for its whole launch. Each time is a median of the slowest rank's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    /// The physical cores of rank 0's node.
    pub node_cores: u32,
    /// Products without their exchange, on ever smaller parts of all ranks' rows at once: the most
    /// entries that any rank had, and the seconds.
    pub compute: Vec<(u64, f64)>,
    /// One for each usable backend and each route that the launch had.
    pub messages: Vec<MessageCosts>,
}

/// What a backend's exchanges cost on one route, packing and any staging included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MessageCosts {
    /// As in `--backends`.
    pub backend: String,
    /// Who exchanged with whom.
    pub route: Route,
    /// Pairs of ranks exchange one message each way: its bytes, ascending, and the seconds.
    pub by_size: Vec<(u64, f64)>,
    /// How many of those pairs shared a node's link.
    pub pairs_per_link: u32,
    /// One rank exchanges the smallest message with several: how many, and the seconds.
    pub by_neighbours: Option<(u32, f64)>,
}

/// Where two ranks are that exchange messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    /// On one node.
    #[default]
    WithinNode,
    /// On two nodes, whose other ranks are idle.
    BetweenNodes,
    /// On two nodes, whose other ranks do the same.
    SharedLink,
    /// A route that a later release has added.
    #[serde(other)]
    Unknown,
}
