//! A made-up cluster and matrix, whose true times are known at every rank count.

use std::fs;
use std::path::{Path, PathBuf};

use profile_format::Document;
use profile_format::calibration::{Calibration, MessageCosts, Route};
use profile_format::plan::{self, PlannedHalo};
use profile_format::study::{Message, Study};

use crate::made_up::Plan;

const ENTRIES: u64 = 2_400_000;
pub(crate) const NODE_CORES: u32 = 8;
/// A real exchange packs scattered values, and so takes this many times what its messages do.
const PACKING: f64 = 1.3;

/// A backend's name, and between nodes its latency and its seconds for a byte. MPI_PUT is the
/// better one for messages above 20 kB.
const BACKENDS: [(&str, f64, f64); 2] = [("P2P", 2e-6, 2e-9), ("MPI_PUT", 42e-6, 1e-9)];
/// What a rank pays for each message, besides its bytes.
const MESSAGE_S: f64 = 1e-6;

/// Below 100,000 entries a block fits in the cache.
pub(crate) fn compute_s(entries: u64) -> f64 {
    entries as f64 * if entries < 100_000 { 0.4e-9 } else { 1e-9 }
}

fn setup_s(backend: &str, ranks: u32) -> f64 {
    if backend == "P2P" { 50e-6 } else { 1e-3 * f64::from(ranks).sqrt() }
}

/// Ranks form a chain, whose links get thinner as there are more, up to 16,384.
fn values(ranks: u32) -> u32 {
    (40_000.0 / f64::from(ranks.min(16_384)).sqrt()) as u32
}

fn neighbours(rank: u32, ranks: u32) -> impl Iterator<Item = u32> {
    rank.checked_sub(1).into_iter().chain([rank + 1]).filter(move |&peer| peer < ranks)
}

/// For a rank to exchange this many messages. Within a node it takes a tenth.
fn messages_s(backend: &str, crosses_nodes: bool, messages: u32, bytes: u64) -> f64 {
    let (_, latency_s, byte_s) = BACKENDS.iter().find(|it| it.0 == backend).unwrap();
    let between_s = latency_s + f64::from(messages) * (MESSAGE_S + bytes as f64 * byte_s);
    if crosses_nodes { between_s } else { between_s / 10.0 }
}

/// A launch with one rank on each node, or with all on one.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) ranks: u32,
    pub(crate) crosses_nodes: bool,
}

impl Size {
    pub(crate) fn nodes(ranks: u32) -> Self {
        Self { ranks, crosses_nodes: true }
    }

    pub(crate) fn one_node(ranks: u32) -> Self {
        Self { ranks, crosses_nodes: false }
    }

    pub(crate) fn entries(self) -> u64 {
        ENTRIES / u64::from(self.ranks)
    }

    pub(crate) fn message_s(self, backend: &str) -> f64 {
        messages_s(backend, self.crosses_nodes, 1, 8 * u64::from(values(self.ranks)))
    }

    pub(crate) fn exchange_s(self, backend: &str) -> f64 {
        let (messages, bytes) = ((self.ranks - 1).min(2), 8 * u64::from(values(self.ranks)));
        PACKING * messages_s(backend, self.crosses_nodes, messages, bytes)
    }

    /// Overlap hides half of the shorter part.
    pub(crate) fn product_s(self, backend: &str) -> f64 {
        let (compute_s, exchange_s) = (compute_s(self.entries()), self.exchange_s(backend));
        compute_s + exchange_s - 0.5 * compute_s.min(exchange_s)
    }

    pub(crate) fn break_even(self) -> f64 {
        let extra_s = setup_s("MPI_PUT", self.ranks) - setup_s("P2P", self.ranks);
        extra_s / (self.product_s("P2P") - self.product_s("MPI_PUT"))
    }

    pub(crate) fn run(self, results: &Path) {
        self.run_with(results, |_| {});
    }

    pub(crate) fn run_with(self, results: &Path, edit: impl Fn(&mut Study)) {
        let (ranks, compute_s) = (self.ranks, compute_s(self.entries()));
        let backend = |(name, ..): (&'static str, f64, f64)| {
            (name, setup_s(name, ranks), self.product_s(name) - compute_s)
        };
        let (launch, backends) = (format!("{}", self.crosses_nodes), BACKENDS.map(backend).into());
        let folder = Plan { launch, ranks, compute_s, backends, ..Plan::default() }.save(results);
        for rank in 0..ranks {
            let path = folder.join(format!("rank-{rank:05}.study.json"));
            let mut file = Study::load(&path).unwrap();
            let Study { origin, share, rounds, schedule, .. } = &mut file;
            origin.host = format!("node{}", if self.crosses_nodes { rank } else { 0 });
            let message = |peer| Message { peer, bytes: 8 * u64::from(values(ranks)) };
            share.entries = self.entries();
            share.sends = neighbours(rank, ranks).map(message).collect();
            for trial in rounds.iter_mut().flat_map(|round| &mut round.trials) {
                trial.exchanges_s =
                    f64::from(schedule.block_exchanges) * self.exchange_s(&trial.backend);
            }
            file.conditions.calibration = (rank == 0).then(|| self.calibration());
            edit(&mut file);
            file.save(&folder).unwrap();
        }
    }

    fn calibration(self) -> Calibration {
        let costs = |(backend, ..): (&str, f64, f64)| {
            let time = |messages, bytes| messages_s(backend, self.crosses_nodes, messages, bytes);
            MessageCosts {
                backend: backend.to_owned(),
                route: if self.crosses_nodes { Route::BetweenNodes } else { Route::WithinNode },
                by_size: [8, 3000, 50_000, 200_000].map(|bytes| (bytes, time(1, bytes))).into(),
                pairs_per_link: self.crosses_nodes.into(),
                by_neighbours: (self.ranks > 2).then(|| (self.ranks - 1, time(self.ranks - 1, 8))),
            }
        };
        let halves = (1..12).map(|halvings| self.entries() >> halvings);
        Calibration {
            node_cores: NODE_CORES,
            compute: halves.map(|entries| (entries, compute_s(entries))).collect(),
            messages: BACKENDS.map(costs).into(),
        }
    }
}

/// Saves a plan for these rank counts, and returns its path.
pub(crate) fn plan(results: &Path, counts: &[u32], ranks_per_node: Option<u32>) -> PathBuf {
    let halo = |&ranks: &u32| {
        let receives = |rank| neighbours(rank, ranks).map(|peer| (peer, values(ranks))).collect();
        PlannedHalo {
            partition: "block".to_owned(),
            entries: vec![Size::nodes(ranks).entries(); ranks as usize],
            receives: (0..ranks).map(receives).collect(),
        }
    };
    let mut plan = plan::Plan::default();
    (plan.matrix.name, plan.matrix.checksum) = ("stencil7:64".to_owned(), "c0ffee".to_owned());
    (plan.ranks_per_node, plan.halos) = (ranks_per_node, counts.iter().map(halo).collect());
    let folder = results.join(format!("plans/{}", counts[0]));
    fs::create_dir_all(&folder).unwrap();
    plan.save(&folder).unwrap()
}
