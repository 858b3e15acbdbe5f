//! What to try on a recorded program, each with the most that it can gain.

use profile_format::samples::RECORDER;

use super::efficiency::SlowRank;
use super::program;
use crate::model::{ExtraTime, Run};

/// A change that can save less of a run than this is not worth a user's time.
pub(super) const WORTHWHILE: f64 = 0.05;
/// The events that the PETSc plug-in serves.
const SERVED: [&str; 6] =
    ["MatMult", "MatMultAdd", "MatMultTranspose", "MatMultTrAdd", "MatSolve", "MatSOR"];
/// It has run none of them more than so many times as fast as PETSc.
const MOST_SPEED_UP: f64 = 4.0;
/// Fewer samples than this cannot tell which function costs most.
const FEWEST_SAMPLES: u64 = 20;

#[derive(Debug)]
pub(crate) struct Advice {
    pub(crate) measure: Measure,
    /// The most of the run that it can save.
    pub(crate) most_share: f64,
}

#[derive(Debug)]
pub(crate) enum Measure {
    Replay,
    /// The recording itself is dear.
    Filter,
    /// `served` is the share of the run in what it serves.
    PlugIn {
        served: f64,
    },
    Balance {
        slowest: SlowRank,
        extra: Option<ExtraTime>,
    },
    FewerReductions {
        /// Whether the costliest are those of a PETSc solver's iterations.
        in_krylov_solver: bool,
    },
    /// The costliest function, or time off the core.
    Function {
        name: String,
        callers: Vec<String>,
        is_idle: bool,
    },
}

/// With the most to gain first. Waiting for a core passes for every cost in MPI, so a contended run
/// gets no advice on those.
pub(super) fn of(run: &Run, slowest: Option<&SlowRank>, is_contended: bool) -> Vec<Advice> {
    let mut all = Vec::from_iter(plug_in(run).into_iter().chain(function(run)).chain(filter(run)));
    if let Some(mpi) = run.mpi.as_ref().filter(|_| !is_contended && !run.emulated) {
        let mut add = |measure, most_share: Option<f64>| {
            all.extend(most_share.map(|most_share| Advice { measure, most_share }))
        };
        let costliest = mpi.call_sites.iter().find(|site| site.call == "MPI_Allreduce");
        let is_under =
            |name: &str| costliest.is_some_and(|site| site.callers.iter().any(|it| it == name));
        let in_krylov_solver = is_under("KSPSolve") && !is_under("PCSetUp");
        add(Measure::Replay, mpi.exchange_ceiling);
        add(Measure::FewerReductions { in_krylov_solver }, mpi.allreduce_ceiling);
        if let Some(slowest) = slowest.cloned() {
            let extra = run.sampled.as_ref().and_then(|sampled| sampled.extra.clone());
            add(Measure::Balance { slowest, extra }, program::imbalance_share(run));
        }
    }
    all.retain(|advice| advice.most_share >= WORTHWHILE);
    all.sort_by(|a, b| b.most_share.total_cmp(&a.most_share));
    all
}

fn plug_in(run: &Run) -> Option<Advice> {
    let profile = run.profile.as_ref()?;
    let mut served_s = 0.0;
    for region in profile.host_regions() {
        match region.name.strip_prefix("petsc::") {
            Some(event) if event.starts_with("Haloscope") => return None,
            Some(event) if SERVED.contains(&event) => served_s += region.exclusive_s,
            _ => {}
        }
    }
    let served = profile.whole_program()?.share_of(Some(served_s / profile.profiles as f64))?;
    Some(Advice {
        measure: Measure::PlugIn { served },
        most_share: served * (1.0 - 1.0 / MOST_SPEED_UP),
    })
}

fn filter(run: &Run) -> Option<Advice> {
    let own = run.sampled.as_ref()?.functions.iter().find(|it| it.name == RECORDER)?;
    Some(Advice { measure: Measure::Filter, most_share: own.share })
}

fn function(run: &Run) -> Option<Advice> {
    let sampled = run.sampled.as_ref().filter(|sampled| sampled.samples >= FEWEST_SAMPLES)?;
    let function = sampled.functions.iter().find(|it| it.name != RECORDER)?;
    // Such a name is none of the program's: it says that the samples do not know.
    if function.name.starts_with('[') && function.callers.is_empty() {
        return None;
    }
    let (name, callers) = (function.name.clone(), function.callers.clone());
    Some(Advice {
        measure: Measure::Function { name, callers, is_idle: function.is_idle },
        most_share: function.share,
    })
}
