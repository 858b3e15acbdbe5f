//! Narrows the candidates down to a few, with short launches.
//!
//! It changes one setting of the leader at a time, and passes over a candidate with a setting that
//! has lost clearly elsewhere. Then it launches the close ones again until few enough are left.

use super::{DEFAULTS, Launch, Outcome, counted};
use crate::batch::Variant;

/// A neighbour of the leader is passed over if its settings have lost by this factor elsewhere.
const HOPELESS_NEIGHBOUR: f64 = 1.6;
/// Likewise for a candidate that differs from the leader in several settings.
const HOPELESS: f64 = 1.12;
/// How far behind the leader a single launch may be by bad luck.
const BAD_LUCK: f64 = 0.4;
/// With time to spare, one that is up to this many times as slow gets a second launch all the same.
const SECOND_CHANCE: f64 = 3.0;
const MOST_LAUNCHES: usize = 8;
const SETTINGS: usize = 4;

pub(in crate::tune) struct Screening<'a> {
    candidates: &'a [Variant],
    records: Vec<Record>,
}

/// A candidate's launches.
#[derive(Clone, Default)]
struct Record {
    launches: usize,
    /// In rising order.
    times_s: Vec<f64>,
    is_out: bool,
}

impl<'a> Screening<'a> {
    pub(super) fn of(candidates: &'a [Variant], launches: &[Launch]) -> Self {
        // One failure may be bad luck, but a hang is too costly to repeat.
        let weight = |launch: &Launch| match launch.outcome {
            Outcome::Timed(..) => -1,
            Outcome::Failed => 1,
            Outcome::Hung => 2,
        };
        let record = |candidate| {
            let own = launches.iter().filter(|launch| launch.candidate == candidate);
            let mut times_s = Vec::from_iter(counted(launches, candidate).iter().map(|it| it.1));
            times_s.sort_by(f64::total_cmp);
            let is_out = own.clone().map(weight).sum::<i32>() >= 2;
            Record { launches: own.count(), times_s, is_out }
        };
        Self { candidates, records: (0..candidates.len()).map(record).collect() }
    }

    /// The candidate to screen next, with time for `affordable` launches and `seats` in the final.
    pub(super) fn next(&self, seats: usize, affordable: f64) -> Option<usize> {
        let contenders = self.contenders();
        let leader = *contenders.first()?;
        let launches = |candidate: &&usize| self.records[**candidate].launches;
        // The defaults have a seat however slow they are.
        let open_seats =
            seats - usize::from(!contenders[..seats.min(contenders.len())].contains(&DEFAULTS));
        let again = (contenders.len() > open_seats).then(|| contenders.iter().min_by_key(launches));
        let again = again.flatten().filter(|it| launches(it) < MOST_LAUNCHES).copied();
        let second_launches = contenders.iter().take(2 * seats).filter(|it| launches(it) == 1);
        let may_explore = affordable >= 1.0 + second_launches.count() as f64;
        let (near, far) = match self.untried(leader) {
            Some((candidate, ..=1)) => (Some(candidate), None),
            other => (None, other.map(|(candidate, _)| candidate)),
        };
        let explore = || far.or_else(|| self.second_chance(leader));
        near.or_else(|| explore().filter(|_| may_explore)).or(again).or(far)
    }

    /// Those that were timed, the fastest first.
    fn order(&self) -> Vec<(usize, f64)> {
        let timed = (0..self.records.len()).filter_map(|it| Some((it, self.time_s(it)?)));
        let mut order = Vec::from_iter(timed);
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        order
    }

    /// Those of them that are no clear losers.
    pub(in crate::tune) fn contenders(&self) -> Vec<usize> {
        let order = self.order();
        let leader_s = order.first().map_or(0.0, |&(_, time_s)| time_s);
        let is_close = |&candidate: &usize| {
            let times_s = &self.records[candidate].times_s;
            times_s[0] <= leader_s * (1.0 + BAD_LUCK / times_s.len().pow(2) as f64)
        };
        order.into_iter().map(|(candidate, _)| candidate).filter(is_close).collect()
    }

    /// Who fills the seats that the contenders leave free. A few launches on a noisy machine may have
    /// been unfair to them, and even a clear lead over the runner-up is to be shown by fresh ones.
    pub(super) fn reserves(&self) -> Vec<usize> {
        let order = self.order();
        let near = order.iter().filter(|(_, time_s)| *time_s <= order[0].1 * (1.0 + BAD_LUCK));
        near.chain(order.get(1)).map(|&(candidate, _)| candidate).collect()
    }

    /// The lower median, since mishaps only ever slow a launch down.
    pub(in crate::tune) fn time_s(&self, candidate: usize) -> Option<f64> {
        let Record { times_s, is_out, .. } = &self.records[candidate];
        times_s.get(times_s.len().checked_sub(1)? / 2).copied().filter(|_| !is_out)
    }

    pub(in crate::tune) fn is_out(&self, candidate: usize) -> bool {
        self.records[candidate].is_out
    }

    /// Whether the budget left a candidate untried that might have won.
    pub(in crate::tune) fn is_cut_short(&self) -> bool {
        self.contenders().first().is_some_and(|&leader| self.untried(leader).is_some())
    }

    /// The fastest of those that were launched only once, in case that launch had a mishap.
    fn second_chance(&self, leader: usize) -> Option<usize> {
        let limit_s = SECOND_CHANCE * self.time_s(leader)?;
        let once = (0..self.records.len()).filter(|&it| self.records[it].launches == 1);
        let timed = once.filter_map(|it| Some((it, self.time_s(it).filter(|&it| it <= limit_s)?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(candidate, _)| candidate)
    }

    /// The most promising candidate that has no time yet, and how many settings of the leader's it
    /// changes.
    fn untried(&self, leader: usize) -> Option<(usize, usize)> {
        let losses = self.losses();
        let promise = |(place, candidate): (usize, &Variant)| {
            let Record { times_s, is_out, .. } = &self.records[place];
            if !times_s.is_empty() || *is_out {
                return None;
            }
            let changed = differences(candidate, &self.candidates[leader]);
            let least_loss = |setting: usize| {
                let alike = losses[setting]
                    .iter()
                    .filter(|(other, _)| !differences(candidate, other)[setting]);
                alike.map(|&(_, loss)| loss).reduce(f64::min).unwrap_or(1.0)
            };
            let settings = (0..SETTINGS).filter(|&setting| changed[setting]);
            let (changes, loss) = (settings.clone().count(), settings.map(least_loss).product());
            let limit = if changes <= 1 { HOPELESS_NEIGHBOUR } else { HOPELESS };
            // The defaults are needed for comparison.
            (loss <= limit || place == DEFAULTS).then_some((place, changes, loss))
        };
        let promising = self.candidates.iter().enumerate().filter_map(promise);
        let best = promising.min_by(|a, b| a.1.cmp(&b.1).then(f64::total_cmp(&a.2, &b.2)));
        best.map(|(place, changes, _)| (place, changes))
    }

    /// For each setting, the tried candidates and the factor by which each lost to the best of
    /// those that differ from it in that setting alone.
    fn losses(&self) -> [Vec<(&Variant, f64)>; SETTINGS] {
        let time_s = |place| self.time_s(place).or(self.is_out(place).then_some(f64::INFINITY));
        let tried = self.candidates.iter().enumerate();
        let tried = Vec::from_iter(tried.filter_map(|(place, it)| Some((it, time_s(place)?))));
        let mut losses = [const { Vec::new() }; SETTINGS];
        for &(candidate, own_s) in &tried {
            let mut rivals_s = [f64::INFINITY; SETTINGS];
            for &(other, other_s) in &tried {
                let changed = differences(candidate, other);
                let mut settings = (0..SETTINGS).filter(|&setting| changed[setting]);
                if let (Some(setting), None) = (settings.next(), settings.next()) {
                    rivals_s[setting] = rivals_s[setting].min(other_s);
                }
            }
            for (losses, rival_s) in losses.iter_mut().zip(rivals_s) {
                losses.extend(rival_s.is_finite().then(|| (candidate, (own_s / rival_s).max(1.0))));
            }
        }
        losses
    }
}

/// Whether two differ in layout, partition, format and staging. What either lacks does not count.
fn differences(a: &Variant, b: &Variant) -> [bool; SETTINGS] {
    [
        (a.layout, a.threads) != (b.layout, b.threads),
        a.partition.zip(b.partition).is_some_and(|(a, b)| a != b),
        a.format != b.format,
        a.staging.zip(b.staging).is_some_and(|(a, b)| a != b),
    ]
}
