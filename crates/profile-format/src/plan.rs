//! A matrix's halo at rank counts that were not launched.

use serde::{Deserialize, Serialize};

use crate::study::MatrixSummary;
use crate::{Document, Origin};

/// The file `rank-00000.plan.json`, which `spmv-bench plan` writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// Who wrote it.
    pub origin: Origin,
    /// The whole matrix.
    pub matrix: MatrixSummary,
    /// How many consecutive ranks share a node, if the user said.
    pub ranks_per_node: Option<u32>,
    /// One for each rank count.
    pub halos: Vec<PlannedHalo>,
}

impl Document for Plan {
    const KIND: &'static str = "plan";
    const VERSION: u32 = 1;

    fn origin(&self) -> &Origin {
        &self.origin
    }
}

/// Every message of one product at one rank count.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlannedHalo {
    /// As in a study's [`Configuration`](crate::study::Configuration).
    pub partition: String,
    /// For each rank, the entries in its rows.
    pub entries: Vec<u64>,
    /// For each rank, the sender of each message to it, and the message's length in `f64` values.
    pub receives: Vec<Vec<(u32, u32)>>,
}

/// What a [`PlannedHalo`] adds up to. All of it is for one product.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct HaloSummary {
    /// The rank count.
    pub ranks: u32,
    /// The messages of all ranks.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
    /// The bytes of the largest.
    pub largest_message_bytes: u64,
    /// How many ranks a rank receives from on average.
    pub mean_neighbours: f64,
    /// The most that any rank receives from or sends to.
    pub most_neighbours: u32,
    /// The most entries that any rank has.
    pub most_entries: u64,
    /// A rank's mean entries as a share of that.
    pub load_balance: f64,
    /// How many consecutive ranks were taken to share a node.
    pub ranks_per_node: u32,
    /// How many nodes that takes.
    pub nodes: u32,
    /// The messages between ranks of one node.
    pub on_node_messages: u64,
    /// Their bytes.
    pub on_node_bytes: u64,
}

impl PlannedHalo {
    /// The rank count.
    pub fn ranks(&self) -> u32 {
        self.entries.len() as u32
    }

    /// Each message's sender, receiver and bytes.
    pub fn messages(&self) -> impl Iterator<Item = (u32, u32, u64)> {
        (0..).zip(&self.receives).flat_map(|(to, receives)| {
            let bytes = |values| u64::from(values) * size_of::<f64>() as u64;
            receives.iter().map(move |&(from, values)| (from, to, bytes(values)))
        })
    }

    /// Whether it has ranks, and names no others. A file that was read may not.
    pub fn is_consistent(&self) -> bool {
        self.ranks() > 0
            && self.receives.len() == self.entries.len()
            && self.messages().all(|(from, ..)| from < self.ranks())
    }

    /// With this many consecutive ranks on each node. The halo must be
    /// [consistent](Self::is_consistent).
    pub fn summary(&self, ranks_per_node: u32) -> HaloSummary {
        let ranks = self.ranks();
        let ranks_per_node = ranks_per_node.clamp(1, ranks);
        let nodes = ranks.div_ceil(ranks_per_node);
        let mut sum = HaloSummary { ranks, ranks_per_node, nodes, ..HaloSummary::default() };
        let mut sent = vec![0; ranks as usize];
        for (from, to, bytes) in self.messages() {
            sent[from as usize] += 1;
            sum.messages += 1;
            sum.bytes += bytes;
            sum.largest_message_bytes = sum.largest_message_bytes.max(bytes);
            if from / ranks_per_node == to / ranks_per_node {
                sum.on_node_messages += 1;
                sum.on_node_bytes += bytes;
            }
        }
        sum.mean_neighbours = sum.messages as f64 / f64::from(ranks);
        sum.most_neighbours =
            self.receives.iter().map(Vec::len).chain(sent).fold(0, usize::max) as u32;
        sum.most_entries = self.entries.iter().copied().fold(0, u64::max);
        let mean_entries = self.entries.iter().map(|&it| it as f64).sum::<f64>() / f64::from(ranks);
        sum.load_balance =
            if sum.most_entries > 0 { mean_entries / sum.most_entries as f64 } else { 1.0 };
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_plan_adds_up() {
        let plan = Plan::from_json(include_bytes!("../tests/samples/v1.plan.json")).unwrap();
        let [halo] = &plan.halos[..] else { panic!("{plan:?}") };
        assert!(halo.is_consistent());
        let expected = HaloSummary {
            ranks: 4,
            messages: 4,
            bytes: 88,
            largest_message_bytes: 40,
            mean_neighbours: 1.0,
            most_neighbours: 3,
            most_entries: 10,
            load_balance: 0.75,
            ranks_per_node: 3,
            nodes: 2,
            on_node_messages: 3,
            on_node_bytes: 64,
        };
        assert_eq!(halo.summary(plan.ranks_per_node.unwrap()), expected);
    }
}
