//! What the profile of a program that is not the benchmark comes to.

use crate::model::{Category, MergedProfile, NoShare, Place};

#[derive(Debug)]
pub(crate) enum ProgramSummary {
    DiedUnsaved,
    NoRegion,
    Recorded {
        communication: Result<Communication, NoShare>,
        /// The region with the most exclusive time, and that time on the mean rank.
        longest: (String, f64),
        has_other_threads: bool,
    },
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
}

pub(super) fn summary(profile: Option<&MergedProfile>) -> ProgramSummary {
    let Some(profile) = profile else { return ProgramSummary::NoRegion };
    let Some(longest) = profile.host_regions().find(|region| !region.is_start_up()) else {
        let died = profile.flaws.died_unsaved;
        return if died { ProgramSummary::DiedUnsaved } else { ProgramSummary::NoRegion };
    };
    let communication = profile.whole_program().and_then(|whole| {
        Some(Communication {
            share: whole.communication_share()?,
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
        longest: (longest.name.clone(), longest.exclusive_s / profile.profiles as f64),
        has_other_threads: profile.call_tree.iter().any(|it| it.location == Place::OtherThreads),
    }
}

/// The share of the time that has no role, if communication hidden in it would change the picture.
pub(super) fn telling_unmarked_share(profile: &MergedProfile) -> Option<f64> {
    let whole = profile.whole_program().filter(|_| !profile.has_mpi_calls())?;
    let enough = whole.communication_share().unwrap_or(0.0).clamp(0.01, 0.1);
    whole.share_of(whole.unmarked_s()).filter(|&share| share >= enough)
}
