//! A recorded program's run, divided into parts that do not overlap.

use super::program;
use crate::model::Run;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PartKind {
    /// A function's exclusive time.
    Function(String),
    /// Such as `[I/O]`.
    Idle(String),
    /// All time outside MPI, where there are no samples.
    OwnWork,
    /// MPI's file functions.
    FileIo,
    /// For a rank that has not arrived.
    Waiting,
    /// The rest of the time in MPI. Only a timeline shows that it holds no more waiting.
    Transfer { is_traced: bool },
}

/// Of the mean rank.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub(crate) kind: PartKind,
    pub(crate) share: f64,
    /// Half the width of a sampled share's 95% interval.
    pub(crate) uncertainty: Option<f64>,
}

/// The largest first. Empty unless it ran under `mpi-record` and has a share of communication.
pub(super) fn of(run: &Run) -> Vec<Part> {
    let whole = run.profile.as_ref().and_then(|profile| profile.whole_program());
    let (Some(mpi), Some(whole)) = (&run.mpi, whole) else { return Vec::new() };
    let Some(communication) = whole.communication_share() else { return Vec::new() };

    let mut late_s = 0.0;
    for call in &run.timeline.waiting_by_call {
        late_s += call.rank_total_s
            * paired_stats::ratio(call.late_s, call.late_s + call.transfer_s).unwrap_or(0.0);
    }
    let by_timeline = whole.share_of(Some(late_s)).unwrap_or(0.0);
    let waiting = program::imbalance_share(run).unwrap_or(0.0).max(by_timeline).min(communication);
    let files = mpi.call_sites.iter().filter(|site| !site.is_communication);
    let file_io = whole.share_of(Some(files.map(|site| site.mean_s).sum())).unwrap_or(0.0);
    let own_work = (1.0 - communication - file_io).max(0.0);

    let exact = |kind, share| Part { kind, share, uncertainty: None };
    let mut parts = vec![
        exact(PartKind::Waiting, waiting),
        exact(
            PartKind::Transfer { is_traced: !run.timeline.waiting_by_call.is_empty() },
            communication - waiting,
        ),
        exact(PartKind::FileIo, file_io),
    ];
    match &run.sampled {
        None => parts.push(exact(PartKind::OwnWork, own_work)),
        Some(sampled) => {
            // A program's own regions may mark more than MPI as communication, which the samples hold too.
            let scale =
                (own_work / sampled.functions.iter().map(|it| it.share).sum::<f64>()).min(1.0);
            for function in &sampled.functions {
                let name = function.name.clone();
                parts.push(Part {
                    kind: if function.is_idle {
                        PartKind::Idle(name)
                    } else {
                        PartKind::Function(name)
                    },
                    share: scale * function.share,
                    uncertainty: Some(function.uncertainty_s / sampled.total_s),
                });
            }
        }
    }
    parts.retain(|part| part.share > 0.0);
    parts.sort_by(|a, b| b.share.total_cmp(&a.share));
    parts
}
