//! Links the parts of one exchange that no message connects.

use std::collections::{BTreeSet, HashMap};

use super::part::Part;
use super::sets::DisjointSets;
use crate::exchange::{Exchange, Transfer};

/// Compute counts as little below this share of the longest stretch between a rank's calls.
const LITTLE_COMPUTE: f64 = 0.1;

/// Ranks that are killed save at different times, so their counts differ a little.
fn are_near(a: u64, b: u64) -> bool {
    a.abs_diff(b) <= a.max(b) / 10
}

/// A rank stores each blocking send or receive as an exchange of its own.
pub(super) fn link_blocking_calls(parts: &[Part], sets: &mut DisjointSets) {
    let is_blocking = |it: &Exchange| match it.messages[..] {
        [only] => {
            matches!(only.transfer, Transfer::Send | Transfer::Receive)
                && only.call_site == it.completed_at
        }
        _ => false,
    };
    let mut first = 0;
    for of_rank in parts.chunk_by(|a, b| std::ptr::eq(a.calls, b.calls)) {
        let all = &of_rank[0].calls.exchanges;
        for (place, own) in all.iter().enumerate().filter(|(_, own)| is_blocking(own)) {
            let Some((before, other)) =
                own.follows.and_then(|it| Some((it as usize, all.get(it as usize)?)))
            else {
                continue;
            };
            let as_frequent = all.iter().filter(|it| are_near(it.count, own.count));
            let longest_gap_s = as_frequent.map(|it| it.gap_s).fold(0.0, f64::max);
            let transfers_s = own.count as f64 * (own.least_calls_s + other.least_calls_s);
            let is_close = own.gap_s < transfers_s.max(LITTLE_COMPUTE * longest_gap_s);
            if is_close && is_blocking(other) && are_near(own.count, other.count) {
                sets.unite(first + place, first + before);
            }
        }
        first += of_rank.len();
    }
}

/// What the ranks that are already linked have in common.
struct Group {
    first_part: usize,
    ranks: BTreeSet<u32>,
    count: u64,
    /// How many other groups with the same call sites its ranks ran before it.
    turn: usize,
}

/// Links groups of different ranks that run the same call sites in the same turn, and as often.
pub(super) fn link_side_by_side(parts: &[Part], sets: &mut DisjointSets) {
    let mut by_call_sites: HashMap<BTreeSet<_>, Vec<Vec<usize>>> = HashMap::new();
    for members in sets.members() {
        let sites = members.iter().flat_map(|&part| parts[part].call_sites());
        by_call_sites.entry(sites.map(|site| site.key()).collect()).or_default().push(members);
    }
    for alike in by_call_sites.values() {
        let mut joined: Vec<Group> = Vec::new();
        for mut group in groups(parts, alike) {
            let is_beside = |other: &&mut Group| {
                other.turn == group.turn
                    && are_near(other.count, group.count)
                    && other.ranks.is_disjoint(&group.ranks)
            };
            match joined.iter_mut().find(is_beside) {
                Some(other) => {
                    sets.unite(other.first_part, group.first_part);
                    other.ranks.extend(std::mem::take(&mut group.ranks));
                }
                None => joined.push(group),
            }
        }
    }
}

fn groups(parts: &[Part], alike: &[Vec<usize>]) -> Vec<Group> {
    let group = |members: &Vec<usize>| Group {
        first_part: members[0],
        ranks: members.iter().map(|&part| parts[part].rank).collect(),
        count: members.iter().map(|&part| parts[part].exchange.count).max().unwrap_or(0),
        turn: 0,
    };
    let mut groups = Vec::from_iter(alike.iter().map(group));
    let in_order = (alike.iter().enumerate())
        .flat_map(|(group, members)| members.iter().map(move |&part| (part, group)));
    let mut turns: HashMap<u32, HashMap<usize, usize>> = HashMap::new();
    for (part, group) in BTreeSet::from_iter(in_order) {
        let of_rank = turns.entry(parts[part].rank).or_default();
        let next = of_rank.len();
        groups[group].turn = groups[group].turn.max(*of_rank.entry(group).or_insert(next));
    }
    groups
}
