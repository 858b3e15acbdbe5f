//! Splits waiting into a late neighbour and transfer, by pairing receives with their sends.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use profile_format::Error;
use profile_format::profile::Role;
use profile_format::timeline::{EventKind, Timeline};
use rayon::prelude::*;

use crate::model::{WHOLE_PROGRAM, Waiting};

/// The waits of at most this many ranks are examined, spread evenly over the launch.
const SAMPLED_RANKS: usize = 64;

/// A visit to a region whose role is to wait.
struct Wait {
    phase: Option<u32>,
    begin_ns: u64,
    end_ns: u64,
    /// Each message's sender, and its number among that sender's messages to this rank.
    messages: Vec<(u32, usize)>,
}

/// When each rank sent its messages to each other rank.
type SendTimes = HashMap<(u32, u32), Vec<u64>>;

#[derive(Default)]
struct Sums {
    waits: u64,
    total_ns: f64,
    /// The late part, by the rank that was late.
    late_ns: BTreeMap<u32, f64>,
}

/// One row a phase, from the timelines of one launch in rank order.
pub(crate) fn waiting(timelines: &[Timeline]) -> Result<Vec<Waiting>, Error> {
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
            let sums = phases.entry(phase).or_default();
            sums.waits += 1;
            sums.total_ns += (wait.end_ns - wait.begin_ns) as f64;
            *sums.late_ns.entry(sender).or_default() +=
                sent_ns.min(wait.end_ns).saturating_sub(wait.begin_ns) as f64;
        }
    }
    let uncertainty_ns = whole.iter().filter_map(|timeline| timeline.uncertainty_ns()).max();
    Ok(phases.into_iter().map(|(name, sums)| sums.into_row(name, uncertainty_ns)).collect())
}

impl Sums {
    fn into_row(self, name: &str, uncertainty_ns: Option<u64>) -> Waiting {
        let late_ns: f64 = self.late_ns.values().sum();
        let latest = self
            .late_ns
            .into_iter()
            .filter(|&(_, late)| late > 0.0)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        Waiting {
            name: name.to_owned(),
            waits: self.waits,
            late_s: 1e-9 * late_ns / self.waits as f64,
            transfer_s: 1e-9 * (self.total_ns - late_ns) / self.waits as f64,
            latest_rank: latest.map(|(rank, _)| rank),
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
    let is_wait = |region: u32| timeline.regions[region as usize].role == Some(Role::Wait);
    let mut received: HashMap<u32, usize> = HashMap::new();
    let mut arrived = vec![Vec::new(); timeline.locations.len()];
    let mut waits = Vec::new();
    for event in timeline.events()? {
        let event = event?;
        let arrived = &mut arrived[event.location as usize];
        match event.kind {
            EventKind::Enter { region } if is_wait(region) => arrived.clear(),
            EventKind::Receive { peer, .. } => {
                let count = received.entry(peer).or_default();
                arrived.push((peer, *count));
                *count += 1;
            }
            EventKind::Leave { region, entered_ns } if is_wait(region) && !arrived.is_empty() => {
                let messages = std::mem::take(arrived);
                waits.push(Wait {
                    phase: event.phase,
                    begin_ns: entered_ns,
                    end_ns: event.time_ns,
                    messages,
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
