//! Splits waiting into the time until the last rank arrived, and the transfer after that.

use super::stretches::Stretches;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use profile_format::Error;
use profile_format::timeline::{EventKind, Timeline};
use rayon::prelude::*;

use super::arrivals::{Arrivals, Latecomer};
use super::waits::{self, Observation, Wait};
use crate::model::{Lateness, MergedTimeline, WHOLE_PROGRAM, Waiting};

/// The waits of at most this many ranks are examined, spread evenly over the launch.
const SAMPLED_RANKS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row<'a> {
    Phase(&'a str),
    Call(&'a str),
}

#[derive(Default)]
struct Sums {
    waits: u64,
    /// By [`Lateness`].
    late_ns: [f64; 3],
    transfer_ns: f64,
    late_in_start_ns: f64,
    /// All late parts, by the rank that was late.
    blame_ns: BTreeMap<u32, f64>,
}

/// The rows of waiting, from the timelines of one launch in rank order.
pub(super) fn waiting(timelines: &[Timeline], elapsed_s: f64) -> Result<MergedTimeline, Error> {
    // After a loss, the n-th receive need not be the n-th send.
    let whole = Vec::from_iter(timelines.iter().filter(|timeline| timeline.lost_events == 0));
    let step = whole.len().div_ceil(SAMPLED_RANKS).max(1);
    let sampled = Vec::from_iter(whole.iter().copied().step_by(step));
    let arrivals = arrivals(&whole, &sampled, elapsed_s)?;
    let of_ranks = sampled.par_iter().map(|timeline| sums(timeline, &arrivals));
    let mut rows: BTreeMap<Row, Sums> = BTreeMap::new();
    for (row, sums) in of_ranks.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        rows.entry(row).or_default().add(&sums);
    }
    let uncertainty_ns = whole.iter().filter_map(|timeline| timeline.uncertainty_ns()).max();
    let mut merged = MergedTimeline::default();
    for (row, sums) in rows {
        let (list, name) = match row {
            Row::Phase(name) => (&mut merged.waiting, name),
            Row::Call(name) => (&mut merged.waiting_by_call, name),
        };
        list.push(sums.into_row(
            name,
            sampled.len() as f64 * arrivals.stretches.share(),
            uncertainty_ns,
        ));
    }
    merged.waiting_by_call.sort_by(|a, b| b.rank_total_s.total_cmp(&a.rank_total_s));
    Ok(merged)
}

/// Reads only the timelines of the ranks that the `sampled` ones deal with.
fn arrivals(whole: &[&Timeline], sampled: &[&Timeline], elapsed_s: f64) -> Result<Arrivals, Error> {
    let waiting = BTreeSet::from_iter(sampled.iter().map(|timeline| timeline.origin.rank));
    let mut needed = waiting.clone();
    if sampled.len() < whole.len() {
        let partners = sampled.par_iter().map(|timeline| partners(timeline));
        needed.extend(partners.collect::<Result<Vec<_>, _>>()?.into_iter().flatten());
    }
    let needed =
        Vec::from_iter(whole.iter().filter(|timeline| needed.contains(&timeline.origin.rank)));
    let stretches = Stretches::new(needed.iter().map(|timeline| timeline.bytes()).sum(), elapsed_s);
    let each = needed.par_iter().map(|timeline| Arrivals::of(timeline, &waiting, stretches));
    each.try_reduce(|| Arrivals::new(stretches), |a, b| Ok(a.joined(b)))
}

fn partners(timeline: &Timeline) -> Result<BTreeSet<u32>, Error> {
    let groups = timeline.communicators.iter().flat_map(|it| [&it.members, &it.remote_members]);
    let mut partners = BTreeSet::from_iter(groups.flatten().copied());
    for event in timeline.events()? {
        if let EventKind::Send { peer, .. } | EventKind::Receive { peer, .. } = event?.kind {
            partners.insert(peer);
        }
    }
    Ok(partners)
}

/// MPI's own calls have a row each, besides those of the phases.
fn sums<'a>(timeline: &'a Timeline, arrivals: &Arrivals) -> Result<BTreeMap<Row<'a>, Sums>, Error> {
    let has_mpi_calls = !timeline.communicators.is_empty();
    let mut rows: BTreeMap<Row, Sums> = BTreeMap::new();
    waits::follow(timeline, |observation| {
        let Observation::Waited(mut wait) = observation else { return };
        if !arrivals.stretches.holds(wait.time_ns.end) {
            return;
        }
        let Some(latecomers) = arrivals.latecomers(timeline.origin.rank, &wait) else { return };
        if has_mpi_calls {
            // No call that only starts a transfer blocks.
            wait.start_ns = 0..0;
            let call = Row::Call(&timeline.regions[wait.region as usize].name);
            rows.entry(call).or_default().split(&wait, latecomers);
        }
        let phase = wait.phase.map_or(WHOLE_PROGRAM, |phase| &timeline.phases[phase as usize]);
        rows.entry(Row::Phase(phase)).or_default().split(&wait, latecomers);
    })?;
    Ok(rows)
}

impl Sums {
    fn split(&mut self, wait: &Wait, latecomers: [Option<Latecomer>; 2]) {
        let before = |late: Latecomer, time: &Range<u64>| {
            late.time_ns.min(time.end).saturating_sub(time.start)
        };
        let mut rest = wait.time_ns.clone();
        for late in latecomers.into_iter().flatten() {
            let late_ns = before(late, &rest);
            rest.start += late_ns;
            self.late_ns[late.lateness as usize] += late_ns as f64;
            *self.blame_ns.entry(late.rank).or_default() += late_ns as f64;
        }
        if let [Some(sender), _] = latecomers {
            let late_ns = before(sender, &wait.start_ns) as f64;
            self.late_in_start_ns += late_ns;
            *self.blame_ns.entry(sender.rank).or_default() += late_ns;
        }
        self.waits += 1;
        self.transfer_ns += (rest.end - rest.start) as f64;
    }

    fn add(&mut self, other: &Self) {
        self.waits += other.waits;
        self.late_ns.iter_mut().zip(other.late_ns).for_each(|(sum, late_ns)| *sum += late_ns);
        self.transfer_ns += other.transfer_ns;
        self.late_in_start_ns += other.late_in_start_ns;
        for (&rank, late_ns) in &other.blame_ns {
            *self.blame_ns.entry(rank).or_default() += late_ns;
        }
    }

    /// `ranks` is how many whole timelines the examined stretches add up to.
    fn into_row(self, name: &str, ranks: f64, uncertainty_ns: Option<u64>) -> Waiting {
        let mean_s = |sum_ns: f64| 1e-9 * sum_ns / self.waits as f64;
        let late_ns: f64 = self.late_ns.iter().sum();
        let blamed = self.blame_ns.iter().filter(|&(_, &late)| late > 0.0);
        let latest = blamed.max_by(|a, b| a.1.total_cmp(b.1));
        Waiting {
            name: name.to_owned(),
            waits: self.waits,
            late_s: mean_s(late_ns),
            late_sender_s: mean_s(self.late_ns[Lateness::Sender as usize]),
            late_receiver_s: mean_s(self.late_ns[Lateness::Receiver as usize]),
            late_at_collective_s: mean_s(self.late_ns[Lateness::Collective as usize]),
            transfer_s: mean_s(self.transfer_ns),
            late_in_start_s: mean_s(self.late_in_start_ns),
            rank_total_s: 1e-9 * (late_ns + self.transfer_ns) / ranks,
            latest_rank: latest.map(|(&rank, _)| rank),
            clock_uncertainty_s: uncertainty_ns.map(|ns| 1e-9 * ns as f64),
        }
    }
}
