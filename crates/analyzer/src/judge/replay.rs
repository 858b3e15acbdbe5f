//! What rewriting the replayed exchanges would save the program that it was recorded from.

use paired_stats::{BreakEven, Interval, Reach, Reason, ratio};
use profile_format::study::BASELINE;
use serde::Serialize;

use super::backends::{Backend, BackendVerdicts, Evidence};
use crate::model::RecordedExchange;

#[derive(Debug, Serialize)]
pub(crate) struct ReplayVerdict {
    /// The backend that is nearest to the program's own calls.
    pub(crate) nearest: &'static str,
    /// What the others are judged against: that one, or the baseline if it has no time.
    pub(crate) current: &'static str,
    /// What the run would save if the exchange cost nothing. The rest of the time in its calls is
    /// waiting for late ranks, or the work of cold caches.
    pub(crate) transfer_s: f64,
    pub(crate) transfer_share: f64,
    /// As many replayed exchanges as the program ran, with their packing.
    pub(crate) replayed_s: f64,
    /// The backend that surely saves most.
    pub(crate) best: Option<String>,
    /// The most that any backend may save, for all that the samples show.
    pub(crate) most_share: f64,
    pub(crate) reach: Option<Reach>,
    /// Why there is no verdict, if there is none.
    pub(crate) reason: Option<Reason>,
    /// The best first.
    pub(crate) rewrites: Vec<Rewrite>,
}

/// A backend in place of the program's own calls, over the recorded run and with its set-up.
#[derive(Debug, Serialize)]
pub(crate) struct Rewrite {
    pub(crate) name: String,
    /// What it gained in the replay, which the program may not. Negative where it would cost time.
    pub(crate) saving_s: f64,
    pub(crate) saving_share: f64,
    pub(crate) share_interval: Option<Interval>,
    /// The upper end of that, or without one all of the transfer.
    pub(crate) most_s: f64,
    pub(crate) most_share: f64,
    /// Whether it surely saves anything.
    pub(crate) pays_off: bool,
    /// In repetitions.
    pub(crate) break_even: BreakEven,
}

impl ReplayVerdict {
    pub(crate) fn best(&self) -> Option<&Rewrite> {
        self.rewrites.iter().find(|rewrite| Some(&rewrite.name) == self.best.as_ref())
    }

    pub(super) fn recommended(&self) -> Option<&str> {
        self.best.as_deref().or(self.reason.is_none().then_some(self.current))
    }
}

fn nearest_backend(calls: &[String]) -> &'static str {
    let uses = |words: &[&str]| {
        calls.iter().any(|call| words.iter().all(|word| call.to_lowercase().contains(word)))
    };
    match () {
        _ if uses(&["put"]) || uses(&["accumulate"]) => "MPI_PUT",
        _ if uses(&["get"]) => "MPI_GET",
        _ if uses(&["neighbor", "_init"]) => "PNEIGHBOR",
        _ if uses(&["neighbor"]) => "NEIGHBOR",
        _ if uses(&["mpi_start"]) => "P2P_PERSISTENT",
        _ => BASELINE,
    }
}

/// Nothing unless two backends were timed.
pub(super) fn verdict(evidence: Evidence, verdicts: &BackendVerdicts) -> Option<ReplayVerdict> {
    let recorded = evidence.study.replay.as_ref().filter(|it| it.run_s > 0.0)?;
    let nearest = nearest_backend(&recorded.calls);
    let timed = |name| Some((name, verdicts.backend(name)?.exchange_s?));
    let (current, exchange_s) = timed(nearest).or(timed(BASELINE))?;
    // The replay's ranks arrive together, so its exchange holds no imbalance.
    let replayed_s = recorded.count as f64 * exchange_s;
    let transfer_s = replayed_s.min(recorded.ceiling_s);
    let judge = Judge { evidence, recorded, current, transfer_s };
    let others = verdicts.timed().filter(|backend| backend.name != current);
    let mut rewrites = Vec::from_iter(others.filter_map(|backend| judge.rewrite(backend)));
    // Several may reach the ceiling, and then the faster exchange is the better one.
    let unbounded_s = |Rewrite { break_even: it, .. }: &Rewrite| {
        it.gain_s.unwrap_or(0.0) * recorded.count as f64 - it.extra_setup_s.unwrap_or(0.0).max(0.0)
    };
    rewrites.sort_by(|a, b| unbounded_s(b).total_cmp(&unbounded_s(a)));
    let best = rewrites.iter().find(|rewrite| rewrite.pays_off);
    let reach = rewrites.iter().filter_map(|rewrite| rewrite.break_even.reach).min();
    Some(ReplayVerdict {
        nearest,
        current,
        transfer_s,
        transfer_share: transfer_s / recorded.run_s,
        replayed_s,
        best: best.map(|rewrite| rewrite.name.clone()),
        most_share: rewrites.iter().map(|rewrite| rewrite.most_share).reduce(f64::max)?,
        reach: best.map_or(reach, |rewrite| rewrite.break_even.reach),
        reason: rewrites.iter().find_map(|it| it.break_even.reason).filter(|_| reach.is_none()),
        rewrites,
    })
}

struct Judge<'a> {
    evidence: Evidence<'a>,
    recorded: &'a RecordedExchange,
    current: &'static str,
    transfer_s: f64,
}

impl Judge<'_> {
    fn rewrite(&self, backend: &Backend) -> Option<Rewrite> {
        let RecordedExchange { count, run_s, .. } = *self.recorded;
        let comparison = self.evidence.compare(&backend.name, self.current);
        let break_even = self.evidence.credible(comparison.break_even());
        let over_the_run = |gain_s: f64| {
            (count as f64 * gain_s).min(self.transfer_s)
                - break_even.extra_setup_s.unwrap_or(0.0).max(0.0)
        };
        let saving_s = over_the_run(break_even.gain_s?);
        // Times that waited for a core bound nothing.
        let gain = break_even.gain_interval_s.filter(|_| !self.evidence.is_contended);
        let is_sure =
            break_even.verdict.pays_off() && break_even.saving(count).is_some_and(|it| it.is_sure);
        let pays_off = backend.verified
            && is_sure
            && break_even.gain_interval_s.is_some_and(|it| over_the_run(it.low) > 0.0);
        let share_interval = gain.map(|gain| {
            let [low, high] = [gain.low, gain.high].map(|gain_s| over_the_run(gain_s) / run_s);
            // The verdict has more doubts than the interval, such as the control's, and then no saving is sure.
            Interval { low: if pays_off { low } else { low.min(0.0) }, high }
        });
        let most_s = gain.map_or(self.transfer_s, |it| over_the_run(it.high).max(0.0));
        Some(Rewrite {
            name: backend.name.clone(),
            saving_s,
            saving_share: ratio(saving_s, run_s)?,
            share_interval,
            most_s,
            most_share: ratio(most_s, run_s)?,
            pays_off,
            break_even,
        })
    }
}
