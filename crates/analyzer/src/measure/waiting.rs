//! Splits waiting into a late neighbour and transfer, by pairing receives with their sends.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use profile_format::Error;
use profile_format::profile::Role;
use profile_format::timeline::{EventKind, Timeline};
use rayon::prelude::*;

use crate::model::{WHOLE_PROGRAM, Waiting};

/// The waits of at most this many ranks are examined, spread evenly over the launch.
const SAMPLED_RANKS: usize = 64;

/// A visit to a region whose role is to wait.
#[derive(Clone, Default)]
struct Wait {
    phase: Option<u32>,
    time_ns: Range<u64>,
    /// The start of its transfers. One-sided backends block there until their neighbours arrive.
    start_ns: Range<u64>,
    /// Each message's sender, and its number among that sender's messages to this rank.
    messages: Vec<(u32, usize)>,
}

/// When each rank sent its messages to each other rank.
type SendTimes = HashMap<(u32, u32), Vec<u64>>;

#[derive(Default)]
struct Sums {
    waits: u64,
    late_ns: f64,
    transfer_ns: f64,
    late_in_start_ns: f64,
    /// Both late parts, by the rank that was late.
    blame_ns: BTreeMap<u32, f64>,
}

/// One row a phase, from the timelines of one launch in rank order.
pub(super) fn waiting(timelines: &[Timeline]) -> Result<Vec<Waiting>, Error> {
    // After a loss, the n-th receive need not be the n-th send.
    let whole: Vec<&Timeline> =
        timelines.iter().filter(|timeline| timeline.lost_events == 0).collect();
    let sampled: Vec<&Timeline> =
        whole.iter().copied().step_by(whole.len().div_ceil(SAMPLED_RANKS).max(1)).collect();
    let waits: Vec<Vec<Wait>> =
        sampled.par_iter().map(|timeline| waits(timeline)).collect::<Result<_, _>>()?;

    let receivers: BTreeSet<u32> = sampled.iter().map(|timeline| timeline.origin.rank).collect();
    let senders: BTreeSet<u32> =
        waits.iter().flatten().flat_map(|wait| &wait.messages).map(|&(peer, _)| peer).collect();
    let sending = whole.par_iter().filter(|timeline| senders.contains(&timeline.origin.rank));
    let sends: Vec<SendTimes> =
        sending.map(|timeline| sends(timeline, &receivers)).collect::<Result<_, _>>()?;
    let sends: SendTimes = sends.into_iter().flatten().collect();

    let mut phases: BTreeMap<&str, Sums> = BTreeMap::new();
    for (timeline, waits) in sampled.iter().zip(&waits) {
        for wait in waits {
            let Some((sent_ns, sender)) = last_send(wait, timeline.origin.rank, &sends) else {
                continue;
            };
            let phase = wait.phase.map_or(WHOLE_PROGRAM, |phase| &timeline.phases[phase as usize]);
            phases.entry(phase).or_default().add(wait, sent_ns, sender);
        }
    }
    let uncertainty_ns = whole.iter().filter_map(|timeline| timeline.uncertainty_ns()).max();
    Ok(phases.into_iter().map(|(name, sums)| sums.into_row(name, uncertainty_ns)).collect())
}

impl Sums {
    fn add(&mut self, wait: &Wait, sent_ns: u64, sender: u32) {
        let before_send =
            |time: &Range<u64>| sent_ns.min(time.end).saturating_sub(time.start) as f64;
        let (late_ns, late_in_start_ns) = (before_send(&wait.time_ns), before_send(&wait.start_ns));
        self.waits += 1;
        self.late_ns += late_ns;
        self.transfer_ns += (wait.time_ns.end - wait.time_ns.start) as f64 - late_ns;
        self.late_in_start_ns += late_in_start_ns;
        *self.blame_ns.entry(sender).or_default() += late_ns + late_in_start_ns;
    }

    fn into_row(self, name: &str, uncertainty_ns: Option<u64>) -> Waiting {
        let mean_s = |sum_ns: f64| 1e-9 * sum_ns / self.waits as f64;
        let blamed = self.blame_ns.iter().filter(|&(_, &late)| late > 0.0);
        Waiting {
            name: name.to_owned(),
            waits: self.waits,
            late_s: mean_s(self.late_ns),
            transfer_s: mean_s(self.transfer_ns),
            late_in_start_s: mean_s(self.late_in_start_ns),
            latest_rank: blamed.max_by(|a, b| a.1.total_cmp(b.1)).map(|(&rank, _)| rank),
            clock_uncertainty_s: uncertainty_ns.map(|ns| 1e-9 * ns as f64),
        }
    }
}

/// When the last of a wait's messages was sent, and by whom, if all of them can be found.
fn last_send(wait: &Wait, rank: u32, sends: &SendTimes) -> Option<(u64, u32)> {
    let mut last = None;
    for &(peer, number) in &wait.messages {
        last = last.max(Some((*sends.get(&(peer, rank))?.get(number)?, peer)));
    }
    last
}

fn waits(timeline: &Timeline) -> Result<Vec<Wait>, Error> {
    let has = |role, region: u32| timeline.regions[region as usize].role == Some(role);
    let mut received: HashMap<u32, usize> = HashMap::new();
    // What each thread has gathered for its next wait.
    let mut next = vec![Wait::default(); timeline.locations.len()];
    let mut waits = Vec::new();
    for event in timeline.events()? {
        let event = event?;
        let next = &mut next[event.location as usize];
        match event.kind {
            EventKind::Leave { region, entered_ns } if has(Role::Start, region) => {
                next.start_ns = entered_ns..event.time_ns
            }
            EventKind::Enter { region } if has(Role::Wait, region) => next.messages.clear(),
            EventKind::Receive { peer, .. } => {
                let count = received.entry(peer).or_default();
                next.messages.push((peer, *count));
                *count += 1;
            }
            EventKind::Leave { region, entered_ns }
                if has(Role::Wait, region) && !next.messages.is_empty() =>
            {
                waits.push(Wait {
                    phase: event.phase,
                    time_ns: entered_ns..event.time_ns,
                    ..std::mem::take(next)
                });
            }
            _ => {}
        }
    }
    Ok(waits)
}

fn sends(timeline: &Timeline, receivers: &BTreeSet<u32>) -> Result<SendTimes, Error> {
    let mut sends = SendTimes::new();
    for event in timeline.events()? {
        let event = event?;
        if let EventKind::Send { peer, .. } = event.kind
            && receivers.contains(&peer)
        {
            sends.entry((timeline.origin.rank, peer)).or_default().push(event.time_ns);
        }
    }
    Ok(sends)
}
