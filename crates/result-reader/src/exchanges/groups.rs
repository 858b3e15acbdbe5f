//! Which ranks' rounds belong to one exchange.
//!
//! Two rounds belong together if one received the very message that the other sent. Groups that
//! never meet in this way, such as the rows of a grid, belong together if they send from the same
//! call site and have no rank in common.

use std::collections::BTreeMap;

use profile_format::exchange::Transfer;
use rustc_hash::FxHashMap;

use super::Part;

/// The rounds of each exchange, by rank. Two counts are about equal if the lesser is at least
/// `least_ratio` of the greater.
pub(super) fn of<'a>(parts: &[Part<'a>], least_ratio: f64) -> Vec<Vec<Part<'a>>> {
    let mut groups = Groups::new(parts, least_ratio);
    for (sender, receiver) in meetings(parts) {
        groups.merge_if_alike(sender, receiver);
    }
    for (sender, receiver) in meetings_by_size(parts, &groups) {
        groups.merge_if_alike(sender, receiver);
    }
    groups.merge_side_by_side();
    let mut members = Vec::from_iter(groups.all.into_iter().map(|group| group.members));
    members.retain(|members| !members.is_empty());
    members.iter_mut().for_each(|members| members.sort_unstable());
    members.iter().map(|members| members.iter().map(|&place| parts[place]).collect()).collect()
}

/// Each pair of a round that sent a message and the round that received it, the likeliest first.
/// After a blocking send, a round may receive a message of the next exchange. The turns then differ.
fn meetings(parts: &[Part]) -> Vec<(usize, usize)> {
    let mut senders = FxHashMap::default();
    for (place, part) in parts.iter().enumerate() {
        for message in part.transfers().filter(|it| it.transfer == Transfer::Send) {
            senders.insert((part.rank, message.peer, message.ordinal), place);
        }
    }
    let mut pairs = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        for message in part.round.messages.iter().filter(|it| it.transfer == Transfer::Receive) {
            if let Some(&sender) = senders.get(&(message.peer, part.rank, message.ordinal)) {
                pairs.push((sender, place));
            }
        }
    }
    pairs.sort_by_key(|&(a, b)| parts[a].turn.abs_diff(parts[b].turn));
    pairs
}

/// A round's first repetition may have met one that was unlike the sender's others, as at the end of
/// a set-up. Where its group has nothing from that sender, it is paired with those of the same size
/// and call site.
fn meetings_by_size(parts: &[Part], groups: &Groups) -> Vec<(usize, usize)> {
    let mut unmet: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (place, part) in parts.iter().enumerate() {
        for message in part.round.messages.iter().filter(|it| it.transfer == Transfer::Receive) {
            if groups.sends.get(&(groups.group_of[place], message.peer)) != Some(&true) {
                unmet
                    .entry((message.peer, part.rank, message.least_bytes))
                    .or_default()
                    .push(place);
            }
        }
    }
    let mut pairs = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        for message in part.transfers().filter(|it| it.transfer == Transfer::Send) {
            let receivers = unmet.get(&(part.rank, message.peer, message.least_bytes));
            for &receiver in receivers.into_iter().flatten() {
                if parts[receiver]
                    .first_site()
                    .is_none_or(|it| Some(it.key()) == part.first_site().map(|it| it.key()))
                {
                    pairs.push((place, receiver));
                }
            }
        }
    }
    pairs.sort_by_key(|&(a, b)| {
        (parts[a].round.count.abs_diff(parts[b].round.count), parts[a].turn.abs_diff(parts[b].turn))
    });
    pairs
}

#[derive(Default)]
struct Group {
    members: Vec<usize>,
    /// The least and the greatest count of its sending rounds.
    counts: Option<(u64, u64)>,
}

struct Groups<'a> {
    parts: &'a [Part<'a>],
    least_ratio: f64,
    all: Vec<Group>,
    group_of: Vec<usize>,
    /// For each group and each rank in it, whether the rank sends there.
    sends: FxHashMap<(usize, u32), bool>,
}

impl<'a> Groups<'a> {
    /// Each round alone.
    fn new(parts: &'a [Part<'a>], least_ratio: f64) -> Self {
        let (mut all, mut sends) = (Vec::new(), FxHashMap::default());
        for (place, part) in parts.iter().enumerate() {
            let counts = part.sends().then_some((part.round.count, part.round.count));
            all.push(Group { members: vec![place], counts });
            sends.insert((place, part.rank), part.sends());
        }
        Self { parts, least_ratio, all, group_of: (0..parts.len()).collect(), sends }
    }

    fn counts_of_both(&self, a: usize, b: usize) -> Option<(u64, u64)> {
        match (self.all[a].counts, self.all[b].counts) {
            (Some(a), Some(b)) => Some((a.0.min(b.0), a.1.max(b.1))),
            (a, b) => a.or(b),
        }
    }

    fn count_ratio(&self, a: usize, b: usize) -> f64 {
        self.counts_of_both(a, b).map_or(1.0, |(least, most)| least as f64 / most as f64)
    }

    /// Walking the smaller of two groups keeps the whole join near linear.
    fn by_size(&self, a: usize, b: usize) -> (usize, usize) {
        if self.all[a].members.len() < self.all[b].members.len() { (a, b) } else { (b, a) }
    }

    fn members(&self, group: usize) -> impl Iterator<Item = &Part<'a>> {
        self.all[group].members.iter().map(|&place| &self.parts[place])
    }

    fn share_a_sender(&self, a: usize, b: usize) -> bool {
        let (small, large) = self.by_size(a, b);
        self.members(small).any(|it| it.sends() && self.sends.get(&(large, it.rank)) == Some(&true))
    }

    fn share_a_rank(&self, a: usize, b: usize) -> bool {
        let (small, large) = self.by_size(a, b);
        self.members(small).any(|part| self.sends.contains_key(&(large, part.rank)))
    }

    /// Merges the groups of two rounds, if they ran about as often and no rank sends in both.
    fn merge_if_alike(&mut self, sender: usize, receiver: usize) {
        let (a, b) = (self.group_of[sender], self.group_of[receiver]);
        if a != b && self.count_ratio(a, b) >= self.least_ratio && !self.share_a_sender(a, b) {
            self.merge(a, b);
        }
    }

    /// Returns the group that is left.
    fn merge(&mut self, a: usize, b: usize) -> usize {
        let (small, large) = self.by_size(a, b);
        self.all[large].counts = self.counts_of_both(a, b);
        for place in std::mem::take(&mut self.all[small]).members {
            let part = &self.parts[place];
            self.sends.remove(&(small, part.rank));
            *self.sends.entry((large, part.rank)).or_default() |= part.sends();
            self.group_of[place] = large;
            self.all[large].members.push(place);
        }
        large
    }

    /// In the order in which they first ran, each group joins the earlier one with the nearest count.
    fn merge_side_by_side(&mut self) {
        let mut by_site = BTreeMap::<_, Vec<(usize, usize)>>::new();
        for group in 0..self.all.len() {
            let site = self.members(group).filter_map(|it| Some(it.first_site()?.key())).min();
            let turn = self.members(group).map(|part| part.turn).max();
            if let (Some(site), Some(turn)) = (site, turn) {
                by_site.entry(site).or_default().push((turn, group));
            }
        }
        for mut groups in by_site.into_values() {
            groups.sort_unstable();
            let mut joined: Vec<usize> = Vec::new();
            for (_, group) in groups {
                let mut best: Option<(usize, f64)> = None;
                for (place, &earlier) in joined.iter().enumerate() {
                    let ratio = self.count_ratio(group, earlier);
                    let is_better =
                        best.map_or(ratio >= self.least_ratio, |(_, best)| ratio > best);
                    if is_better && !self.share_a_rank(group, earlier) {
                        best = Some((place, ratio));
                    }
                }
                match best {
                    Some((place, _)) => joined[place] = self.merge(group, joined[place]),
                    None => joined.push(group),
                }
            }
        }
    }
}
