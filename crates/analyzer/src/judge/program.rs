//! What the profile of a program that is not the benchmark comes to.

use std::collections::BTreeMap;

use paired_stats::mean;

use crate::model::{Category, MergedProfile, MpiProfile, NoShare, Place, Run, WHOLE_PROGRAM};

#[derive(Debug)]
pub(crate) enum ProgramSummary {
    DiedUnsaved,
    NoRegion,
    Recorded { communication: Result<Communication, NoShare>, costliest: Costliest },
}

/// Times are the mean rank's.
#[derive(Debug)]
pub(crate) enum Costliest {
    /// By exclusive time.
    Region { name: String, time_s: f64, has_other_threads: bool },
    CallSite {
        call: String,
        place: String,
        time_s: f64,
        share: Option<f64>,
        /// The function with the largest share from all its call sites, where that is far more.
        function: Option<(String, f64)>,
    },
    /// The program ran under `mpi-record`, and only started and ended MPI.
    NoCall,
}

/// The mean rank's.
#[derive(Debug)]
pub(crate) struct Communication {
    pub(crate) share: f64,
    pub(crate) total_s: f64,
    /// Nothing if it is negligible.
    pub(crate) start_up_s: Option<f64>,
    /// Whether a filter or a loss may hide further communication.
    pub(crate) is_lower_bound: bool,
    /// The share that has no role, where that is enough to matter.
    pub(crate) unmarked: Option<f64>,
    /// The share that is waiting for the slowest rank, where that is enough to matter.
    pub(crate) imbalance: Option<f64>,
}

pub(super) fn summary(run: &Run) -> ProgramSummary {
    let Some(profile) = &run.profile else { return ProgramSummary::NoRegion };
    let Some(costliest) = costliest(run, profile) else {
        let died = profile.flaws.died_unsaved;
        return if died { ProgramSummary::DiedUnsaved } else { ProgramSummary::NoRegion };
    };
    let communication = profile.whole_program().and_then(|whole| {
        let share = whole.communication_share()?;
        Some(Communication {
            share,
            imbalance: imbalance_share(run).filter(|&part| part >= (0.25 * share).max(0.01)),
            total_s: whole.total_s(),
            start_up_s: whole.get(Category::StartUp).filter(|&time| time >= 0.01 * whole.total_s()),
            unmarked: telling_unmarked_share(profile),
            is_lower_bound: profile.flaws.may_hide_communication(),
        })
    });
    ProgramSummary::Recorded {
        communication: profile
            .no_share
            .clone()
            .map_or(communication.ok_or(NoShare::NotMarked), Err),
        costliest,
    }
}

fn costliest(run: &Run, profile: &MergedProfile) -> Option<Costliest> {
    let site = run.mpi.as_ref().map(|mpi| mpi.call_sites.first());
    let region = profile.host_regions().find(|region| !region.is_start_up());
    match (site, region) {
        (Some(Some(site)), _) => {
            let (call, place) = (site.call.clone(), site.brief_place.clone());
            let function = run.mpi.as_ref().and_then(costliest_function);
            let function = function.filter(|(_, share)| Some(share / 1.5) > site.share);
            Some(Costliest::CallSite {
                call,
                place,
                time_s: site.mean_s,
                share: site.share,
                function,
            })
        }
        (_, Some(region)) => Some(Costliest::Region {
            name: region.name.clone(),
            time_s: region.exclusive_s / profile.profiles as f64,
            has_other_threads: profile
                .call_tree
                .iter()
                .any(|it| it.location == Place::OtherThreads),
        }),
        (Some(None), None) if !profile.flaws.died_unsaved => Some(Costliest::NoCall),
        _ => None,
    }
}

fn costliest_function(mpi: &MpiProfile) -> Option<(String, f64)> {
    let mut shares = BTreeMap::new();
    for site in &mpi.call_sites {
        *shares.entry(&site.call).or_insert(0.0) += site.share?;
    }
    shares.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(call, share)| (call.clone(), share))
}

/// What the mean rank spends on communication beyond the slowest rank, which waits for no other, as
/// far as their own work explains it. Ranks that take turns at being late do not show in it.
pub(super) fn imbalance_share(run: &Run) -> Option<f64> {
    let profile =
        run.profile.as_ref().filter(|it| it.flaws.early_end.is_none() && !run.emulated)?;
    let row = profile.breakdown.iter().find(|row| row.name == WHOLE_PROGRAM)?;
    let ranks = run.rank_times();
    let excess_s = ranks.first()?.work_s - mean(ranks.iter().map(|rank| rank.work_s))?;
    let beyond_s = row.mean.communication_s()? - row.slowest.communication_s().unwrap_or(0.0);
    row.mean.share_of(Some(beyond_s.min(excess_s)))
}

/// The share of the time that has no role, if communication hidden in it would change the picture.
pub(super) fn telling_unmarked_share(profile: &MergedProfile) -> Option<f64> {
    let whole = profile.whole_program().filter(|_| !profile.has_mpi_calls())?;
    let enough = whole.communication_share().unwrap_or(0.0).clamp(0.01, 0.1);
    whole.share_of(whole.unmarked_s()).filter(|&share| share >= enough)
}
