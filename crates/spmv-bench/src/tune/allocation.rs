//! The nodes and cores that a search may use, and the ways to divide them into ranks and threads.

use std::collections::BTreeSet;
use std::{env, fs, iter};

use job_env::limits;

use crate::flags::without_repeats;
use crate::launcher::RankLayout;
use crate::placement;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Allocation {
    /// Those that the launcher can reach. With one, it is left to place the ranks.
    nodes: u32,
    node_cores: u32,
    /// The most to use over all nodes.
    pub(super) cores: u32,
}

impl Allocation {
    /// The job's or this host's, unless the user gives `nodes`, and cut to `cores`.
    pub(super) fn find(cores: Option<u32>, nodes: Option<u32>) -> Self {
        let (own_cores, cpus_a_core) = placement::own_cores();
        let slurm = env::var("SLURM_JOB_CPUS_PER_NODE").ok().and_then(|it| slurm_cpus(&it));
        let quota = limits::cpu_quota().map_or(u32::MAX, |cpus| cpus as u32);
        // The shell of `salloc` runs on a host that is not the job's.
        let found = slurm.map_or(own_cores.min(quota), |(_, cpus)| cpus / cpus_a_core).max(1);
        let node_cores = cores.zip(nodes).map_or(found, |(cores, nodes)| cores.div_ceil(nodes));
        let nodes = nodes.or(slurm.map(|(nodes, _)| nodes)).or_else(pbs_nodes).unwrap_or(1);
        let all = nodes.saturating_mul(node_cores);
        if let Some(asked) = cores.filter(|&asked| asked > all) {
            eprintln!(
                "warning: --cores {asked} is cut to the {all} that were found; where the launcher \
                 reaches other nodes, give their number with --nodes"
            );
        }
        Self { nodes, node_cores, cores: cores.unwrap_or(all).min(all) }
    }

    /// Ranks and threads, with one rank a core first. Empty lists leave the choice to us.
    pub(super) fn layouts(self, ranks: &[u32], threads: &[u32]) -> Vec<(RankLayout, u32)> {
        let node_cores = self.node_cores.min(self.cores);
        let whole_nodes = self.cores / node_cores;
        let usable = |threads: u32| whole_nodes * (node_cores / threads);
        let mut counts = Vec::new();
        match (ranks, threads) {
            ([], []) => {
                let divisors = (1..=node_cores).filter(|&it| node_cores.is_multiple_of(it));
                counts.extend(divisors.map(|threads| (usable(threads), threads)));
                // A small matrix may be faster on fewer nodes, or on part of one.
                for nodes in halvings(whole_nodes) {
                    counts.extend([(nodes * node_cores, 1), (nodes, node_cores)]);
                }
                counts.extend(halvings(node_cores).flat_map(|cores| [(cores, 1), (1, cores)]));
            }
            ([], _) => {
                for &threads in threads {
                    counts.extend(halvings(usable(threads)).map(|ranks| (ranks, threads)));
                }
            }
            (_, []) => {
                for &ranks in ranks {
                    let most = node_cores / ranks.div_ceil(whole_nodes);
                    counts.extend(iter::once(1).chain(halvings(most)).map(|it| (ranks, it)));
                }
            }
            _ => counts.extend(ranks.iter().flat_map(|&it| iter::repeat(it).zip(threads.to_vec()))),
        }
        let layout = |(ranks, threads): (u32, u32)| {
            let fits = u64::from(ranks) * u64::from(threads) <= u64::from(self.cores);
            let room = self.node_cores / threads;
            Some((self.packed(ranks, room).filter(|_| fits)?, threads))
        };
        without_repeats(counts).into_iter().filter_map(layout).collect()
    }

    /// Likewise on GPUs, where each rank has one of a node's `gpus`, and one thread.
    pub(super) fn gpu_layouts(self, ranks: &[u32], gpus: u32) -> Vec<RankLayout> {
        let room = gpus.min(self.node_cores);
        let all = Vec::from_iter(halvings((self.nodes * room).min(self.cores)));
        let ranks = if ranks.is_empty() { &all } else { ranks };
        // The host that the search runs on may have fewer GPUs than those that the user means.
        let layout =
            |&ranks: &u32| self.packed(ranks, room).or(self.packed(ranks, self.node_cores));
        ranks.iter().filter(|&&ranks| ranks <= self.cores).filter_map(layout).collect()
    }

    /// Evenly on as few nodes as will do, if each has `room` for this many.
    fn packed(self, ranks: u32, room: u32) -> Option<RankLayout> {
        let nodes = (room > 0).then(|| ranks.div_ceil(room)).filter(|&it| it <= self.nodes)?;
        Some(RankLayout { ranks, per_node: (self.nodes > 1).then(|| ranks.div_ceil(nodes)) })
    }
}

/// `count`, half of it, and so on down to 1.
fn halvings(count: u32) -> impl Iterator<Item = u32> {
    iter::successors(Some(count), |count| Some(count / 2)).take_while(|&count| count > 0)
}

/// The nodes and the fewest CPUs of any, from a list such as `72(x2),36`.
fn slurm_cpus(list: &str) -> Option<(u32, u32)> {
    list.split(',').try_fold((0_u32, u32::MAX), |(nodes, fewest), entry| {
        let (cpus, repeats) = entry.trim_end_matches(')').split_once("(x").unwrap_or((entry, "1"));
        Some((nodes.checked_add(repeats.parse().ok()?)?, fewest.min(cpus.parse().ok()?)))
    })
}

/// The node file names a host once for each of its ranks.
fn pbs_nodes() -> Option<u32> {
    let hosts = fs::read_to_string(env::var_os("PBS_NODEFILE")?).ok()?;
    Some(BTreeSet::from_iter(hosts.split_whitespace()).len() as u32).filter(|&nodes| nodes > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layouts(nodes: u32, node_cores: u32, cores: u32, ranks: &[u32], threads: &[u32]) -> String {
        let brief = |(layout, threads): (RankLayout, u32)| match layout.per_node {
            Some(per_node) => format!("{}x{threads}/{per_node}", layout.ranks),
            None => format!("{}x{threads}", layout.ranks),
        };
        let all = Allocation { nodes, node_cores, cores }.layouts(ranks, threads);
        Vec::from_iter(all.into_iter().map(brief)).join(" ")
    }

    #[test]
    fn cores_are_divided_in_every_even_way_and_then_halved() {
        assert_eq!(layouts(1, 2, 2, &[], &[]), "2x1 1x2 1x1");
        assert_eq!(layouts(1, 64, 6, &[], &[]), "6x1 3x2 2x3 1x6 3x1 1x3 1x1");
        assert_eq!(layouts(4, 4, 8, &[], &[]), "8x1/4 4x2/2 2x4/1 4x1/4 1x4/1 2x1/2 1x2/1 1x1/1");
    }

    #[test]
    fn listed_counts_are_kept_where_they_fit() {
        assert_eq!(layouts(2, 8, 16, &[4], &[]), "4x1/4 4x4/2 4x2/4");
        assert_eq!(layouts(2, 8, 16, &[], &[3, 9]), "4x3/2 2x3/2 1x3/1");
        assert_eq!(layouts(2, 8, 16, &[5, 10], &[1, 3]), "5x1/5 10x1/5");
        assert_eq!(layouts(1, 2, 2, &[3], &[]), "");
    }

    #[test]
    fn slurms_list_of_cpus_is_read() {
        assert_eq!(["72(x2),36", "8", "x"].map(slurm_cpus), [Some((3, 36)), Some((1, 8)), None]);
    }
}
