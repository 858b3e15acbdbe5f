//! The halo's saving beside what a solver's reductions cost.

use super::backends::{Backend, BackendVerdicts};
use super::replay::ReplayVerdict;
use crate::model::RecordedExchange;

#[derive(Debug)]
pub(crate) enum AllreduceFinding {
    /// For one product of a matrix. `gain_s` is what `backend` surely saves against the baseline.
    Study { allreduce_s: f64, backend: String, exchange_s: f64, gain_s: Option<f64> },
    /// The shares are of the recorded run: the time in its allreduces, the part of that which they
    /// take when no rank is late, and the most that another backend saves.
    Replay { allreduce_s: f64, count: f64, share: f64, transfer_share: f64, halo_share: f64 },
}

pub(super) fn of_study(verdicts: &BackendVerdicts, chosen: &Backend) -> Option<AllreduceFinding> {
    let gain_s = chosen.break_even.gain_s.filter(|_| chosen.break_even.verdict.pays_off());
    Some(AllreduceFinding::Study {
        allreduce_s: verdicts.allreduce_s?,
        backend: chosen.name.clone(),
        exchange_s: chosen.exchange_s?,
        gain_s,
    })
}

pub(super) fn of_replay(
    verdicts: &BackendVerdicts,
    recorded: &RecordedExchange,
    verdict: &ReplayVerdict,
) -> Option<AllreduceFinding> {
    let allreduce_s = verdicts.allreduce_s.filter(|_| recorded.allreduces > 0.0)?;
    let transfer_s = (recorded.allreduces * allreduce_s).min(recorded.allreduces_s);
    Some(AllreduceFinding::Replay {
        allreduce_s,
        count: recorded.allreduces,
        share: recorded.allreduces_s / recorded.run_s,
        transfer_share: transfer_s / recorded.run_s,
        halo_share: verdict.best().map_or(verdict.most_share, |best| best.most_share),
    })
}
